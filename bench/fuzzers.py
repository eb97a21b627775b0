"""Runs `stackrace fuzz` and the flat-image baseline for the benchmarks, and measures them alike."""

import json
import os
import platform
import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("STACKRACE_BUILD", ROOT / "build")).resolve()
STACKRACE = BUILD / "stackrace"
# The same as `stackrace fuzz` gives its own fuzzers.
ASAN_OPTIONS = "symbolize=0:malloc_context_size=0:quarantine_size_mb=2"
FLAGS = ["-timeout=10", "-rss_limit_mb=512", "-detect_leaks=0", "-print_final_stats=1"]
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


def run_ours(bug: str, seed: int, seconds: int) -> Run:
    """A finding counts only if its case is clean with the bug off."""
    with tempfile.TemporaryDirectory() as out:
        limits = ("--seed", seed, "--seconds", seconds, "--out", out)
        summary = stackrace("fuzz", "--empty-corpus", "--bug", bug, *limits)
        cases = [finding["case"] for finding in summary["findings"]]
        found = bool(cases) and not stackrace("replay", *cases, "--out", out)["findings"]
    return Run(found, summary["cpu_seconds"], summary["executions"], summary["whole_frame_share"])


def _read_stat(log: str, name: str) -> int:
    match = re.search(rf"^stat::{name}: *(\d+)", log, re.MULTILINE)
    return int(match[1]) if match else 0


def _check_seeds(fuzzer: list[str], seeds: list[Path]) -> None:
    log = subprocess.run([*fuzzer, *seeds], capture_output=True, text=True).stderr
    if _read_stat(log, "with_frame") != len(seeds) or any(
        seed.stat().st_size > IMAGE_BYTES for seed in seeds
    ):
        raise SystemExit("a seed of the baseline is too long, or gives no frame")


def run_baseline(bug: str, seed: int, seconds: int, valid_seeds: bool = False) -> Run:
    """Any crash, timeout or memory report counts, if the input is clean with the bug off."""
    fuzzer = [str(BUILD / "bench/flat_fuzzer"), *FLAGS]
    environment = os.environ | {"ASAN_OPTIONS": ASAN_OPTIONS, "STACKRACE_BUG": ""}
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile() as log:
        corpus, crash = Path(scratch, "corpus"), Path(scratch, "crash")
        corpus.mkdir()
        if valid_seeds:
            subprocess.run([BUILD / "bench/flat_seeds", corpus], check=True)
            _check_seeds(fuzzer, list(corpus.iterdir()))
        limits = [f"-seed={seed}", f"-max_total_time={seconds}", f"-max_len={IMAGE_BYTES}"]
        child = subprocess.Popen(
            [*fuzzer, *limits, "-len_control=0", f"-exact_artifact_path={crash}", corpus],
            env=environment | {"STACKRACE_BUG": bug},
            stderr=log,
        )
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        log.seek(0)
        text = log.read().decode(errors="replace")
        if child.returncode != 0 and not crash.exists():
            raise SystemExit(text[-2000:])
        found = crash.exists() and not (
            subprocess.run([*fuzzer, crash], env=environment, capture_output=True).returncode
        )
    executions = _read_stat(text, "number_of_executed_units")
    share = _read_stat(text, "with_frame") / max(executions, 1)
    return Run(found, usage.ru_utime + usage.ru_stime, executions, share)


def describe_machine() -> str:
    match = re.search(r"^model name\s*: (.+)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return f"{match[1] if match else platform.machine()}, {os.cpu_count()} cores"
