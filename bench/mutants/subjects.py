"""The unwinders that get mutants, each built as a user's project against an installed stackrace."""

import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from fuzzers import BUILD, ROOT, Run, run_cold
from mistakes import Mistake, list_mistakes

CORE, EXAMPLE = ROOT / "src/unwinders/core", ROOT / "example"
# What only matters when the core reads ahead, as it does on a live process.
BATCHED = re.compile(r"ahead|spans|steady|active")


@dataclass(frozen=True)
class Subject:
    program: str
    folder: str  # of its project, in a workplace
    options: tuple[str, ...] = ()


def _core_options(tested: str, other: str) -> tuple[str, ...]:
    return f"-DROOT={ROOT}", f"-DTESTED={tested}", f"-DOTHER={other}"


PLAIN = Subject("core", "core", _core_options("sr_core_adapter", "sr_batched_core_adapter"))
AHEAD = Subject("core", "batched", _core_options("sr_batched_core_adapter", "sr_core_adapter"))
OUTSIDE = Subject("example", "example")
INSIDE = Subject("in-process", "inside/in_process")


def subject_of(mistake: Mistake) -> Subject:
    if mistake.path.suffix == ".c":
        return AHEAD if BATCHED.search(mistake.path.name + mistake.before) else PLAIN
    return OUTSIDE if mistake.path.name == "unwinder.cpp" else INSIDE


def _run(*command: object, cwd: Path) -> bool:
    return subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True).returncode == 0


def _require(*command: object, cwd: Path) -> None:
    subprocess.run(list(map(str, command)), cwd=cwd, check=True, stdout=subprocess.DEVNULL)


def install(prefix: Path) -> None:
    _require("cmake", "--install", BUILD, "--prefix", prefix, cwd=ROOT)


@dataclass(frozen=True)
class Mutant:
    project: Path
    program: str

    def search(self, seed: int, seconds: int) -> Run:
        paths = (folder / "accepted.txt" for folder in (self.project, self.project.parent))
        options = [f"--accept={path}" for path in paths if path.exists()]
        mutant, original = (self.project / name / self.program for name in ("build", "original"))
        return run_cold([str(mutant), "fuzz", *options], original, seed, seconds)

    def is_gate_red(self) -> bool:
        command = ["ctest", "--show-only=json-v1"]
        listing = json.loads(subprocess.check_output(command, cwd=self.project / "build"))
        # The last is the search, which is the quickest to fail.
        tests = reversed(listing["tests"])
        return any(not _run(*test["command"], cwd=self.project) for test in tests)


class Workplace:
    """Copies of the subjects, with their own planted bugs fixed. It serves one mutant at a time."""

    def __init__(self, folder: Path, prefix: Path) -> None:
        self.folder, self.prefix = folder, prefix
        for name in "core", "batched":
            shutil.copytree(CORE, folder / name)
            shutil.copy(Path(__file__).with_name("CMakeLists.txt"), folder / name)
        for name in "example", "inside":
            shutil.copytree(EXAMPLE, folder / name, ignore=shutil.ignore_patterns("build"))
        _require("patch", "unwinder.cpp", "fix.patch", cwd=folder / OUTSIDE.folder)
        _require("patch", "profiler.cpp", "fix.patch", cwd=folder / INSIDE.folder)

    def list_mistakes(self) -> list[Mistake]:
        paths = sorted((self.folder / PLAIN.folder).glob("*.c"))
        paths += [self.folder / OUTSIDE.folder / "unwinder.cpp"]
        paths += [self.folder / INSIDE.folder / "profiler.cpp"]
        found = (each for path in paths for each in list_mistakes(path, path.read_text(), ROOT))
        return list({mistake.key: mistake for mistake in found}.values())

    def _prepare(self, subject: Subject) -> Path:
        project = self.folder / subject.folder
        if not (project / "original").exists():
            compilers = {"CC": "clang", "CXX": "clang++"}
            subprocess.run(
                ["cmake", "-Bbuild", "-GNinja", f"-DCMAKE_PREFIX_PATH={self.prefix}"]
                + ["--no-warn-unused-cli", f"-DPython3_EXECUTABLE={sys.executable}"]
                + list(subject.options),
                cwd=project,
                env=compilers | dict(os.environ),
                check=True,
                stdout=subprocess.DEVNULL,
            )
            _require("ninja", "-Cbuild", "-j1", cwd=project)
            shutil.copytree(project / "build", project / "original")
        return project

    @contextmanager
    def build(self, mistake: Mistake) -> Iterator[Mutant | None]:
        """None if it does not compile."""
        subject = subject_of(mistake)
        project = self._prepare(subject)
        path = project / mistake.path.name
        source = path.read_text()
        path.write_text(mistake.source)
        try:
            built = _run("ninja", "-Cbuild", "-j1", cwd=project)
            yield Mutant(project, subject.program) if built else None
        finally:
            path.write_text(source)
