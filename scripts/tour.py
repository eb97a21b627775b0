"""The main job of ./run_all.sh: shows each part of stackrace at work, and checks what it shows."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
BUILD = Path(sys.argv[1]).resolve()
OUT = BUILD / "tour"
FUZZ_SECONDS = 15
REGRESS_EFFORT = 20  # schedules around each case: a hundredth of the gate's
CLEAN, FINDING, LACKING = 0, 1, 3

# It lets any process read it, because under Yama only its ancestors could.
SLEEPER = """\
import ctypes, sys
ctypes.CDLL(None).prctl(0x59616D61, ctypes.c_long(-1), 0, 0, 0)
class Menu:
    def café(self):
        yield print(flush=True), sys.stdin.read()
def serve():
    sorted([Menu()], key=lambda menu: next(menu.café()))
serve()
"""
SLEEPER_STACK = [("Menu.café", 5), ("serve.<locals>.<lambda>", 7), ("serve", 7), ("<module>", 8)]


class Lacking(Exception):
    """This machine cannot do the step."""


class Unexpected(Exception):
    """stackrace did not do what the step shows."""


def shorten(path: Path) -> str:
    return os.path.relpath(path) if path.is_relative_to(Path.cwd()) else str(path)


def make_command(*arguments: object) -> list[str]:
    program = BUILD / "stackrace"
    words = [shorten(word) if isinstance(word, Path) else str(word) for word in arguments]
    return [shorten(program) if program.parent != Path.cwd() else "./stackrace", *words]


def show(*arguments: object, expect: int = CLEAN) -> None:
    """Runs stackrace where the user can see it."""
    command = make_command(*arguments)
    print(f"$ {shlex.join(command)}", flush=True)
    check_exit(command, subprocess.run(command).returncode, expect)


def check_exit(command: list[str], code: int, expect: int) -> None:
    if code == LACKING:
        raise Lacking("see above for what this machine lacks")
    if code != expect:
        raise Unexpected(f"exit code {code} from {shlex.join(command)}")


def ask(*arguments: object) -> tuple[int, Any]:
    """Runs stackrace quietly. Gives its exit code and its JSON, if any."""
    result = subprocess.run(make_command(*arguments, "--json"), capture_output=True)
    return result.returncode, json.loads(result.stdout or "{}")


def measure(*arguments: object) -> Any:
    """Runs a search that should find nothing, shows its progress, and gives its JSON."""
    command = make_command(*arguments, "--json")
    print(f"$ {shlex.join(command)}", flush=True)
    result = subprocess.run(command, stdout=subprocess.PIPE)
    report = json.loads(result.stdout or "{}")
    for finding in report.get("findings", []):
        print(f"{finding['verdict']}: {finding['reason']}\n  {finding['replay']}")
    check_exit(command, result.returncode, CLEAN)
    print("verdicts:", ", ".join(f"{n:,} {name}" for name, n in report["verdicts"].items() if n))
    return report


@cache
def survey_machine() -> Any:
    return ask("doctor")[1]


def dump_live_processes() -> str:
    pythons = {p["version"]: p["path"] for p in survey_machine()["pythons"] if p["supported"]}
    if not pythons:
        raise Lacking("no Python 3.11 or later")
    for index, (version, path) in enumerate(pythons.items()):
        pipe = subprocess.PIPE
        with subprocess.Popen([path, "-c", SLEEPER], stdin=pipe, stdout=pipe) as process:
            assert process.stdout is not None
            process.stdout.readline()
            if index == 0:
                show("dump", process.pid, "--native")
            threads = ask("dump", process.pid)[1].get("threads", [])
        found = [(frame["name"], frame["line"]) for each in threads for frame in each["frames"]]
        if found != SLEEPER_STACK:
            raise Unexpected(f"Python {version} gave {found}")
    return f"the right stack on Python {' '.join(pythons)}"


def replay_corpus() -> str:
    report = measure("regress", ROOT / "corpus", "--effort", REGRESS_EFFORT, "--out", OUT)
    return f"{report['executions']:,} executions, no finding"


def explain_a_crash() -> str:
    bug = "chunk-size-double-fetch"
    show("replay", ROOT / f"corpus/regressions/{bug}.case", "--bug", bug, "--out", OUT, expect=1)
    return f"{bug} replayed under ASan"


def fuzz_every_target() -> str:
    report = measure("fuzz", "--seconds", FUZZ_SECONDS, "--out", OUT)
    return f"{report['executions']:,} executions of {' '.join(report['targets'])}, no finding"


def fuzz_for_a_known_bug() -> str:
    bug = "code-address-reuse"
    show("fuzz", "race", "--empty-corpus", "--seconds", 60, "--bug", bug, "--out", OUT, expect=1)
    return f"{bug} found from an empty corpus, and shrunk"


def install_py_spy() -> Path:
    """Into the build folder, with micromamba or else pip. Gives the folder that has the program."""
    folder = BUILD / "py-spy"
    commands = [
        [sys.executable, "-m", "venv", str(folder)],
        [str(folder / "bin/pip"), "install", "--quiet", "py-spy==0.4.2"],
    ]
    if shutil.which("micromamba"):
        channel = ["--override-channels", "-c", "conda-forge"]
        commands = [["micromamba", "create", "-qy", "-p", str(folder), *channel, "py-spy=0.4.2"]]
    for command in [] if (folder / "bin/py-spy").exists() else commands:
        print(f"$ {shlex.join(command)}", flush=True)
        if subprocess.run(command).returncode != 0:
            raise Lacking("no profiler is installed, and py-spy could not be installed")
    return folder / "bin"


def show_finding(name: str, path: str, *options: str) -> bool:
    script = shorten(ROOT / "scenarios/profilers/reproduce.py")
    command = [sys.executable, script, name, "--out", shorten(OUT), *options]
    environment = os.environ | {"STACKRACE_BUILD": str(BUILD), "PATH": path}
    return subprocess.run(command, env=environment).returncode == CLEAN


def race_a_released_profiler() -> str:
    """Shows the first finding that this machine has. A later release may have fixed its bug."""
    path, python = os.environ["PATH"], ("--python", sys.executable)
    for name, program, options in (
        ("tachyon-native-frame-first", "python3.15", ()),
        ("py-spy-wrong-line", "py-spy", python),
        ("austin-accents", "austin", python),
        ("pystack-accents", "pystack", python),
    ):
        if shutil.which(program) and show_finding(name, path, *options):
            return f"{name} recorded, found and replayed"
    if show_finding("py-spy-wrong-line", f"{install_py_spy()}:{path}", *python):
        return "py-spy-wrong-line recorded, found and replayed"
    raise Lacking("see above for why py-spy could not be run")


@dataclass
class Trial:
    """One way to show a bug, tried with the bug on and with it off."""

    on: str = ""
    off: str = ""

    @property
    def passed(self) -> bool:
        return self.on not in ("clean", "ERROR") and self.off in ("clean", "")


def try_bug(bug: str, *arguments: object) -> Trial:
    def find_verdict(*switch: str) -> str:
        code, report = ask(*arguments, *switch, "--out", OUT)
        if code == FINDING and report.get("findings"):
            return str(report["findings"][0]["verdict"])
        return "clean" if code == CLEAN else "ERROR"

    return Trial(find_verdict("--bug", bug), find_verdict())


def try_case_and_scenario(bug: str) -> tuple[Trial, Trial]:
    case = ROOT / "corpus/regressions" / f"{bug}.case"
    has_scenario = (ROOT / "scenarios" / f"{bug}.c").exists()
    return (
        try_bug(bug, "replay", case) if case.exists() else Trial(),
        try_bug(bug, "scenario", bug) if has_scenario else Trial(),
    )


def tabulate_bugs() -> str:
    bugs = [bug["name"] for bug in ask("bugs")[1]["bugs"]]
    row = "{:<31}{:<10}{:<10}{:<10}{}".format
    print(row("", "its case", "", "with real threads", ""))
    print(row("bug", "bug on", "bug off", "bug on", "bug off"))
    wrong = []
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for bug, (case, threads) in zip(bugs, pool.map(try_case_and_scenario, bugs), strict=True):
            print(row(bug, case.on, case.off, threads.on, threads.off).rstrip(), flush=True)
            if not (case.passed and threads.passed and (case.on or threads.on)):
                wrong.append(bug)
    if wrong:
        raise Unexpected(f"{len(wrong)} of {len(bugs)} not shown: {' '.join(wrong)}")
    return f"{len(bugs)} of {len(bugs)} caught when on, and absent when off"


STEPS: list[tuple[str, Callable[[], str]]] = [
    ("Dump a live Python", dump_live_processes),
    ("Replay the corpus", replay_corpus),
    ("Explain a race", explain_a_crash),
    ("Fuzz every target", fuzz_every_target),
    ("Fuzz with a bug on", fuzz_for_a_known_bug),
    ("Race a released profiler", race_a_released_profiler),
    ("Known bugs, on and off", tabulate_bugs),
]


def run_step(title: str, step: Callable[[], str]) -> tuple[str, str]:
    print(f"\n== {title}", flush=True)
    try:
        return "ok", step()
    except Lacking as cause:
        return "skipped", str(cause)
    except Unexpected as cause:
        return "FAILED", str(cause)


def main() -> int:
    shutil.rmtree(OUT, ignore_errors=True)
    lines, failed = [], False
    for title, step in STEPS:
        start = time.monotonic()
        status, detail = run_step(title, step)
        lines.append(f"{title:<26}{status:<8}{time.monotonic() - start:3.0f} s  {detail}")
        failed |= status == "FAILED"
    print("\n== Summary", *lines, sep="\n")
    print(f"\nFindings are in {shorten(OUT)}. Next: {shlex.join(make_command('--help'))}")
    return FINDING if failed else CLEAN


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
