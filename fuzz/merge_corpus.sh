#!/bin/bash
# Usage: merge_corpus.sh FUZZERS INTO FROM...
#
# Adds to INTO/TARGET the smallest inputs of each FROM/TARGET that reach new edges of the unwinder.
# FUZZERS is their folder, such as build/fuzz. Nothing is ever removed: to shrink a corpus, merge
# it into an empty folder.
set -euo pipefail

if (($# < 3)); then
    sed -n '2,/^set /s/^# \{0,1\}//p' "$0" >&2
    exit 2
fi
fuzzers=$1 into=$(realpath -m -- "$2")
shift 2
for from in "$@"; do
    [[ -d $from ]] || { echo "merge_corpus.sh: $from is not a folder" >&2 && exit 2; }
done

# libFuzzer passes its paths through a shell unquoted, so it is given links with plain names.
links=$(mktemp -d)
trap 'rm -rf "$links"' EXIT

for fuzzer in "$fuzzers"/*; do
    [[ -x $fuzzer ]] || { echo "merge_corpus.sh: $fuzzer is not a fuzzer" >&2 && exit 2; }
    target=$(basename "$fuzzer")
    sources=()
    for from in "$@"; do
        if [[ -d $from/$target ]]; then
            sources+=("from-${#sources[@]}")
            ln -sfn "$(realpath -- "$from/$target")" "$links/${sources[-1]}"
        fi
    done
    ((${#sources[@]} > 0)) || continue
    mkdir -p "$into/$target"
    ln -sfn "$into/$target" "$links/into"
    ln -sfn "$(realpath -- "$fuzzer")" "$links/fuzzer"
    # State features and hit counts guide a search, but would keep ten times as many inputs.
    if ! log=$(cd "$links" && TMPDIR=. STACKRACE_EDGES_ONLY=1 ./fuzzer -merge=1 -use_counters=0 \
        -detect_leaks=0 into "${sources[@]}" 2>&1); then
        echo "$log" >&2
        exit 1
    fi
    echo "$target: $(find "$into/$target" -type f | wc -l) inputs"
done
