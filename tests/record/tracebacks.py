"""Runs tracebacks.c, which holds a recording's truth to the interpreter's own traceback."""

import functools
import re

import support

TRACEBACKS = support.BUILD / "tests/record/record_tracebacks"
MEMORY_IN_THE_WAY = 3


@functools.cache
def offset_of_traceback(python):
    nm = support.need_program("nm")
    for table in ((), ("--dynamic",)):
        symbols = support.execute(nm, *table, python.path).stdout
        if match := re.search(r"^(\w+) [tT] \w+_DumpTracebackThreads$", symbols, re.MULTILINE):
            return int(match[1], 16)
    return support.skip(f"{python.path} has no symbol _Py_DumpTracebackThreads")


def compare(python, recording, stride=1):
    """Returns the program's counts, and fails if a stack at rest differs."""
    for _ in range(5):
        result = support.execute(TRACEBACKS, recording, offset_of_traceback(python), stride)
        if result.returncode != MEMORY_IN_THE_WAY:
            break
    assert result.returncode == 0, f"exit {result.returncode}\n{result.stdout}{result.stderr}"
    return {name: int(count) for name, count in map(str.split, result.stdout.splitlines())}
