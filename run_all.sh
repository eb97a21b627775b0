#!/bin/sh
# Installs what is missing, builds stackrace, and then shows it at work or tests it.
set -eu

root=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)

# PACKAGE, or PACKAGE:COMMAND where any copy of the command will do.
packages='llvm:llvm-symbolizer gcc:gcc g++:g++ cmake:cmake ninja-build:ninja pkg-config:pkg-config
    python3 python3-dev libelf-dev libdw-dev libjansson-dev libzstd-dev libseccomp-dev
    libzydis-dev libxxhash-dev libcmocka-dev valgrind'
case ${CC:=clang} in
clang) packages="clang:clang libclang-rt-dev $packages" ;;
# Its sanitizers look for the symbolizer of their own release.
clang-[0-9]*) packages="$CC:$CC libclang-rt${CC#clang}-dev llvm${CC#clang} $packages" ;;
esac

usage() {
    cat <<'END'
Usage: ./run_all.sh                 build, then dump, replay, fuzz and reproduce the known bugs
       ./run_all.sh build [-D...]   only build; each option goes to CMake
       ./run_all.sh test [ARG...]   build the tests too, and run them; each ARG goes to ctest

STACKRACE_BUILD names the build folder (default: build), and CC the compiler (default: clang).
STACKRACE_PYTHONS lists more interpreters than PATH has, separated by colons.
END
}

lack() {
    printf 'run_all.sh: %s\n' "$1" >&2
    exit 3
}

has_command() {
    command -v "$1" >/dev/null 2>&1
}

has_package() {
    case $1 in
    *:*) has_command "${1#*:}" ;;
    *) dpkg-query -W -f '${db:Status-Status}\n' "$1" 2>/dev/null | grep -qx installed ;;
    esac
}

install_packages() {
    has_command dpkg-query || return 0 # elsewhere, CMake names what it cannot find
    set --
    for package in $packages; do
        has_package "$package" || set -- "$@" "${package%:*}"
    done
    [ $# -gt 0 ] || return 0
    cure="sudo apt-get update && sudo apt-get install -y $*"
    if [ "$(id -u)" -eq 0 ]; then
        as_root="env"
    elif has_command sudo && { sudo -n true 2>/dev/null || [ -t 0 ]; }; then
        as_root="sudo"
    else
        lack "packages are missing; run: $cure"
    fi
    echo "Installing: $*"
    "$as_root" apt-get update -qq || true # one broken source need not stop the others
    "$as_root" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" ||
        lack "packages could not be installed; run: $cure"
}

choose_build_folder() {
    if [ -n "${STACKRACE_BUILD:-}" ]; then
        mkdir -p -- "$STACKRACE_BUILD"
        (CDPATH='' cd -- "$STACKRACE_BUILD" && pwd)
    elif mkdir -p "$root/build" 2>/dev/null && [ -w "$root/build" ]; then
        echo "$root/build"
    else # a read-only checkout
        echo "${XDG_CACHE_HOME:-$HOME/.cache}/stackrace/build-$(echo "$root" | cksum | cut -d' ' -f1)"
    fi
}

# CMake remembers the options given, so a folder that has the tests keeps them.
build() {
    [ "$(uname -sm)" = "Linux x86_64" ] || lack "stackrace needs Linux on x86-64"
    install_packages
    STACKRACE_BUILD=$(choose_build_folder)
    export STACKRACE_BUILD
    echo "Building in $STACKRACE_BUILD"
    if [ ! -f "$STACKRACE_BUILD/build.ninja" ] && [ ! -f "$STACKRACE_BUILD/Makefile" ]; then
        set -- -G Ninja -DSTACKRACE_TESTS=OFF "$@"
    fi
    if [ $# -gt 0 ]; then
        CC=$CC cmake -S "$root" -B "$STACKRACE_BUILD" --log-level=WARNING "$@" ||
            lack "CMake could not find the part that it names above"
    fi
    cmake --build "$STACKRACE_BUILD"
}

case ${1:-tour} in
tour)
    packages="$packages python3-venv" # to install a profiler
    build
    # The system's own: the one on PATH may be too old.
    exec "$(command -pv python3)" -B "$root/scripts/tour.py" "$STACKRACE_BUILD"
    ;;
build)
    shift
    build "$@"
    ;;
test)
    shift
    build -DSTACKRACE_TESTS=ON
    exec ctest --test-dir "$STACKRACE_BUILD" --output-on-failure --no-tests=error -j "$(nproc)" "$@"
    ;;
-h | --help | help)
    usage
    ;;
*)
    usage >&2
    exit 2
    ;;
esac
