#!/bin/sh
# Stands in for rr, with its exit codes: record passes on the program's, and replay gives 0.
# MOCK_RR_LOG takes each command line, and MOCK_RR_FAULT picks a way to go wrong.
[ -n "$MOCK_RR_LOG" ] && echo "$*" >>"$MOCK_RR_LOG"
verb=$1
shift
if [ "$verb" = record ]; then
    if [ -n "$MOCK_RR_COMPLAINT" ]; then
        echo "[FATAL ./src/x.cc:1:f()] $MOCK_RR_COMPLAINT" >&2
        exit 1
    fi
    while [ "$1" != -o ]; do shift; done
    trace=$2
    shift 2
    mkdir "$trace" || exit 1
    "$@" >"$trace/out" 2>"$trace/err"
    code=$?
    echo "rr: Saving execution to trace directory" >&2
    cat "$trace/out"
    cat "$trace/err" >&2
    exit $code
fi
for trace; do :; done
if [ "$verb" = ps ]; then
    printf 'PID\tPPID\tEXIT\tCMD\n70\t--\t1\tprogram\n71\t70\t1\t(forked without exec)\n'
    printf '72\t71\t0\t(forked without exec)\n73\t70\t0\tllvm-symbolizer\n'
    exit
fi
if [ "$verb" = pack ]; then
    [ "$MOCK_RR_FAULT" = full ] && echo "No space left on device" >&2 && exit 1
    : >"$trace/packed"
    exit
fi
[ "$MOCK_RR_FAULT" = diverge ] && [ -e "$trace/packed" ] && exit 0
cat "$trace/out"
cat "$trace/err" >&2
