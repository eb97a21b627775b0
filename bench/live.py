"""The core beside Tachyon, on the same live processes. Run it with Python 3.15, on two idle cores:

    python3.15 bench/live.py

Tachyon is this interpreter's _remote_debugging. "cached" is its cache_frames, and for the core the
right to set last_profiled_frame. Both always cache code objects, and both sample every thread.
"""

import argparse
import ctypes
import importlib
import json
import os
import statistics
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SAMPLER = Path(os.environ.get("STACKRACE_BUILD", ROOT / "build")) / "bench/live_sampler"
PR_SET_PTRACER = 0x59616D61

HOT_LOOP = (ROOT / "tests/live/targets/busy.py").read_text()
POSSIBLE = {f"{top}spin <module>" for top in ("", "a ", "b ", "a_leaf a ", "b_leaf b ")}


def write_resting_program(depth: int, threads: int) -> str:
    """Each thread sleeps under `depth` frames of as many different functions."""
    calls = "".join(f"def f{n}(): f{n + 1}()\n" for n in range(1, depth - 1))
    return (
        f"import _thread, time\n{calls}def f{depth - 1}(): time.sleep(1e6)\n"
        f"for _ in range({threads - 1}): _thread.start_new_thread(lambda: f1(), ())\n"
        "print('ready', flush=True)\nf1()\n"
    )


# A name, the program, and how many times fewer samples it gets.
TARGETS = [
    ("8 frames, at rest", write_resting_program(8, 1), 1),
    ("100 frames, at rest", write_resting_program(100, 1), 4),
    ("8 threads of 8 frames, at rest", write_resting_program(8, 8), 4),
    ("the hot loop", HOT_LOOP, 1),
]


@dataclass
class Run:
    seconds: float
    failed: int
    stacks: dict[str, int]


Sampler = Callable[[int, int, bool, bool], Run]


def sample_with_core(pid: int, count: int, cached: bool, tally: bool) -> Run:
    modes = ["cached" if cached else "uncached", "tally" if tally else "time"]
    return Run(**json.loads(subprocess.check_output([SAMPLER, str(pid), str(count), *modes])))


def sample_with_tachyon(pid: int, count: int, cached: bool, tally: bool) -> Run:
    module = importlib.import_module("_remote_debugging")
    sample = module.RemoteUnwinder(pid, all_threads=True, cache_frames=cached).get_stack_trace
    stacks: Counter[str] = Counter()
    failed = 0
    start = time.process_time()
    for _ in range(count):
        try:
            interpreters = sample()
        except (RuntimeError, OSError, ValueError, MemoryError):
            failed += 1
            continue
        if tally:
            frames = interpreters[0].threads[0].frame_info
            stacks[" ".join(frame.funcname for frame in frames)] += 1
    return Run(time.process_time() - start, failed, stacks)


@contextmanager
def start_target(program: str, cpu: int) -> Iterator[int]:
    def prepare() -> None:
        os.sched_setaffinity(0, {cpu})
        ctypes.CDLL(None).prctl(PR_SET_PTRACER, ctypes.c_long(-1), 0, 0, 0)  # for Yama

    command = [sys.executable, "-c", program]
    with subprocess.Popen(command, stdout=subprocess.PIPE, preexec_fn=prepare) as process:
        try:
            assert process.stdout is not None
            process.stdout.readline()
            time.sleep(0.2)  # lets every thread reach its leaf
            yield process.pid
        finally:
            process.kill()


def compare_speed(name: str, pid: int, count: int, rounds: int, cached: bool) -> None:
    def measure(sampler: Sampler) -> float:
        run = sampler(pid, count, cached, False)
        return (count - run.failed) / run.seconds

    pairs = [(measure(sample_with_core), measure(sample_with_tachyon)) for _ in range(rounds)]
    core, tachyon = (statistics.median(rates) for rates in zip(*pairs, strict=True))
    mode = "cached" if cached else "uncached"
    print(f"| {name} | {mode} | {core:,.0f} | {tachyon:,.0f} | {core / tachyon:.2f} |", flush=True)


def read_cpu_seconds(pid: int) -> float:
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9


def count_errors(name: str, sampler: Sampler, pid: int, count: int, cached: bool) -> None:
    start, used = time.monotonic(), read_cpu_seconds(pid)
    run = sampler(pid, count, cached, True)
    elapsed = time.monotonic() - start
    # A target that waits for its core stands still, and anyone reads that right.
    share = min(read_cpu_seconds(pid) - used, run.seconds) / elapsed
    impossible = sum(seen for stack, seen in run.stacks.items() if stack not in POSSIBLE)
    leaves = sum(seen for stack, seen in run.stacks.items() if "_leaf" in stack)
    good = max(count - run.failed, 1)
    print(
        f"| {name} | {'cached' if cached else 'uncached'} | {impossible / good:.3%} "
        f"| {run.failed / count:.2%} | {leaves / good:.1%} | {share:.0%} |",
        flush=True,
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=20000, help="in each round")
    parser.add_argument("--rounds", type=int, default=5, help="alternated; the median is shown")
    options = parser.parse_args()
    cpus = sorted(os.sched_getaffinity(0))
    if not find_spec("profiling") or not SAMPLER.exists() or len(cpus) < 2:
        print("live.py needs Python 3.15, two cores and ./run_all.sh build", file=sys.stderr)
        return 3
    os.sched_setaffinity(0, {cpus[0]})

    print(f"Python {sys.version.split()[0]}. Successful samples a CPU second:\n")
    print("| Target | Frames | Core | Tachyon | Ratio |\n|---|---|--:|--:|--:|")
    for name, program, divisor in TARGETS:
        with start_target(program, cpus[-1]) as pid:
            for cached in (False, True):
                compare_speed(name, pid, options.samples // divisor, options.rounds, cached)

    count = options.samples * options.rounds
    print(f"\nOf {count:,} samples of the hot loop:\n")
    print("| Unwinder | Frames | Impossible | Failed | In a leaf | Share of a core |")
    print("|---|---|--:|--:|--:|--:|")
    with start_target(HOT_LOOP, cpus[-1]) as pid:
        for cached in (False, True):
            count_errors("Core", sample_with_core, pid, count, cached)
            count_errors("Tachyon", sample_with_tachyon, pid, count, cached)
    print("\nA row with a share of a core under 90% saw too few races: try again on idle cores.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
