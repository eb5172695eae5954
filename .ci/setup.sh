# shellcheck shell=bash
# Set-up that examples/run, tests/run and .ci/run share. All but Debian's packages goes into build/.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$root/build
prefix=$build/prefix

install_packages() {
  local missing=() package as_root=()
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian or Ubuntu; assuming that these are installed: $*"
    return
  fi
  for package in "$@"; do
    [[ $(dpkg-query -W -f='${Status}' "$package" 2>/dev/null) == *"ok installed" ]] || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  echo "Installing with apt: ${missing[*]}"
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

install_with_pip() {
  local venv=$build/venv
  if [[ ! -x $venv/bin/pip ]]; then
    install_packages python3 python3-venv
    python3 -m venv "$venv"
  fi
  if ! grep -qxF -- "$*" "$venv/installed" 2>/dev/null; then
    echo "Installing into build/venv: $*"
    "$venv/bin/pip" install -q --disable-pip-version-check "$@"
    echo "$*" >>"$venv/installed"
  fi
}

install_build_tools() {
  install_packages g++ cmake make ninja-build pkg-config libboost-filesystem-dev libcli11-dev nlohmann-json3-dev libxxhash-dev libzstd-dev liblz4-dev python3-dev
  if ! printf '3.25\n%s\n' "$(cmake --version | grep -Eo '[0-9]+\.[0-9]+' | head -n 1)" | sort -CV; then
    install_with_pip "cmake==3.25.*"
    PATH=$build/venv/bin:$PATH
  fi
}

# Builds CudaOp with the given preset and installs it into build/prefix.
install_cudaop() {
  echo "Building CudaOp into build/prefix"
  cmake -S "$root" --preset "$1" --log-level=WARNING >/dev/null
  cmake --build "$build/$1" --parallel "$(nproc)"
  cmake --install "$build/$1" --prefix "$prefix" >/dev/null
}

install_toolkit_if_missing() {
  "$prefix/bin/cudaop" probe >/dev/null 2>&1 && return
  echo "No usable CUDA toolkit was found, so NVIDIA's compiler wheels will stand in."
  install_with_pip nvidia-{cuda-nvcc,nvvm,cuda-crt,cuda-runtime,cuda-cccl,cuda-nvrtc}"==13.0.*"
  CUDA_HOME=$(echo "$build"/venv/lib/python3*/site-packages/nvidia/cu13)
  export CUDA_HOME
}
