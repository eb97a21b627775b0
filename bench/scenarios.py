#!/usr/bin/env python3
"""Measures how surely each scenario shows its bug, and exits 1 unless it does so every time.

Each is run stepped many times with its bug on, and as often with it off. With --free it is run
freely instead: to its first hit with the bug on, and to the usual limit with it off.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
STACKRACE = Path(os.environ.get("STACKRACE_BUILD", ROOT / "build")) / "stackrace"
MOST_FREE_SAMPLES = 1_000_000


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="the default is every scenario")
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--load", action="store_true", help="keep every core busy meanwhile")
    parser.add_argument("--free", action="store_true")
    parser.add_argument("--sanitizer", help="the default is each scenario's own")
    return parser.parse_args()


def stackrace(*arguments: str) -> tuple[int, Any]:
    result = subprocess.run([STACKRACE, *arguments, "--json"], capture_output=True, check=False)
    if result.returncode > 1:
        sys.exit(result.stderr.decode(errors="replace"))
    return result.returncode, json.loads(result.stdout)


@contextmanager
def busy_cores(count: int) -> Iterator[None]:
    spin = f"import os\nwhile os.getppid() == {os.getpid()}: pass"
    spinners = [subprocess.Popen([sys.executable, "-c", spin]) for _ in range(count)]
    try:
        yield
    finally:
        for spinner in spinners:
            spinner.kill()
            spinner.wait()


def measure(name: str, options: argparse.Namespace, out: str) -> bool:
    off = ["scenario", name, "--out", out]
    off += ["--sanitizer", options.sanitizer] if options.sanitizer else []
    off += ["--free"] * options.free
    on = [*off, "--bug", name] + ["--samples", str(MOST_FREE_SAMPLES)] * options.free
    with ThreadPoolExecutor(options.jobs) as pool:
        with_bug = list(pool.map(lambda _: stackrace(*on), range(options.runs)))
        without = list(pool.map(lambda _: stackrace(*off), range(options.runs)))
    hits = [report["findings"][0] for code, report in with_bug if code == 1]
    clean = sum(code == 0 for code, _ in without)
    verdicts = sorted({hit["verdict"] for hit in hits})
    samples = round(statistics.median(hit["sample"] for hit in hits)) if hits else "-"
    print(
        f"| `{name}` | {len(hits)}/{options.runs} | {', '.join(verdicts)} | {samples} "
        f"| {clean}/{options.runs} |",
        flush=True,
    )
    return len(hits) == clean == options.runs and (options.free or len(verdicts) == 1)


def main() -> int:
    options = parse_arguments()
    listed = stackrace("scenario", "--list")[1]["scenarios"]
    print("| Scenario | Found with the bug | Verdicts | Median samples | Clean without |")
    print("|---|---|---|---|---|")
    with (
        busy_cores(len(os.sched_getaffinity(0)) * options.load),
        tempfile.TemporaryDirectory() as out,
    ):
        names = options.names or [entry["name"] for entry in listed]
        results = [measure(name, options, out) for name in names]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
