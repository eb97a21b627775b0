#!/usr/bin/env python3
"""Measures the fuzzers' speed and memory, each beside what it is held to. Run it on idle cores."""

import argparse
import tempfile
from typing import Any

from fuzzers import describe_machine, run_baseline, stackrace


def fuzz(*arguments: object) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as out:
        summary = stackrace("fuzz", *arguments, "--out", out)
    if summary["findings"]:
        raise SystemExit(f"a finding ended the run early: {summary['findings'][0]}")
    return summary


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=20, help="for each of the runs")
    seconds = parser.parse_args().seconds

    baseline, _ = run_baseline([], 1, seconds, valid_seeds=True)
    one = fuzz("race", "--seconds", seconds)
    two = fuzz("race", "--seconds", seconds, "--jobs", 2)
    every = fuzz("--seconds", seconds)

    ours = one["executions"] / one["cpu_seconds"]
    theirs = baseline.executions / baseline.cpu_seconds
    single, double = (run["executions"] / run["seconds"] for run in (one, two))
    peak = max(run["peak_bytes"] for run in (one, two, every)) / 2**20
    print(f"{describe_machine()}; {seconds} s a run\n")
    print("| What | Measured | Beside | Ratio | Target |\n|---|--:|--:|--:|--:|")
    print(
        f"| `race`, executions a CPU second | {ours:,.0f} "
        f"| {theirs:,.0f}, the baseline with valid seeds | {ours / theirs:.2f} | 0.5 |"
    )
    print(
        f"| `race --jobs 2`, executions a second | {double:,.0f} "
        f"| {single:,.0f}, one job | {double / single:.2f} | 1.7 |"
    )
    print(f"| The largest fuzzer, resident | {peak:.0f} MB | 512 MB | {peak / 512:.2f} | under 1 |")
    print(
        f"\nExecutions with a whole frame: {one['whole_frame_share']:.0%} in `race`, "
        f"{baseline.whole_frame_share:.0%} in the baseline."
    )


if __name__ == "__main__":
    main()
