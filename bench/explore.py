"""The speed of `explore`, and how it scales. Run it with Python 3.15, on two idle cores:

    python3.15 bench/explore.py

Each ratio is the median of rounds in which its two sides alternate.
"""

import argparse
import ctypes
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import live

STACKRACE = Path(os.environ.get("STACKRACE_BUILD", live.ROOT / "build")) / "stackrace"
PR_SET_CHILD_SUBREAPER = 36
EIGHT_FRAMES = "".join(f"call {name}\n" for name in "abcdefgh")
CHANGES = "sample\nreturn times=2\ncall h\ncall g\nstep\n"


@dataclass
class Run:
    seconds: float
    schedules: int
    kilobytes: int

    @property
    def rate(self) -> float:
        return self.schedules / self.seconds


def explore(path: Path, *options: str) -> Run:
    command = [str(STACKRACE), "explore", str(path), "--sanitizer=none", "--json", *options]
    # A child of ours would start with our peak memory, so a shell starts it and leaves it to us.
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    launcher = ["sh", "-c", '"$@" 2>/dev/null & echo $! >&2', "sh", *command]
    started = subprocess.run(launcher, capture_output=True, check=True)
    _, status, usage = os.wait4(int(started.stderr), 0)
    if status != 0:
        sys.exit(f"{' '.join(command)} was not clean")
    result = json.loads(started.stdout)
    return Run(result["seconds"], result["executions"], usage.ru_maxrss)


def write_case(folder: Path, name: str, steps: str) -> Path:
    path = folder / f"{name}.case"
    path.write_text(f"stackrace case 1\npython 3.14\n{steps}")
    return path


def record(folder: Path, laps: int) -> Path:
    path = folder / f"{laps}.rec"
    workload = live.ROOT / "scenarios/workloads/calls.py"
    command = [STACKRACE, "record", "-o", path, "--", sys.executable, workload, str(laps)]
    subprocess.run([str(word) for word in command], check=True, capture_output=True)
    return path


def compare(name: str, rounds: int, ours: Callable[[], float], other: Callable[[], float]) -> None:
    pairs = [(ours(), other()) for _ in range(rounds)]
    first, second = (statistics.median(rates) for rates in zip(*pairs, strict=True))
    ratio = statistics.median(a / b for a, b in pairs)
    print(f"| {name} | {first:,.0f} | {second:,.0f} | {ratio:.2f} |", flush=True)


def compare_speed(case: Path, rounds: int, limit: str) -> None:
    def explore_rate(*options: str) -> Callable[[], float]:
        return lambda: explore(case, "--advances=3", "--from=sample", limit, *options).rate

    def tachyon_rate() -> float:
        samples = 20000
        return samples / live.sample_with_tachyon(pid, samples, False, False).seconds

    def floor_rate() -> float:
        return float(subprocess.check_output([STACKRACE.parent / "bench/core_alone", case]))

    print("| A second | | Beside | Ratio |\n|---|--:|--:|--:|")
    with live.start_target(live.write_resting_program(8, 1), max(os.sched_getaffinity(0))) as pid:
        name = "Schedules on 8 frames, beside Tachyon's uncached samples"
        compare(name, rounds, explore_rate(), tachyon_rate)
        compare("The core's least work for one, beside the same", rounds, floor_rate, tachyon_rate)
    compare("`--jobs 2`, beside one job", rounds, explore_rate("--jobs=2"), explore_rate())


def compare_scale(name: str, usual: Path, tenfold: Path, rounds: int, *options: str) -> None:
    pairs = [(explore(usual, *options), explore(tenfold, *options)) for _ in range(rounds)]
    time = statistics.median(small.rate / large.rate for small, large in pairs)
    memory = statistics.median(large.kilobytes / small.kilobytes for small, large in pairs)
    print(f"| {name} | {time:.1f} | {memory:.1f} |", flush=True)


def compare_scales(folder: Path, rounds: int, limit: str) -> None:
    programs: dict[str, Callable[[int], str]] = {
        "depth, 8 to 80": lambda n: EIGHT_FRAMES * n,
        "threads, 2 to 20": lambda n: "".join(
            f"thread {number}\n{EIGHT_FRAMES}" for number in range(1, 2 * n + 1)
        ),
        "samples, 4 to 40": lambda n: EIGHT_FRAMES + "sample\n" * (4 * n),
    }
    print("\n| Ten times the | Time per schedule | Peak memory |\n|---|--:|--:|")
    for name, write_program in programs.items():
        usual, tenfold = (write_case(folder, f"x{n}", write_program(n) + CHANGES) for n in (1, 10))
        compare_scale(
            name, usual, tenfold, rounds, limit, "--from=sample", "--advances=3", "--caches=warm"
        )
    recordings = (record(folder, 10), record(folder, 100))
    compare_scale("recording, 10 to 100 laps", *recordings, rounds, limit, "--span=200")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=2, help="of each exploration")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    if not find_spec("profiling") or not STACKRACE.exists():
        print("explore.py needs Python 3.15 and ./run_all.sh build", file=sys.stderr)
        return 3
    limit = f"--seconds={options.seconds}"
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        compare_speed(write_case(folder, "eight", EIGHT_FRAMES + CHANGES), options.rounds, limit)
        compare_scales(folder, options.rounds, limit)
    return 0


if __name__ == "__main__":
    sys.exit(main())
