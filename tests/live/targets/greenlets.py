"""Parks greenlets under the switch hook of scripts/.

Each line on standard input is answered by one line of JSON: the table's address and each gr_frame.
"""

import json
import sys

from greenlet import getcurrent, greenlet
from greenlet_table import Table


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


table = Table()
parked = []
for story in [
    park,
    park,
    park,
    lambda: recurse(600),
    lambda: next(generator()),
    lambda: min([1], key=lambda _: park()),
    lambda: Built(),
    starts_another,
]:
    parked.append(greenlet(story))
    parked[-1].switch()

parked.pop(0).switch()  # finishes
parked.pop(0)  # is collected

print("ready", flush=True)
for _ in sys.stdin:
    stacks = {id(each): list(describe(each.gr_frame)) for each in parked}
    print(json.dumps({"table": table.address, "stacks": stacks}), flush=True)
