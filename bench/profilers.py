#!/usr/bin/env python3
"""Measures how fast each released profiler runs on many small recordings.

The programs are recorded in forks of one interpreter. They differ in depth, and every fourth has a
second thread. A schedule is a reset, one raced sample and the closing one. The CPU time is that of
stackrace and the profiler together, without the recording and loading of the files.
Interpreters come from STACKRACE_PYTHONS. It needs a build with -DSTACKRACE_TESTS=ON.
"""

import argparse
import os
import resource
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("STACKRACE_BUILD", ROOT / "build"))
PROGRAMS = 40
SCHEDULES = 100

PROGRAM = """import _thread, signal
def count(n):
    yield n
def descend_{n}(n):
    return sum(count(n)) if n == 0 else descend_{n}(n - 1)
def wait():
    started.release()
    never.acquire()
started, never = _thread.allocate_lock(), _thread.allocate_lock()
started.acquire(), never.acquire()
if {n} % 4 == 3:
    _thread.start_new_thread(wait, ())
    started.acquire()
signal.raise_signal(signal.SIGSTOP)
descend_{n}({n} % 20)
signal.raise_signal(signal.SIGSTOP)
"""


def find_python(series: str) -> str:
    for python in filter(None, os.environ.get("STACKRACE_PYTHONS", "").split(":")):
        if subprocess.check_output([python, "-V"], text=True).startswith(f"Python {series}."):
            return python
    raise SystemExit(f"no Python {series} in STACKRACE_PYTHONS")


def record(series: str, scratch: Path) -> list[Path]:
    programs, recordings = scratch / "programs", scratch / series
    if not recordings.exists():
        programs.mkdir(exist_ok=True)
        for n in range(PROGRAMS):
            (programs / f"p{n:02}.py").write_text(PROGRAM.format(n=n))
        options = ["-o", str(recordings), "--each", str(programs), "--prelude", "import signal"]
        command = [str(BUILD / "stackrace-none"), "record", *options, "--", find_python(series)]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return sorted(recordings.glob("*.rec"))


def cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def time_runs(profiler: str, runs: int, recordings: list[Path]) -> float:
    before = cpu_of_children()
    command = [str(BUILD / "bench/profiler_runs"), profiler, str(runs), *map(str, recordings)]
    loading = float(subprocess.check_output(command).split()[-1])
    return cpu_of_children() - before - loading


def measure(profiler: str, scratch: Path) -> str:
    recordings = record("3.15" if profiler.startswith("tachyon") else "3.13", scratch)
    cold = time_runs(profiler, 1, recordings[5:6])
    timelines = (len(recordings) - 1) / (time_runs(profiler, 1, recordings) - cold)
    schedules = SCHEDULES / (time_runs(profiler, 1 + SCHEDULES, recordings[5:6]) - cold)
    return f"| `{profiler}` | {cold * 1000:.0f} ms | {timelines:.0f} | {schedules:,.0f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("profiler", nargs="*", default=["tachyon", "py-spy", "austin", "pystack"])
    parser.add_argument(
        "--keep", type=Path, help="a folder that keeps the recordings for next time"
    )
    arguments = parser.parse_args()
    print("| Profiler | Cold start | Timelines a CPU second | Schedules a CPU second |")
    print("|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        for profiler in arguments.profiler:
            print(measure(profiler, arguments.keep or Path(scratch)), flush=True)


if __name__ == "__main__":
    main()
