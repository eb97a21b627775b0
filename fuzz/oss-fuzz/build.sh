#!/bin/bash
# OSS-Fuzz's entry point for the core. docs/oss-fuzz.md lists the variables that it is given.
set -eu
"$SRC/stackrace/fuzz/oss-fuzz/build_fuzzers.sh" "$SRC/stackrace" fuzz
