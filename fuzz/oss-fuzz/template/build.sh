#!/bin/bash
# Copy this folder to .clusterfuzzlite/ in the unwinder's repository.
set -eu
# The first argument of stackrace_add_unwinder.
name=my-unwinder
# Uncomment to pass over known findings.
# export STACKRACE_ACCEPT=$SRC/unwinder/accepted.txt
# Options for CMake may follow.
"$SRC/stackrace/fuzz/oss-fuzz/build_fuzzers.sh" "$SRC/unwinder" "$name-fuzz"
