#!/bin/bash
# Usage: build_fuzzers.sh PROJECT FOLDER [CMAKE-OPTION...]
#
# Builds the fuzzers of the CMake project in PROJECT as OSS-Fuzz asks, and puts each in $OUT with
# its seeds, dictionary and options. FOLDER is NAME-fuzz for stackrace_add_unwinder(NAME ...).
# If STACKRACE_ACCEPT names a file of accepted findings, the fuzzers pass over its wrong answers.
set -euo pipefail
shopt -s nullglob

project=${1:?name the folder of the CMake project}
folder=${2:?name the folder of the fuzzers, such as NAME-fuzz}
shift 2
: "${CC:?}" "${CXX:?}" "${LIB_FUZZING_ENGINE:?}" "${WORK:?}" "${OUT:?}"
stackrace=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)

# CMake keeps the first flags that it sees, and $WORK may last from one sanitizer to the next.
build=$(mktemp -d "$WORK/stackrace.XXXXXX")
trap 'rm -rf "$build"' EXIT

# With no build type, CFLAGS and CXXFLAGS are the only flags.
cmake -S "$project" -B "$build" -DCMAKE_BUILD_TYPE=None \
    -DSTACKRACE_FUZZ_ENGINE="$LIB_FUZZING_ENGINE" -DFETCHCONTENT_SOURCE_DIR_STACKRACE="$stackrace" \
    --no-warn-unused-cli "$@"
cmake --build "$build" --target "$folder-all" --parallel "$(nproc)"

for dictionary in "$stackrace"/fuzz/dictionaries/*.dict; do
    target=$(basename "$dictionary" .dict)
    cp "$(find "$build" -type f -path "*/$folder/$target" -print -quit)" "$OUT/$target"
    cp "$dictionary" "$OUT/"
    cp "$stackrace/fuzz/oss-fuzz/target.options" "$OUT/$target.options"
    if [[ -n ${STACKRACE_ACCEPT:-} ]]; then
        cp "$STACKRACE_ACCEPT" "$OUT/$target.accepted"
    fi
    rm -f "$OUT/${target}_seed_corpus.zip"
    zip -q -j "$OUT/${target}_seed_corpus.zip" "$stackrace/corpus/$target"/*
done
