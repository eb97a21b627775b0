#!/usr/bin/env python3
"""Measures the commands that run cases on real CPython. Times are CPU seconds, of every process."""

import argparse
import os
import tempfile
from typing import Any

from fuzzers import ROOT, describe_machine, stackrace

PROFILERS = ["tachyon", "py-spy", "austin", "pystack"]


def run(*arguments: object) -> tuple[dict[str, Any], float]:
    before = os.times()
    with tempfile.TemporaryDirectory() as out:
        summary = stackrace(*arguments, "--out", out)
    after = os.times()
    return summary, sum(after[2:4]) - sum(before[2:4])


def ask(*arguments: object) -> str:
    try:
        summary, _ = run("confirm", *arguments)
    except SystemExit as failure:
        return str(failure).strip()
    return "yes" if summary["confirmed"] else "no"


def measure_confirm() -> None:
    print("| Reachable case | Confirmed, with its bug on | With it off |\n|---|---|---|")
    for case in sorted((ROOT / "corpus/regressions").glob("*.case")):
        bug = f"--bug={case.stem}"
        if stackrace("replay", case, bug)["findings"][0]["reachable"]:
            print(f"| `{case.stem}` | {ask(case, bug)} | {ask(case)} |", flush=True)


def measure_fuzz(unwinder: str, seconds: int, seed: int) -> None:
    limits = f"--seconds={seconds}", f"--seed={seed}"
    summary, cpu = run("fuzz", f"--unwinder={unwinder}", "--empty-corpus", "--keep-going", *limits)
    programs, schedules = summary["programs"] / cpu, summary["executions"] / cpu
    print(
        f"{unwinder}: {cpu:.0f} s, {programs:.1f} programs and {schedules:.0f} schedules a second"
    )
    for finding in summary["findings"]:
        print("  {class} on {python}, {steps} steps: {verdict}: {reason}".format_map(finding))


def measure_regress(unwinder: str) -> None:
    summary, cpu = run("regress", f"--unwinder={unwinder}")
    skipped, errors = len(summary["skipped"]), len(summary["errors"])
    print(f"{unwinder}: {cpu:.0f} s, {skipped} cases skipped, {errors} in error")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", choices=["confirm", "fuzz", "regress"])
    parser.add_argument("unwinders", nargs="*", default=PROFILERS)
    parser.add_argument("--seconds", type=int, default=120, help="for each run of fuzz")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    print(f"{describe_machine()}\n")
    if options.command == "confirm":
        measure_confirm()
        return
    for unwinder in options.unwinders:
        if options.command == "fuzz":
            measure_fuzz(unwinder, options.seconds, options.seed)
        else:
            measure_regress(unwinder)


if __name__ == "__main__":
    main()
