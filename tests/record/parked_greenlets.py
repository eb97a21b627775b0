"""A workload: three greenlets under the switch hook of scripts/. Two of them run in each lap."""

import operator
import os
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
sys.path[:0] = [str(ROOT / "scenarios/workloads"), str(ROOT / "scripts")]

import greenlet  # noqa: E402
import window  # noqa: E402
from greenlet_table import Table  # noqa: E402

table = Table(capacity=4)
main = greenlet.getcurrent()


def park():
    main.switch()


def worker():
    while True:
        operator.call(park)


def neighbour():
    while True:
        operator.call(park)


def sleeper():
    park()


parked = [greenlet.greenlet(run) for run in (worker, neighbour, sleeper)]
for each in parked:
    each.switch()

stacks = sorted(
    f"{id(each)}\t{id(each.parent)}\n" + window.describe(each.gr_frame).decode().partition("\n")[2]
    for each in parked
)
account = f"stackrace account\ngreenlets {table.address}\n{''.join(stacks)}".encode()


def lap():
    parked[0].switch()
    parked[1].switch()
    os.access(account, os.F_OK)


window.record(lap, laps=1)
