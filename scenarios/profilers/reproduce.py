#!/usr/bin/env python3
"""Reproduces a finding of docs/findings.md: records afresh, searches, and tells the story.

Exit: 0 it reproduced every time, 1 it did not, 2 bad usage, 3 this machine lacks something.
"""

import argparse
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
NOT_REPRODUCED, LACKING = 1, 3

# Options for explore. Store numbers only keep a search short, and suit conda-forge's builds.
STILL = "--advances 0 --no-faults --caches cold"
TEARS = "--strict --no-faults --caches cold"
RACE = f"{TEARS} --no-tears"
FIRST_IN_LAP = f"{STILL} --from 250 --first"  # the stores before only leave the opening signal

PY_SPY_NAMES = str(HERE / "py-spy-names.profiler")
INITIAL_FRAME = "Failed to parse initial frame in chain"
SHIM = r"\| __init__  __init__"
ACCENT = r"(?s)a wrong name.*!= café"


@dataclass(frozen=True)
class Finding:
    unwinder: str
    python: str  # a series
    workload: str  # in this folder or in workloads/, and then its laps
    verdict: str
    search: str = ""
    story: str = ""  # a pattern that the story must match
    period: int = 0  # in place of exploring, sample a still target every so many stores


def reported(*names: str) -> str:
    """Matches these functions, leaf first, at the top of the story's reported stack."""
    return r"\| reported\n" + "".join(rf".*\| {re.escape(name)}  .*\n" for name in names)


# fmt: off
FINDINGS = {
    "tachyon-native-frame-first":
        Finding("tachyon", "3.15", "callbacks", "lost", f"{STILL} --first", INITIAL_FRAME),
    "tachyon-base-frame-first":
        Finding("tachyon", "3.15", "base_frame", "lost", f"{STILL} --first", INITIAL_FRAME),
    "tachyon-init-shim":
        Finding("tachyon", "3.15", "constructors", "phantom", FIRST_IN_LAP, SHIM),
    "tachyon-torn":
        Finding("tachyon", "3.15", "calls", "torn", f"{TEARS} --from 432 --to 432 --span 160"),
    "tachyon-await-generator":
        Finding("tachyon-async", "3.15", "tasks", "erased", f"{STILL} --first", "!= __sleep0"),
    "tachyon-stops-at-c":
        Finding("tachyon", "3.14", "callbacks", "erased", f"{STILL} --in f --first",
                reported("f")),
    "tachyon-accents":
        Finding("tachyon", "3.14", "accents", "garbled", f"{STILL} --first", ACCENT),
    "tachyon-str-subclass":
        Finding("tachyon", "3.14", "str_subclass", "lost", f"{STILL} --first", "UnicodeDecode"),
    "tachyon-subinterpreter":
        Finding("tachyon", "3.14", "subinterpreter", "lost", f"{STILL} --first", "not reported"),
    "py-spy-new-thread":
        Finding(PY_SPY_NAMES, "3.11", "threads", "lost", f"{STILL} --first", "cframe -> NULL"),
    "py-spy-wrong-caller":
        Finding(PY_SPY_NAMES, "3.13", "calls 1", "torn", f"{RACE} --from 250 --span 60 --first",
                reported("a_leaf", "b")),
    "py-spy-wrong-line":
        Finding("py-spy", "3.13", "calls", "garbled", FIRST_IN_LAP, "a line that"),
    "py-spy-init-shim":
        Finding(PY_SPY_NAMES, "3.13", "constructors", "phantom", FIRST_IN_LAP, SHIM),
    "austin-stale-code":
        Finding("austin", "3.13", "code_churn", "stale", story="churned_", period=4),
    "austin-new-thread":
        Finding("austin", "3.13", "threads", "lost", FIRST_IN_LAP),
    "austin-wrong-line":
        Finding("austin", "3.12", "calls", "garbled", FIRST_IN_LAP, "a line that"),
    "austin-accents":
        Finding("austin", "3.13", "accents", "garbled", f"{STILL} --first", ACCENT),
    "austin-init-shim":
        Finding("austin", "3.13", "constructors", "phantom", FIRST_IN_LAP, SHIM),
    "austin-torn":
        Finding("austin", "3.13", "calls", "torn", f"{RACE} --from 310 --to 330 --span 50"),
    "pystack-crash":
        Finding("pystack", "3.12", "callbacks", "crash", f"{STILL} --from 800 --to 1000", "SEGV"),
    "pystack-subinterpreter":
        Finding("pystack", "3.13", "subinterpreter", "lost", f"{STILL} --first", "enough inform"),
    "pystack-new-thread":
        Finding("pystack", "3.13", "threads", "lost", f"{STILL} --first", "Invalid address"),
    "pystack-accents":
        Finding("pystack", "3.13", "accents", "garbled", f"{STILL} --first", ACCENT),
    "pystack-init-shim":
        Finding("pystack", "3.13", "constructors", "phantom", FIRST_IN_LAP, SHIM),
    "pystack-torn":
        Finding("pystack", "3.13", "calls", "torn", f"{TEARS} --from 320 --span 60 --first"),
}
# fmt: on


class Lacking(Exception):
    """This machine lacks something, which the message names."""


class NotReproduced(Exception):
    """The message says what happened instead."""


