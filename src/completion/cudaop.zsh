# Completion of cudaop for zsh, after compinit. Where the tool offers nothing, zsh offers files.
_cudaop() {
  local -a found
  found=(${(f)"$(cudaop complete "${(@)words[2,CURRENT]}" 2>/dev/null)"})
  if ((${#found})); then
    compadd -a found
  else
    _files
  fi
}
compdef _cudaop cudaop
