#!/bin/sh
# expect.sh CODE TEXT COMMAND...: passes if the command exits with CODE and prints TEXT.
code=$1 text=$2
shift 2
output=$("$@" 2>&1)
actual=$?
printf '%s\n' "$output"
[ "$actual" -eq 77 ] && exit 77
[ "$actual" -eq "$code" ] || { echo "exit code $actual, expected $code"; exit 1; }
printf '%s\n' "$output" | grep -qF -- "$text" || { echo "expected to see: $text"; exit 1; }
