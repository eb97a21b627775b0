"""Runs `stackrace fuzz` and the flat-image baseline for the benchmarks, and measures them alike."""

import functools
import json
import os
import platform
import re
import signal
import subprocess
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("STACKRACE_BUILD", ROOT / "build")).resolve()
STACKRACE = BUILD / "stackrace"
# The same as `stackrace fuzz` gives its own fuzzers.
ASAN_OPTIONS = "symbolize=0:malloc_context_size=0:quarantine_size_mb=2"
FLAGS = ["-timeout=10", "-rss_limit_mb=512", "-detect_leaks=0", "-print_final_stats=1"]
BASELINE = [str(BUILD / "bench/flat_fuzzer"), *FLAGS]
INTERRUPTED = 72  # libFuzzer's exit code
# Room for every structure of a small stack. Left alone, libFuzzer would stop at 4 KB.
IMAGE_BYTES = 128 << 10


@dataclass(frozen=True)
class Run:
    found: bool
    cpu_seconds: float
    executions: int
    whole_frame_share: float


def stackrace(*arguments: object) -> dict[str, Any]:
    command = [str(word) for word in (STACKRACE, *arguments, "--json")]
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode > 1:
        raise SystemExit(result.stderr)
    summary: dict[str, Any] = json.loads(result.stdout)
    return summary


def _read_cpu_seconds(pid: int) -> float:
    """With that of its descendants, living or waited for."""
    with suppress(FileNotFoundError, ProcessLookupError):
        ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:15]
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        own = sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")
        return own + sum(_read_cpu_seconds(int(child)) for child in children)
    return 0


def _interrupt_after(child: subprocess.Popen[bytes], cpu_seconds: float) -> bool:
    """So that a busy machine gives a search as much work as an idle one. Does not reap it.
    Returns whether it had to be interrupted."""
    while os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is None:
        if _read_cpu_seconds(child.pid) >= cpu_seconds:
            os.kill(child.pid, signal.SIGINT)
            return True
        time.sleep(0.1)
    return False


@functools.cache
def _can_confirm(program: str) -> bool:
    """The first release cannot."""
    return "--no-confirm" in subprocess.check_output([program, "help", "fuzz"], text=True)


def run_cold(fuzz: Sequence[str], original: Path, seed: int, seconds: int) -> Run:
    """Runs a `fuzz` command from an empty corpus. A finding counts only if the program `original`
    passes its case."""
    with tempfile.TemporaryDirectory() as out, tempfile.TemporaryFile() as output:
        search = ["--empty-corpus", "--seed", str(seed), "--seconds", "86400"]
        search += ["--no-confirm"] * _can_confirm(fuzz[0])
        command = [*fuzz, *search, "--out", out, "--json"]
        # An adapter that fails its first check would not be fuzzed at all.
        unchecked = os.environ | {"STACKRACE_SKIP_CHECK": "1"}
        child = subprocess.Popen(command, stdout=output, stderr=subprocess.DEVNULL, env=unchecked)
        worst_code = 2 if _interrupt_after(child, seconds) else 1
        if child.wait() not in range(worst_code + 1):
            raise SystemExit(f"{' '.join(command)} failed")
        output.seek(0)
        summary = json.load(output)
        cases = [finding["case"] for finding in summary["findings"]]
        replay = [str(original), "replay", *cases, "--out", out]
        found = bool(cases) and subprocess.run(replay, capture_output=True).returncode == 0
    return Run(found, summary["cpu_seconds"], summary["executions"], summary["whole_frame_share"])


def run_ours(bug: str, seed: int, seconds: int, program: Path = STACKRACE) -> Run:
    return run_cold([str(program), "fuzz", "--bug", bug], program, seed, seconds)


def _read_stat(log: str, name: str) -> int:
    match = re.search(rf"^stat::{name}: *(\d+)", log, re.MULTILINE)
    return int(match[1]) if match else 0


def _check_seeds(seeds: list[Path]) -> None:
    log = subprocess.run([*BASELINE, *seeds], capture_output=True, text=True).stderr
    if _read_stat(log, "with_frame") != len(seeds) or any(
        seed.stat().st_size > IMAGE_BYTES for seed in seeds
    ):
        raise SystemExit("a seed of the baseline is too long, or gives no frame")


def _start_baseline(bugs: Sequence[str], *arguments: object, log: Any) -> subprocess.Popen[bytes]:
    environment = os.environ | {"ASAN_OPTIONS": ASAN_OPTIONS, "STACKRACE_BUG": ",".join(bugs)}
    return subprocess.Popen([*BASELINE, *map(str, arguments)], env=environment, stderr=log)


def _find_culprits(bugs: Sequence[str], crash: Path) -> list[str]:
    """The bugs that the input needs. If it crashes without any, there are none."""

    def crashes(chosen: Sequence[str]) -> bool:
        return _start_baseline(chosen, "-timeout=1", crash, log=subprocess.DEVNULL).wait() != 0

    needed = list(bugs)
    for bug in bugs:
        if crashes([other for other in needed if other != bug]):
            needed.remove(bug)
    return needed


def run_baseline(
    bugs: Sequence[str], seed: int, seconds: int, valid_seeds: bool = False
) -> tuple[Run, list[str]]:
    """Any crash, timeout or memory report counts. Returns the run, and the bugs that it found."""
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile() as log:
        corpus, crash = Path(scratch, "corpus"), Path(scratch, "crash")
        corpus.mkdir()
        if valid_seeds:
            subprocess.run([BUILD / "bench/flat_seeds", corpus], check=True)
            _check_seeds(list(corpus.iterdir()))
        limits = [f"-seed={seed}", f"-max_len={IMAGE_BYTES}", "-len_control=0"]
        child = _start_baseline(bugs, *limits, f"-exact_artifact_path={crash}", corpus, log=log)
        _interrupt_after(child, seconds)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        log.seek(0)
        text = log.read().decode(errors="replace")
        if child.returncode != INTERRUPTED and not crash.exists():
            raise SystemExit(text[-2000:])
        culprits = _find_culprits(bugs, crash) if crash.exists() else []
    executions = _read_stat(text, "number_of_executed_units")
    share = _read_stat(text, "with_frame") / max(executions, 1)
    return Run(bool(culprits), usage.ru_utime + usage.ru_stime, executions, share), culprits


def describe_machine() -> str:
    match = re.search(r"^model name\s*: (.+)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return f"{match[1] if match else platform.machine()}, {os.cpu_count()} cores"
