"""Parks greenlets, and keeps the table that a profiler's switch hook would.

Each line on standard input is answered by one line of JSON: the table's address and each gr_frame.
"""

import ctypes
import json
import sys

from greenlet import getcurrent, greenlet


def park():
    getcurrent().parent.switch()


def recurse(depth):
    return recurse(depth - 1) if depth else park()


def generator():
    yield park()


class Built:
    def __init__(self):
        park()


def starts_another():
    parked.append(greenlet(lambda: recurse(2)))
    parked[-1].switch()
    park()


def describe(frame):
    while frame:
        code = frame.f_code
        yield {"name": code.co_qualname, "file": code.co_filename, "line": frame.f_lineno}
        frame = frame.f_back


parked = []
for story in [
    park,
    lambda: recurse(600),
    lambda: next(generator()),
    lambda: min([1], key=lambda _: park()),
    lambda: Built(),
    starts_another,
]:
    parked.append(greenlet(story))
    parked[-1].switch()

words = [word for each in parked for word in (id(each), id(each.parent), id(each.gr_frame))]
table = (ctypes.c_uint64 * (1 + len(words)))(len(parked), *words)
print("ready", flush=True)
for _ in sys.stdin:
    stacks = {id(each): list(describe(each.gr_frame)) for each in parked}
    print(json.dumps({"table": ctypes.addressof(table), "stacks": stacks}), flush=True)
