#!/usr/bin/env python3
"""Measures the gate and the grouping of findings, on the core with five known bugs.

green   --against the same five: each seed has five others, and none should find anything.
red     --against the five, with one more: each bug of the catalogue in turn.
groups  fuzz --keep-going: it should list five to seven findings.
"""

import argparse
import json
import random
import subprocess
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from detection import NEED_PYTHON
from fuzzers import STACKRACE

KNOWN_BUGS = 5
# Model-labelled, from what each switch does. The first crashes on most cases. In each of the sets,
# one bug removes a defence that the others need, or fails on all their cases.
HIDES_ALL = {"remote-pointer-followed"}
HIDE_EACH_OTHER = [
    {"frame-slot-reused", "cleared-frame-as-native", "chain-cut-by-yield"},
    {"code-address-reuse", "offsets-compiled-in", "interpreter-snapshot-partial"},
    {"base-frame-first", "native-frame-first", "one-thread-fails-all", "shim-frame-on-top"},
    {"anchor-aba", "anchor-not-advanced"},
]


def list_bugs() -> list[str]:
    listing = json.loads(subprocess.check_output([STACKRACE, "bugs", "--json"]))
    return [bug["name"] for bug in listing["bugs"] if bug["name"] not in NEED_PYTHON]


def draw_known(seed: int, without: str = "") -> list[str]:
    chance = random.Random(seed)
    bugs = [bug for bug in list_bugs() if bug not in HIDES_ALL | {without}]
    while True:
        drawn = chance.sample(bugs, KNOWN_BUGS)
        if all(len(others.intersection(drawn)) < 2 for others in HIDE_EACH_OTHER):
            return drawn


def fuzz(seed: int, seconds: int, bugs: list[str], *options: str) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as out:
        command = [str(STACKRACE), "fuzz", "--json", "--no-confirm", f"--out={out}", *options]
        command += [f"--seed={seed}", f"--seconds={seconds}", "--bug=" + ",".join(bugs)]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode > 1:
        raise SystemExit(f"{' '.join(command)}\n{result.stderr}")
    summary: dict[str, Any] = json.loads(result.stdout)
    return summary


def against(known: list[str]) -> list[str]:
    return ["--against=core", "--against-bug=" + ",".join(known), "--no-fixed"]


def report(passed: bool, bugs: list[str], summary: dict[str, Any]) -> bool:
    lines = [
        f"{'ok  ' if passed else 'FAIL'} {summary['seconds']:4.0f} s "
        f"{summary['executions']:6} runs  {','.join(bugs)}"
    ]
    for found in [] if passed else summary["findings"]:
        lines.append(f"       {found['verdict']}: {found['reason']} (+{len(found['symptoms'])})")
    print("\n".join(lines), flush=True)
    return passed


def try_green(seed: int, seconds: int) -> bool:
    known = draw_known(seed)
    summary = fuzz(seed, seconds, known, *against(known))
    return report(not summary["findings"], known, summary)


def try_red(seed: int, seconds: int) -> bool:
    bugs = list_bugs()
    added = bugs[seed % len(bugs)]
    known = draw_known(seed, without=added)
    summary = fuzz(seed, seconds, [added, *known], *against(known))
    return report(bool(summary["findings"]), [added, *known], summary)


def try_groups(seed: int, seconds: int) -> bool:
    known = draw_known(seed)
    summary = fuzz(seed, seconds, known, "--keep-going")
    return report(KNOWN_BUGS <= len(summary["findings"]) <= KNOWN_BUGS + 2, known, summary)


def main() -> None:
    trials: dict[str, tuple[Callable[[int, int], bool], int]] = {
        "green": (try_green, 20),
        "red": (try_red, len(list_bugs())),
        "groups": (try_groups, 10),
    }
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("measure", choices=trials)
    parser.add_argument("--first-seed", type=int, default=1)
    parser.add_argument("--seconds", type=int, default=60, help="for each search")
    parser.add_argument("--jobs", type=int, default=1, help="searches at once")
    arguments = parser.parse_args()
    trial, count = trials[arguments.measure]
    seeds = range(arguments.first_seed, arguments.first_seed + count)
    with ThreadPoolExecutor(arguments.jobs) as pool:
        passed = sum(pool.map(lambda seed: trial(seed, arguments.seconds), seeds))
    print(f"{arguments.measure}: {passed} of {count}")


if __name__ == "__main__":
    main()
