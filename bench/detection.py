#!/usr/bin/env python3
"""Measures how soon each known bug is found from an empty corpus, beside a flat-image fuzzer.

Prints the table, and with --docs writes it and the plot to docs/. A miss costs the whole cap, and
the baseline mostly misses, so --baseline-together lets its bugs share a run.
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
from fuzzers import BUILD, ROOT, STACKRACE, Run, describe_machine, run_baseline, run_ours, stackrace

# These walk PyFrameObjects under the GIL, so only an embedded interpreter shows them.
NEED_PYTHON = {"lazy-frame-fields", "frame-ref-leak", "frame-ref-overrelease"}
Rows = dict[
    str, tuple[list[Run], list[Run], list[Run]]
]  # ours, the baseline's, the earlier release's
Search = Callable[[list[str], int, int], dict[str, Run]]

PAGE = """\
## Time to detection

Each known bug is searched for from an empty corpus on one core, under ASan and UBSan. A finding
counts only if its input is clean with the bug off. The times are the fuzzers' CPU seconds, without
shrinking. Medians count a miss as endless.

- **stackrace** is `stackrace fuzz --empty-corpus --bug B --seed N`, with one bug on and all targets
  sharing the time: {seeds} seeds from {first_seed}, stopped after {seconds} CPU seconds.
- **The baseline** is `bench/flat_fuzzer.c`: the same core and switches, libFuzzer's own mutators,
  the input as one frozen flat image, and crashes, timeouts and memory reports as its findings:
  the first {baseline_seeds} of those seeds, stopped after {baseline_seconds} CPU seconds.{more}

`{command}` made this section on: {machine}.

{table}

