#!/usr/bin/env python3
"""Measures how soon each known bug is found from an empty corpus, beside a flat-image fuzzer.

Prints the table, and with --docs writes it and the plot to docs/. A miss costs the whole cap, and
the baseline mostly misses, so it has a cap and a number of seeds of its own.
"""

import argparse
import json
import math
import statistics
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path

import detection_plot
from fuzzers import BUILD, ROOT, Run, describe_machine, run_baseline, run_ours, stackrace

# These walk PyFrameObjects under the GIL, so only an embedded interpreter shows them.
NEED_PYTHON = {"lazy-frame-fields", "frame-ref-leak", "frame-ref-overrelease"}
Rows = dict[str, tuple[list[Run], list[Run]]]

PAGE = """\
# Time to detection

Each known bug is switched on alone, and searched for from an empty corpus on one core, under ASan
and UBSan. A finding counts only if its input is clean with the bug off. The times are the
fuzzers' CPU seconds, without shrinking. Medians count a miss as endless.

- **stackrace** is `stackrace fuzz --empty-corpus --bug B --seed N`, with all targets sharing the
  time: seeds 1 to {seeds}, stopped after {seconds} s.
- **The baseline** is `bench/flat_fuzzer.c`: the same core and switches, libFuzzer's own mutators,
  the input as one frozen flat image, and crashes, timeouts and memory reports as its findings:
  seeds 1 to {baseline_seeds}, stopped after {baseline_seconds} s.

`{command}` made this page on: {machine}.

{table}

![CPU seconds to detection for each bug and seed](detection.svg)
"""


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bugs", help="NAME,NAME:SITE,...; the default is every whole bug")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--seconds", type=int, default=60, help="the cap on each run")
    parser.add_argument("--baseline-seeds", type=int, help="0 leaves it out; default: --seeds")
    parser.add_argument("--baseline-seconds", type=int, help="default: --seconds")
    parser.add_argument("--jobs", type=int, default=1, help="runs at once, each on one core")
    parser.add_argument("--runs", type=Path, default=BUILD / "detection.jsonl", help="the raw runs")
    parser.add_argument("--resume", action="store_true", help="keep the runs that --runs has")
    parser.add_argument("--docs", action="store_true", help="write docs/detection.md and .svg")
    arguments = parser.parse_args()
    if arguments.baseline_seeds is None:
        arguments.baseline_seeds = arguments.seeds
    if arguments.baseline_seconds is None:
        arguments.baseline_seconds = arguments.seconds
    return arguments


def list_bugs() -> list[str]:
    return [bug["name"] for bug in stackrace("bugs")["bugs"] if bug["name"] not in NEED_PYTHON]


def measure(arguments: argparse.Namespace, bugs: list[str]) -> Rows:
    path: Path = arguments.runs
    lines = path.read_text().splitlines() if arguments.resume and path.exists() else []
    done = {key: Run(**run) for key, run in map(json.loads, lines)}
    path.write_text("".join(f"{line}\n" for line in lines))

    def run_once(fuzz: Callable[[str, int, int], Run], bug: str, seed: int, seconds: int) -> Run:
        key = f"{fuzz.__name__} {bug} seed={seed} seconds={seconds}"
        if key not in done:
            done[key] = fuzz(bug, seed, seconds)
            with path.open("a") as file:
                file.write(json.dumps([key, asdict(done[key])]) + "\n")
            print(key, done[key], file=sys.stderr, flush=True)
        return done[key]

    with ThreadPoolExecutor(arguments.jobs) as pool:

        def run_side(fuzz: Callable[..., Run], seeds: int, seconds: int) -> list[list[Run]]:
            futures = [
                [pool.submit(run_once, fuzz, bug, seed, seconds) for seed in range(1, seeds + 1)]
                for bug in bugs
            ]
            return [[future.result() for future in row] for row in futures]

        try:
            ours = run_side(run_ours, arguments.seeds, arguments.seconds)
            theirs = run_side(run_baseline, arguments.baseline_seeds, arguments.baseline_seconds)
        finally:
            pool.shutdown(cancel_futures=True)
    return dict(zip(bugs, zip(ours, theirs, strict=True), strict=True))


def median(runs: list[Run], value: Callable[[Run], float]) -> float:
    return statistics.median([value(run) if run.found else math.inf for run in runs] or [math.inf])


def format_side(runs: list[Run]) -> str:
    found = f"{sum(run.found for run in runs)}/{len(runs)}"
    seconds = median(runs, lambda run: run.cpu_seconds)
    if math.isinf(seconds):
        return f"{found} | | "
    return f"{found} | {seconds:.2f} | {median(runs, lambda run: run.executions):,.0f}"


def describe_misses(rows: Rows, side: int) -> str:
    spent = [run.cpu_seconds for sides in rows.values() for run in sides[side] if not run.found]
    return f"{statistics.median(spent or [0]):.1f} CPU seconds"


def format_table(rows: Rows) -> str:
    whole = [sides for bug, sides in rows.items() if ":" not in bug]
    ours, theirs = (
        sum(math.isfinite(median(sides[side], lambda run: run.cpu_seconds)) for sides in whole)
        for side in (0, 1)
    )
    lines = [
        f"**With a median inside its cap, stackrace finds {ours} of {len(whole)} bugs, and the "
        f"baseline {theirs}.**",
        "",
        f"A miss had used a median of {describe_misses(rows, 0)} in stackrace, and of "
        f"{describe_misses(rows, 1)} in the baseline. On a busy machine that is less than the cap.",
        "",
        "| Bug | Found | Median s | Median executions | Baseline: found | Median s | Executions |",
        "|---|--:|--:|--:|--:|--:|--:|",
    ]
    lines += [f"| `{bug}` | {format_side(a)} | {format_side(b)} |" for bug, (a, b) in rows.items()]
    return "\n".join(lines)


def main() -> None:
    arguments = parse_arguments()
    rows = measure(arguments, arguments.bugs.split(",") if arguments.bugs else list_bugs())
    table = format_table(rows)
    print(table)
    if arguments.docs:
        limits = ("seeds", "seconds", "baseline_seeds", "baseline_seconds")
        values = {name: getattr(arguments, name) for name in limits}
        flags = [f"--{name.replace('_', '-')} {value}" for name, value in values.items()]
        command = " ".join(["bench/detection.py", *flags, "--docs"])
        command += f" --bugs {arguments.bugs}" if arguments.bugs else ""
        page = PAGE.format(table=table, machine=describe_machine(), command=command, **values)
        longest = max(arguments.seconds, arguments.baseline_seconds)
        (ROOT / "docs/detection.md").write_text(page)
        (ROOT / "docs/detection.svg").write_text(detection_plot.draw(rows, longest))


if __name__ == "__main__":
    main()