def shorten(word: object) -> str:
    path = Path(str(word))
    inside = path.is_absolute() and path.is_relative_to(Path.cwd())
    return os.path.join(".", os.path.relpath(path)) if inside else str(word)


@dataclass
class Stackrace:
    program: Path
    out: Path
    echo: bool = True

    def ask(self, *arguments: object) -> Any:
        """Runs a command, and gives its JSON."""
        command = [shorten(word) for word in (self.program, *arguments)]
        if self.echo:
            print(f"$ {shlex.join(command)}", flush=True)
        command.insert(2, "--json")
        result = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if result.returncode == LACKING:
            raise Lacking(result.stderr.strip())
        if result.returncode not in (0, 1):
            raise NotReproduced(result.stderr.strip())
        return json.loads(result.stdout)


def find_python(series: str) -> str:
    """The newest release of the series that has a GIL."""
    named = os.environ.get("STACKRACE_PYTHONS", "").split(":")
    releases = {}
    for path in filter(None, map(shutil.which, [*named, f"python{series}"])):
        version = subprocess.run([path, "-VV"], capture_output=True, text=True).stdout
        match = re.match(rf"Python {re.escape(series)}\.(\d+)", version)
        if match and "free-threading" not in version:
            releases[int(match[1])] = path
    if not releases:
        raise Lacking(f"no Python {series}: put one on PATH or in STACKRACE_PYTHONS")
    return releases[max(releases)]


def write_periodic_case(recording: Path, stores: int, period: int) -> Path:
    case = recording.with_suffix(".case")
    samples = "".join(f"sample stores={store}\n" for store in range(0, stores, period))
    case.write_text(f"stackrace case 1\nrecording {recording.name}\n{samples}")
    return case


def record(workload: str, python: str, recording: Path, stackrace: Stackrace) -> int:
    """Gives the number of stores."""
    name, *laps = workload.split()
    script = HERE / f"{name}.py"
    if not script.exists():
        script = ROOT / "scenarios/workloads" / script.name
    with tempfile.TemporaryDirectory(prefix="stackrace-", dir="/tmp") as plain:
        # Several profilers garble a path that is not ASCII, which would hide all else.
        if not str(script).isascii():
            for source in script.parent.glob("*.py"):
                shutil.copy(source, plain)
            script = Path(plain, script.name)
        report = stackrace.ask("record", "-o", recording, "--", python, "-B", script, *laps)
    return int(report["stores"])


def reproduce(name: str, python: str, stackrace: Stackrace) -> str:
    """Gives the story."""
    finding = FINDINGS[name]
    recording = stackrace.out / f"{name}.rec"
    stores = record(finding.workload, python, recording, stackrace)

    judge = ["--unwinder", finding.unwinder, "--sanitizer", "none"]
    search = ["explore", recording]
    if finding.period:
        search = ["shrink", write_periodic_case(recording, stores, finding.period)]
    options = finding.search.split()
    found = stackrace.ask(*search, *judge, *options, "--out", stackrace.out)["findings"]
    found += [symptom for each in found for symptom in each["symptoms"]]

    judge += ["--strict"] * ("--strict" in options)
    for case in (each["case"] for each in found if each["verdict"] == finding.verdict):
        for replayed in stackrace.ask("replay", case, *judge)["findings"]:
            is_alike = replayed["verdict"] == finding.verdict and replayed["reachable"]
            if is_alike and re.search(finding.story, replayed["story"]):
                return str(replayed["story"])
    raise NotReproduced(f"the search gave {[each['verdict'] for each in found] or 'nothing'}")


def count_reproductions(name: str, python: str, times: int, stackrace: Stackrace) -> int:
    count = 0
    for attempt in range(times):
        stackrace.echo = attempt == 0
        try:
            story = reproduce(name, python, stackrace)
        except NotReproduced as cause:
            print(f"{name}: {cause}", file=sys.stderr)
            continue
        if count == 0:
            print(f"\n{story}")
        count += 1
    print(f"{name}: reproduced {count} of {times} times", flush=True)
    return count


def main() -> int:
    build = Path(os.environ.get("STACKRACE_BUILD", ROOT / "build")).resolve()
    parser = argparse.ArgumentParser(description=__doc__, epilog="Names: " + " ".join(FINDINGS))
    parser.add_argument("names", nargs="+", metavar="NAME", choices=[*FINDINGS, "all"])
    parser.add_argument("--times", type=int, default=1, help="each with a new recording")
    parser.add_argument("--python", help="an interpreter, in place of the finding's own")
    parser.add_argument("--out", type=Path, default=Path("findings"), help="default: findings")
    arguments = parser.parse_args()
    if arguments.times < 1:
        parser.error("--times must be at least 1")
    code = 0
    for name in FINDINGS if "all" in arguments.names else arguments.names:
        try:
            if not (build / "stackrace").exists():
                raise Lacking(f"there is no {build / 'stackrace'}: run ./run_all.sh build")
            arguments.out.mkdir(parents=True, exist_ok=True)
            stackrace = Stackrace(build / "stackrace", arguments.out)
            python = arguments.python or find_python(FINDINGS[name].python)
            if count_reproductions(name, python, arguments.times, stackrace) < arguments.times:
                code = NOT_REPRODUCED
        except (Lacking, OSError) as cause:
            print(f"{name}: {cause}", file=sys.stderr)
            code = code or LACKING
    return code


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