The search was tuned on these bugs. [Mutants](#mutants) are a fairer measure.

![CPU seconds to detection for each bug and seed](detection.svg)
"""
TOGETHER = """
  As in Magma, its bugs share a run: one for those that crash, hang or leak, and one for the others.
  After a find, it starts afresh without the bugs that the input needed. One switch can hide another
  from it, or open the way to one."""
EARLIER = """
- **The first release** is commit 0c1289a, searched as stackrace is, in the same run. It judged
  answers after an injected fault, so it finds `chunk-short-read` without a real unmapping."""


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bugs", help="NAME,NAME:SITE,...; the default is every whole bug")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=1)
    parser.add_argument("--beside", type=Path, help="the first release's program, to compare with")
    parser.add_argument("--seconds", type=int, default=60, help="the cap on each run, in CPU time")
    parser.add_argument("--baseline-seeds", type=int, help="0 leaves it out; default: --seeds")
    parser.add_argument("--baseline-seconds", type=int, help="default: --seconds")
    parser.add_argument("--baseline-together", action="store_true", help="as in Magma")
    parser.add_argument("--jobs", type=int, default=1, help="runs at once, each on one core")
    parser.add_argument("--runs", type=Path, default=BUILD / "detection.jsonl", help="the raw runs")
    parser.add_argument("--resume", action="store_true", help="keep the runs that --runs has")
    parser.add_argument("--docs", action="store_true", help="rewrite its section of the manual")
    arguments = parser.parse_args()
    if arguments.baseline_seeds is None:
        arguments.baseline_seeds = arguments.seeds
    if arguments.baseline_seconds is None:
        arguments.baseline_seconds = arguments.seconds
    return arguments


def list_bugs() -> list[str]:
    return [bug["name"] for bug in stackrace("bugs")["bugs"] if bug["name"] not in NEED_PYTHON]


def split_by_symptom(bugs: list[str]) -> list[list[str]]:
    listed = stackrace("bugs")["bugs"]
    unsafe = {bug["name"] for bug in listed if bug["verdict"] in ("crash", "hang", "bloat")}
    return [[bug for bug in bugs if (bug in unsafe) == wanted] for wanted in (True, False)]


def search_with(program: Path) -> Search:
    return lambda bugs, seed, seconds: {bug: run_ours(bug, seed, seconds, program) for bug in bugs}


def search_with_baseline(bugs: list[str], seed: int, seconds: int) -> dict[str, Run]:
    runs: dict[str, Run] = {}
    while left := [bug for bug in bugs if bug not in runs]:
        run, found = run_baseline(left, seed, seconds)
        runs |= dict.fromkeys(found or left, run)
    return runs


def measure(arguments: argparse.Namespace, bugs: list[str]) -> Rows:
    path: Path = arguments.runs
    lines = path.read_text().splitlines() if arguments.resume and path.exists() else []
    done = {key: Run(**run) for key, run in map(json.loads, lines)}
    path.write_text("".join(f"{line}\n" for line in lines))
    alone = [[bug] for bug in bugs]
    shared = split_by_symptom(bugs) if arguments.baseline_together else alone
    sides: list[tuple[str, Search, list[list[str]], int, int]] = [
        ("run_ours", search_with(STACKRACE), alone, arguments.seeds, arguments.seconds),
        (
            "run_baseline_together" if arguments.baseline_together else "run_baseline",
            search_with_baseline,
            shared,
            arguments.baseline_seeds,
            arguments.baseline_seconds,
        ),
        (
            "run_earlier",
            search_with(arguments.beside),
            alone,
            arguments.seeds if arguments.beside else 0,
            arguments.seconds,
        ),
    ]
    first = arguments.first_seed

    def key_of(side: str, bug: str, seed: int, seconds: int) -> str:
        return f"{side} {bug} seed={seed} seconds={seconds}"

    def run_once(side: str, search: Search, group: list[str], seed: int, seconds: int) -> None:
        if all(key_of(side, bug, seed, seconds) in done for bug in group):
            return
        for bug, run in search(group, seed, seconds).items():
            key = key_of(side, bug, seed, seconds)
            done[key] = run
            with path.open("a") as file:
                file.write(json.dumps([key, asdict(run)]) + "\n")
            print(key, run, file=sys.stderr, flush=True)

    with ThreadPoolExecutor(arguments.jobs) as pool:
        futures = [
            pool.submit(run_once, side, search, group, seed, seconds)
            for side, search, groups, seeds, seconds in sides
            for seed in range(first, first + seeds)
            for group in groups
        ]
        try:
            for future in futures:
                future.result()
        finally:
            pool.shutdown(cancel_futures=True)

    def runs_of(bug: str, side: int) -> list[Run]:
        name, _, _, seeds, seconds = sides[side]
        return [done[key_of(name, bug, seed, seconds)] for seed in range(first, first + seeds)]

    return {bug: (runs_of(bug, 0), runs_of(bug, 1), runs_of(bug, 2)) for bug in bugs}


def median(runs: list[Run], value: Callable[[Run], float]) -> float:
    return statistics.median([value(run) if run.found else math.inf for run in runs] or [math.inf])


def median_seconds(runs: list[Run]) -> float:
    return median(runs, lambda run: run.cpu_seconds)


def format_side(runs: list[Run]) -> str:
    seconds = median_seconds(runs)
    found = f"{sum(run.found for run in runs)}/{len(runs)}" if runs else ""
    return f"{found} | {seconds:.2f}" if math.isfinite(seconds) else f"{found} | "


def summarise(name: str, medians: list[float]) -> str:
    found = sum(map(math.isfinite, medians))
    middle, slowest = (
        f"{seconds:.2f}" if math.isfinite(seconds) else "past the cap"
        for seconds in (statistics.median(medians), max(medians))
    )
    return f"| {name} | {found} of {len(medians)} | {middle} | {slowest} |"


def format_table(rows: Rows) -> str:
    names = ["stackrace", "The baseline", "The first release"]
    whole = [sides for bug, sides in rows.items() if ":" not in bug] or list(rows.values())
    lines = [
        "| Search | Medians inside the cap | Median bug, s | Slowest bug, s |",
        "|---|--:|--:|--:|",
    ]
    lines += [
        summarise(name, [median_seconds(sides[side]) for sides in whole])
        for side, name in enumerate(names)
        if whole[0][side]
    ]
    lines += [
        "",
        "| Bug | Found | Median s | Baseline: found | Median s | First release: found | Median s |",
        "|---|--:|--:|--:|--:|--:|--:|",
    ]
    lines += [f"| `{bug}` | {' | '.join(map(format_side, sides))} |" for bug, sides in rows.items()]
    return "\n".join(lines)


def main() -> None:
    arguments = parse_arguments()
    rows = measure(arguments, arguments.bugs.split(",") if arguments.bugs else list_bugs())
    table = format_table(rows)
    print(table)
    if arguments.docs:
        limits = ("seeds", "first_seed", "seconds", "baseline_seeds", "baseline_seconds")
        values = {name: getattr(arguments, name) for name in limits}
        flags = [f"--{name.replace('_', '-')} {value}" for name, value in values.items()]
        flags += ["--baseline-together"] * arguments.baseline_together
        flags += ["--beside PROGRAM"] * bool(arguments.beside)
        values["more"] = TOGETHER * arguments.baseline_together + EARLIER * bool(arguments.beside)
        command = " ".join(["bench/detection.py", *flags, "--docs"])
        command += f" --bugs {arguments.bugs}" if arguments.bugs else ""
        page = PAGE.format(table=table, machine=describe_machine(), command=command, **values)
        longest = max(arguments.seconds, arguments.baseline_seconds)
        manual = ROOT / "docs/internals/benchmarks.md"
        before, _, rest = manual.read_text().partition(page.partition("\n")[0])
        manual.write_text(before + page + rest[rest.index("\n## ") :])
        manual.with_name("detection.svg").write_text(
            detection_plot.draw({bug: sides[:2] for bug, sides in rows.items()}, longest)
        )


if __name__ == "__main__":
    main()
