#!/usr/bin/env python3
"""Measures the recorder, or explores recordings of every workload with the core.

`speed` records ever longer windows. `explore` runs every schedule with up to one advance on each
short workload and interpreter, and exits 1 on a finding. Interpreters come from STACKRACE_PYTHONS.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
STACKRACE = Path(os.environ.get("STACKRACE_BUILD", ROOT / "build")) / "stackrace"
WORKLOADS = ROOT / "scenarios/workloads"
# Not the helper module, the check of the truth, or the workload that shows a known limit.
NAMES = sorted({path.stem for path in WORKLOADS.glob("*.py")} - {"window", "accounts", "greenlets"})
# A whole search of an asyncio workload takes hours, so those are run only by name.
SHORT_NAMES = [name for name in NAMES if not name.startswith("task")]


def parse_arguments() -> tuple[argparse.Namespace, list[str]]:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to explore.")
    parser.add_argument("measure", choices=("speed", "explore"))
    parser.add_argument("--python", action="append", help="in place of STACKRACE_PYTHONS")
    parser.add_argument("--workload", action="append", choices=NAMES)
    return parser.parse_known_args()


def stackrace(command: str, *arguments: object) -> tuple[Any, float, float]:
    """The result, and the CPU seconds and peak megabytes of the command with its children."""
    words = [str(STACKRACE), command, "--json", *map(str, arguments)]
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        process = subprocess.Popen(words, stdout=output, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if process.returncode not in (0, 1):
            sys.exit(errors.read().decode(errors="replace"))
        return json.load(output), usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def measure_speed(python: str, folder: Path) -> None:
    path = folder / "speed.rec"
    print("instructions    stores  seconds  CPU seconds  memory MB  file MB")
    for count in (250_000, 500_000, 1_000_000):
        program = (python, WORKLOADS / "callbacks.py", count)
        result, cpu, memory = stackrace(
            "record", "-o", path, "--instructions", count, "--", *program
        )
        print(
            f"{result['instructions']:12} {result['stores']:9} {result['seconds']:8.1f}"
            f" {cpu:12.1f} {memory:10.0f} {path.stat().st_size / 1e6:8.2f}"
        )


def explore(python: str, workload: str, folder: Path, options: list[str]) -> bool:
    """A recording with a finding is kept, since the saved case names it."""
    path = Path(tempfile.mkdtemp(dir=folder)) / f"{workload}.rec"
    program = (python, WORKLOADS / f"{workload}.py", 1)
    recorded, _, _ = stackrace("record", "-o", path, "--instructions", 2000000, "--", *program)
    options = ["--sanitizer", "none", "--no-faults", "--out", str(path.parent), *options]
    result, cpu, _ = stackrace("explore", path, *options)
    cases = [finding["case"] for finding in result["findings"]]
    print(
        f"{recorded['python']:9}{workload:14}{result['executions']:10} schedules{cpu:7.0f} CPU s ",
        *(cases or ["clean" if result["finished"] else "clean, unfinished"]),
        flush=True,
    )
    if not cases:
        path.unlink()
        path.parent.rmdir()
    return not cases


def main() -> int:
    options, others = parse_arguments()
    listed = os.environ.get("STACKRACE_PYTHONS", "").split(":")
    pythons = options.python or [python for python in listed if python] or [sys.executable]
    if options.measure == "speed":
        with tempfile.TemporaryDirectory() as scratch:
            measure_speed(pythons[0], Path(scratch))
        return 0
    folder = Path("findings")
    folder.mkdir(exist_ok=True)
    pairs = [(python, name) for name in options.workload or SHORT_NAMES for python in pythons]
    clean = [explore(python, name, folder, others) for python, name in pairs]
    return 0 if all(clean) else 1


if __name__ == "__main__":
    sys.exit(main())
