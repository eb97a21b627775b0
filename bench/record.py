#!/usr/bin/env python3
"""Measures the recorders, or checks them and the core on recordings of every workload.

`speed` records ordinary work with both recorders, and samples the result at random instants.
`many` records small programs in forks of a warm interpreter. `agree` compares the two recorders on
each workload and interpreter; it needs the tests built. `explore` runs every schedule with up to
one advance on each short workload and interpreter. The last two exit 1 on a difference or a
finding. Interpreters come from STACKRACE_PYTHONS.
"""

import argparse
import importlib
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
ALL_NAMES = sorted({path.stem for path in WORKLOADS.glob("*.py")} - {"window"})
# A whole search of an asyncio workload takes hours, and not every build has greenlet.
SHORT_NAMES = [
    name for name in ALL_NAMES if not name.startswith(("task", "accounts", "gevent", "greenlet"))
]

SMALL_PROGRAM = """import signal
def count(n):
    yield n
def descend_{n}(n):
    return sum(count(n)) if n == 0 else descend_{n}(n - 1)
signal.raise_signal(signal.SIGSTOP)
descend_{n}({n} % 20)
signal.raise_signal(signal.SIGSTOP)
"""


def parse_arguments() -> tuple[argparse.Namespace, list[str]]:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to explore.")
    parser.add_argument("measure", choices=("speed", "many", "agree", "explore"))
    parser.add_argument("--python", action="append", help="in place of STACKRACE_PYTHONS")
    parser.add_argument("--workload", action="append", choices=ALL_NAMES)
    parser.add_argument("--long", action="store_true", help="speed: also a billion, in 5 GB")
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


def record_work(python: str, path: Path, recorder: str, count: int) -> float:
    """Prints a row, and returns its CPU seconds."""
    options = ("--recorder", recorder, "--instructions", count, "--timeout", 300)
    program = (python, ROOT / "bench/ordinary_work.py")
    result, cpu, memory = stackrace("record", "-o", path, *options, "--", *program)
    print(
        f"{recorder:9}{result['instructions']:13,}{result['stores']:12,}{cpu:13.1f}"
        f"{memory:11.0f}{path.stat().st_size / 1e6:9.1f}",
        flush=True,
    )
    return cpu


def measure_speed(python: str, folder: Path, longest: int) -> None:
    path, steps, runs = folder / "speed.rec", 500_000, 20_000
    print("recorder  instructions      stores  CPU seconds  memory MB  file MB")
    # The stepper is given its start for nothing, and Valgrind is not.
    start = record_work(python, path, "stepper", 1)
    slow = steps / (record_work(python, path, "stepper", steps) - start)
    last = 0.0
    for count in (10**power for power in range(7, longest + 1)):
        cpu = record_work(python, path, "valgrind", count)
        growth = f", in {cpu / last:.1f} times the time of a tenth" if last else ""
        print(f"    {count / cpu / slow:.0f} times the stepper's {slow:,.0f} a second{growth}")
        last = cpu
    record_work(python, path, "valgrind", 50_000_000)
    sampler = [f"{STACKRACE.parent}/bench/random_samples", str(path), str(runs)]
    load, first, rest = map(float, subprocess.check_output(sampler).split())
    print(
        f"50 million instructions: {load:.2f} s to load, {first:.2f} s for the first sample,"
        f" then {runs / rest:,.0f} a second at random instants"
    )


def measure_many(python: str, folder: Path) -> None:
    count = 200
    for n in range(count):
        (folder / f"{n}.py").write_text(SMALL_PROGRAM.format(n=n))
    options = ("-o", folder, "--each", folder, "--prelude", "import signal")
    result, cpu, _ = stackrace("record", *options, "--", python)
    print(
        f"{result['recordings'][0]['python']:9}{count / cpu:5.1f} recordings a CPU second,"
        " with the interpreter's start and the files",
        flush=True,
    )


def agree(python: str, workload: str, folder: Path) -> bool:
    sys.path += [str(ROOT / "tests/record"), str(ROOT / "tests/support")]
    agreement = importlib.import_module("agreement")
    if not agreement.can_run(python, workload):
        return True
    count, differences = agreement.compare(python, workload, folder)
    print(f"{python} {workload}: {count} stores and stacks", *differences, sep="\n", flush=True)
    return not differences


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
    with tempfile.TemporaryDirectory() as scratch:
        if options.measure == "agree":
            names = options.workload or ALL_NAMES
            same = [agree(python, name, Path(scratch)) for name in names for python in pythons]
            return 0 if all(same) else 1
        if options.measure == "speed":
            measure_speed(pythons[0], Path(scratch), 9 if options.long else 8)
            return 0
        if options.measure == "many":
            for python in pythons:
                measure_many(python, Path(scratch))
            return 0
    folder = Path("findings")
    folder.mkdir(exist_ok=True)
    pairs = [(python, name) for name in options.workload or SHORT_NAMES for python in pythons]
    clean = [explore(python, name, folder, others) for python, name in pairs]
    return 0 if all(clean) else 1


if __name__ == "__main__":
    sys.exit(main())
