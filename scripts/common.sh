# shellcheck shell=bash
# Sourced by the other scripts: moves to the top of the repository, installs dependencies and builds.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit

build_packages=(meson g++ pkg-config liblmdb-dev libxxhash-dev doctest-dev libboost-filesystem-dev zlib1g-dev
  libzstd-dev libiberty-dev binutils-dev llvm-19-dev libdw-dev libzydis-dev)
test_packages=(python3-pytest python3-pytest-xdist clang libclang-rt-dev llvm lldb gdb valgrind elfutils
  musl-tools make cmake autoconf automake libtool git strace)
test_packages+=(clang-19 bolt-19 dwz patchelf debugedit gcc-12-offload-nvptx)
test_packages+=(bindfs)
# The unversioned g++-multilib conflicts with every cross compiler.
test_packages+=("g++-$(g++ -dumpversion 2>/dev/null || echo 12)-multilib" g++-aarch64-linux-gnu qemu-user)
test_packages+=(ccache sccache binutils-arm-none-eabi lld dpkg-dev rpm python3-setuptools python3-wheel python3-build)
lint_packages=(clang-format clang-tidy shellcheck flake8 mypy git)
bench_packages=(mold lld time make bison flex gdb-source libgmp-dev libncurses-dev libexpat1-dev llvm llvm-dev
  libclang-dev libz3-dev libxml2-dev g++-aarch64-linux-gnu qemu-user)

# The Python packages above belong to the distribution's interpreter, which need not be the first on PATH.
python=python3
if [[ -f /etc/debian_version ]]; then python=/usr/bin/python3; fi
export python

apt_get() {
  local as_root=()
  if ((EUID != 0)); then as_root=(sudo); fi
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o Acquire::Retries=5 -o DPkg::Lock::Timeout=300 "$@"
}

install_packages() {
  if [[ ! -f /etc/debian_version ]]; then
    echo "This is not Debian or Ubuntu, so nothing is installed. You need your system's equivalents of: $*" >&2
    return
  fi
  local package missing=() available=()
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "Installing ${missing[*]}" >&2
  # One unreachable third-party source fails the update, but not the installation.
  apt_get update || true
  for package in "${missing[@]}"; do
    if apt-cache show "$package" &>/dev/null; then
      available+=("$package")
    else
      echo "This release has no package $package; going on without it" >&2
    fi
  done
  apt_get install -y --no-install-recommends "${available[@]}"
}

# install_for build|test|lint|bench...
install_for() {
  local purpose packages=()
  for purpose; do
    case $purpose in
      build) packages+=("${build_packages[@]}") ;;
      test) packages+=("${test_packages[@]}") ;;
      lint) packages+=("${lint_packages[@]}") ;;
      bench) packages+=("${bench_packages[@]}") ;;
    esac
  done
  install_packages "${packages[@]}"
}

configure() {
  [[ -f build/build.ninja ]] || meson setup build
}

# build TARGET...
build() {
  configure
  ninja -C build -j "$(nproc)" "$@"
}

# shellcheck disable=SC2034
cache=${XDG_CACHE_HOME:-$HOME/.cache}/reweld-bench

# Makes DIRECTORY/bin/ld the linker under test, and prints the directory's absolute path.
prepare_linker_in() {
  if [[ -z ${REWELD:-} ]]; then { install_for build && build reweld; } >&2 || exit; fi
  mkdir -p "$1/bin"
  ln -sf "$(realpath "${REWELD:-build/reweld}")" "$1/bin/ld"
  realpath "$1"
}
