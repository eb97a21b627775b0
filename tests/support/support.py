"""What the tests in Python share: running stackrace, finding interpreters, and skipping.

To run one by hand: PYTHONPATH=tests/support python3 tests/TOPIC/NAME_test.py
"""

import ctypes
import functools
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from dataclasses import dataclass
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("STACKRACE_BUILD", SOURCE / "build"))
STACKRACE = BUILD / "stackrace"
IN_CI = os.environ.get("CI", "").lower() in ("true", "1")
LAYOUTS = sorted(path.stem for path in SOURCE.glob("layouts/*.layout"))
MAIN_BUILDS = tuple(name for name in LAYOUTS if name.count(".") == 1)
SKIPPED = 77
# Only ends a test that hangs. Nothing is asserted about time.
PATIENCE_SECONDS = 300


def skip(reason):
    """Skips the test or subTest. CI installs everything, so there it fails."""
    if IN_CI:
        raise AssertionError(f"CI may not skip: {reason}")
    raise unittest.SkipTest(reason)


def need_program(name):
    return shutil.which(name) or skip(f"{name} is not on PATH")


def need_release(program, version):
    """What a test expects of a profiler is a fact about one release."""
    if version not in execute(need_program(program), "--version").stdout:
        skip(f"{program} is not {version}")


def need_valgrind():
    if not (BUILD / "stackrace-valgrind").exists():
        skip("stackrace was built without Valgrind")


@dataclass(frozen=True)
class Python:
    path: str
    version: tuple
    free_threaded: bool

    @property
    def series(self):
        """Such as "3.14t"."""
        return f"{self.version[0]}.{self.version[1]}" + "t" * self.free_threaded

    @property
    def release(self):
        """Such as "3.14.7t"."""
        return ".".join(map(str, self.version)) + "t" * self.free_threaded

    def evaluate(self, expression):
        """The value of an expression that may use sys and sysconfig, by way of JSON."""
        return _evaluate(self.path, expression)

    def has_module(self, name):
        return execute(self.path, "-c", f"import {name}").returncode == 0

    def has_headers(self):
        return Path(self.evaluate("sysconfig.get_path('include')"), "Python.h").exists()


def _evaluate(path, expression):
    program = f"import json, sys, sysconfig; print(json.dumps({expression}))"
    return json.loads(execute(path, "-I", "-c", program, check=True).stdout)


def _identify(path):
    real, version, free_threaded = _evaluate(
        path, "[sys.executable, sys.version_info[:3], sysconfig.get_config_var('Py_GIL_DISABLED')]"
    )
    return Python(real, tuple(version), bool(free_threaded))


def pythons_in(variable):
    return [_identify(path) for path in os.environ.get(variable, "").split(":") if path]


@functools.cache
def all_pythons():
    """Those in STACKRACE_PYTHONS, then those on PATH, each once. Unsupported ones too."""
    found = pythons_in("STACKRACE_PYTHONS")
    for folder in os.get_exec_path():
        for path in sorted(Path(folder).glob("python3*")):
            if re.fullmatch(r"python3(\.\d+t?)?", path.name):
                try:
                    found.append(_identify(path))
                except (OSError, subprocess.CalledProcessError):
                    continue  # a version manager's shim for a Python that is not selected
    unique = {}
    for python in found:
        unique.setdefault(os.path.realpath(python.path), python)
    return list(unique.values())


def pythons():
    """Every supported interpreter. In CI, the main builds must be among them."""
    supported = [python for python in all_pythons() if python.series in MAIN_BUILDS]
    missing = set(MAIN_BUILDS) - {python.series for python in supported}
    if not supported or (IN_CI and missing):
        skip(f"no Python {', '.join(sorted(missing))} in STACKRACE_PYTHONS or on PATH")
    return supported


def main_pythons():
    """The newest release found of each series."""
    ordered = sorted(pythons(), key=lambda python: (python.series, python.version))
    return list({python.series: python for python in ordered}.values())


def modelled_release(series):
    layout = (SOURCE / "layouts" / f"{series}.layout").read_text()
    return re.search(r"^# Python ([\d.]+)", layout, re.MULTILINE)[1] + "t" * series.endswith("t")


def need_python(name):
    """By release, such as "3.14.0", or the newest of a series, such as "3.14t"."""
    matches = [python for python in all_pythons() if name in (python.series, python.release)]
    if not matches:
        skip(f"no Python {name} in STACKRACE_PYTHONS or on PATH")
    return max(matches, key=lambda python: python.version)


def execute(*command, confirm=False, **options):
    """subprocess.run, with both streams captured as text.

    Starting a real interpreter takes seconds, so a search confirms its findings only if asked.
    """
    if not confirm and command[1:2] in (("fuzz",), ("reproduce",)):
        command = (*command[:2], "--no-confirm", *command[2:])
    defaults = {
        "stdout": subprocess.PIPE,
        "stderr": subprocess.PIPE,
        "encoding": "utf-8",
        "errors": "surrogateescape",
        "timeout": PATIENCE_SECONDS,
    }
    return subprocess.run([str(word) for word in command], **(defaults | options))


def obey_permissions():
    """For preexec_fn: not even root may then write where a file's mode forbids it."""
    drop_from_bounding_set, override_permissions = 24, 1
    ctypes.CDLL(None).prctl(drop_from_bounding_set, override_permissions, 0, 0, 0)


class TestCase(unittest.TestCase):
    maxDiff = 4000

    def temporary_directory(self, prefix="stackrace é "):
        """Removed after the test. By default its name has a space and an accent."""
        path = Path(tempfile.mkdtemp(prefix=prefix))
        self.addCleanup(shutil.rmtree, path, ignore_errors=True)
        return path

    def stackrace(self, *arguments, code=0, **options):
        """Runs the command line, and checks its exit code."""
        result = execute(STACKRACE, *arguments, **options)
        self.assertEqual(result.returncode, code, f"{arguments}\n{result.stdout}\n{result.stderr}")
        return result

    def stackrace_json(self, command, *arguments, code=0, **options):
        result = self.stackrace(command, "--json", *arguments, code=code, **options)
        return json.loads(result.stdout)

    def assert_refused(self, *arguments, cause, code=2, **options):
        """Expects one line on standard error that matches the pattern `cause`, and no output."""
        result = self.stackrace(*arguments, code=code, **options)
        self.assertRegex(result.stderr, r"\Astackrace: [^\n]+\n\Z")
        self.assertRegex(result.stderr, cause)
        self.assertFalse(result.stdout)


def main():
    """unittest.main, which says why each skip happened, and exits 77 if nothing else ran."""
    result = unittest.main(exit=False).result
    for test, reason in result.skipped:
        print(f"SKIP {test}: {reason}")
    if not result.wasSuccessful():
        sys.exit(1)
    whole = [test for test, _ in result.skipped if not hasattr(test, "test_case")]
    sys.exit(SKIPPED if len(whole) >= result.testsRun else 0)
