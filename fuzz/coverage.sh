#!/bin/bash
# Usage: coverage.sh BUILD [CORPUS [HTML-FOLDER]]
#
# Prints llvm-cov's report of the lines of the core that a corpus runs. The default is corpus/.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
build=${1:?usage: coverage.sh BUILD [CORPUS [HTML-FOLDER]]}
corpus=$(realpath -- "${2:-$root/corpus}")

# A profile can be read only by the tools of the compiler's own release.
compiler=$(sed -n 's/^CMAKE_C_COMPILER:[A-Z]*=//p' "$build/CMakeCache.txt")
profdata=$("$compiler" -print-prog-name=llvm-profdata)
cov=$("$compiler" -print-prog-name=llvm-cov)
if [[ ! -x $build/fuzz-coverage/race ]] || ! command -v "$cov" >/dev/null; then
    echo "coverage.sh: needs a build made with clang, and llvm-cov: install llvm" >&2
    exit 3
fi

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
for fuzzer in "$build"/fuzz-coverage/*; do
    target=$(basename "$fuzzer")
    [[ -d $corpus/$target ]] || continue
    for unwinder in core core-batched; do
        STACKRACE_UNWINDER=$unwinder LLVM_PROFILE_FILE=$scratch/$target-$unwinder.profraw \
            "$fuzzer" -runs=0 -artifact_prefix="$scratch/" "$corpus/$target" 2>"$scratch/log" ||
            { cat "$scratch/log" >&2 && exit 1; }
    done
done
"$profdata" merge -o "$scratch/all.profdata" "$scratch"/*.profraw

subject=("$build/fuzz-coverage/race" -instr-profile="$scratch/all.profdata"
    -ignore-filename-regex="src/(bugs|layout)/[^/]*$")
"$cov" report -show-region-summary=false "${subject[@]}"
if (($# > 2)); then
    "$cov" show -format=html -output-dir="$3" "${subject[@]}"
fi
