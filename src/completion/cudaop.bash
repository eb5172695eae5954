# shellcheck shell=bash
# Completion of cudaop for bash. Where the tool offers nothing, bash offers files.
_cudaop() {
  mapfile -t COMPREPLY < <(cudaop complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}
complete -o default -F _cudaop cudaop
