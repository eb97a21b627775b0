"""The two promises: what 0.1 offered keeps working, and what it stored still opens.

version1/ is frozen at commit 0c1289a. Never edit it to make a test pass.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import support

FROZEN = Path(__file__).resolve().parent / "version1"
PROGRAMS = support.BUILD / "tests/stability"
MOCK_RR = support.SOURCE / "tests/rr/mock_rr.sh"
WORKLOAD = support.SOURCE / "scenarios/workloads/calls.py"
BUG = ("--bug", "frame-slot-reused")
JSON_TYPES = {dict: "object", list: "array", str: "string", bool: "boolean", type(None): "null"}

# One task awaits another, which lets any process read it, and then waits for its input to close.
LIVE_PROGRAM = """import asyncio, ctypes
async def wait():
    ctypes.CDLL(None).prctl(0x59616D61, ctypes.c_long(-1), 0, 0, 0)  # PR_SET_PTRACER, for Yama
    print(flush=True)
    open(0).read()
async def main():
    await asyncio.create_task(wait())
asyncio.run(main())"""


def keys_of(value, path=""):
    """The set of PATH:TYPE, such as findings[].steps:number, for all that a JSON value holds."""
    keys = {f"{path}:{JSON_TYPES.get(type(value), 'number')}"} if path else set()
    if isinstance(value, dict):
        for key, member in value.items():
            keys |= keys_of(member, f"{path}.{key}" if path else key)
    if isinstance(value, list):
        for item in value:
            keys |= keys_of(item, f"{path}[]")
    return keys


def options_of(help_text):
    """Each spelling of each option. One that takes a value ends with '='."""
    rows = re.findall(r"^  (?:(-\w), )?(--[\w-]+)( [A-Z/:]{1,20}(?= ))?", help_text, re.MULTILINE)
    return {name + "=" * bool(value) for *names, value in rows for name in names if name}


def read_blocks(name):
    """Each line at the margin of a frozen file, with the words indented below it."""
    text = re.sub(r"(?m)^#.*\n", "", (FROZEN / name).read_text())
    return [(head, body.split()) for head, body in re.findall(r"(?m)^(\S.*)\n((?: .*\n)*)", text)]


class InFrozenFolder(support.TestCase):
    """Works in a copy of version1/."""

    def setUp(self):
        self.folder = shutil.copytree(FROZEN, self.temporary_directory() / "version1")
        self.addCleanup(os.chdir, Path.cwd())
        os.chdir(self.folder)

    def verdicts(self, *arguments, **options):
        counts = self.stackrace_json("replay", *arguments, **options)["verdicts"]
        return {verdict: count for verdict, count in counts.items() if count}


class Interface(InFrozenFolder):
    def start_python(self, python):
        process = subprocess.Popen(
            [python, "-c", LIVE_PROGRAM], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self.enterContext(process)
        process.stdout.readline()
        return process.pid

    def test_commands_and_their_options(self):
        blocks = read_blocks("options.txt")
        self.assertEqual(len(blocks), 12)
        for command, options in blocks:
            with self.subTest(command):
                today = options_of(self.stackrace(command, "--help").stdout)
                self.assertEqual(set(options) - today, set())

    def test_exit_codes_and_json_keys(self):
        python = support.main_pythons()[-1]
        values = {"python": python.path, "pid": self.start_python(python.path)}
        (_, summary), *blocks = read_blocks("runs.txt")
        self.assertGreater(len(blocks), 30)
        for head, keys in blocks:
            code, *words = shlex.split(head)
            with self.subTest(head):
                if words[0] == "fuzz" and not (support.BUILD / "fuzz").is_dir():
                    support.skip("the fuzz targets need a build made with clang")
                if words[0] == "layout" and not python.has_headers():
                    support.skip(f"Python {python.release} has no headers")
                arguments = [word.format(rr=MOCK_RR, workload=WORKLOAD, **values) for word in words]
                output = self.stackrace(*arguments, code=int(code)).stdout
                today = keys_of(json.loads(output)) if keys else set()
                today |= {key.split(":")[0] + ":any" for key in today}
                expected = set(keys + summary * ("SUMMARY" in keys)) - {"SUMMARY"}
                self.assertEqual(expected - today, set())

    def test_each_sanitizer_has_its_programs(self):
        if not (support.BUILD / "fuzz").is_dir():
            support.skip("MSan and the fuzz targets need a build made with clang")
        for sanitizer in "address", "none", "thread", "memory":
            with self.subTest(sanitizer):
                choice = ("--sanitizer", sanitizer)
                found = self.verdicts("cases/slot-reused.case", *BUG, *choice, code=1)
                self.assertEqual(found, {"torn": 1})
                summary = self.stackrace_json("fuzz", "--empty-corpus", "--runs", 120, *choice)
                self.assertEqual(len(summary["targets"]), 6)


class Formats(InFrozenFolder):
    def test_a_fuzzer_input_is_the_same_case(self):
        command = PROGRAMS / "summarise-address", "--text", "every-step.input"
        text = support.execute(*command, check=True).stdout
        self.assertEqual(text, Path("every-step.case").read_text())
        self.stackrace("replay", "every-step.input", "every-step.case")

    def test_a_case_runs_whole_on_a_stored_layout(self):
        lines = Path("every-step.case").read_text().splitlines(keepends=True)
        Path("reachable.case").write_text("".join(lines[:-2]))
        built_in = self.verdicts("reachable.case")
        self.assertEqual(self.verdicts("reachable.case", "--python", "3.14.layout"), built_in)
        self.assertEqual(built_in["exact"], 1 + 3 + 7 + 7)  # the stacks in each sample

    def test_a_saved_finding_is_found_again(self):
        for name, bug, verdict in (
            ("slot-reused", "frame-slot-reused", "torn"),
            ("on-a-recording", "frame-slot-reused", "torn"),
            ("chunk-grown", "chunk-size-double-fetch", "crash"),
        ):
            with self.subTest(name):
                self.assertIn(verdict, self.verdicts(f"cases/{name}.case", "--bug", bug, code=1))
                self.stackrace("replay", f"cases/{name}.case")

    def test_a_recording_has_its_stacks(self):
        self.assertEqual(self.verdicts("threads.rec"), {"exact": 1})
        self.assertEqual(self.verdicts("tasks.rec"), {"exact": 6})

    def test_a_baseline_knows_its_findings(self):
        gate = ("regress", "cases", "--effort", 0, "--baseline", "baseline.json")
        same, mended = self.stackrace_json(*gate, *BUG), self.stackrace_json(*gate)
        self.assertEqual(same["baseline"]["compared"], 3)
        self.assertEqual([finding["status"] for finding in same["findings"]], ["unchanged"] * 2)
        self.assertEqual(len(mended["fixed"]), 2)

    def test_an_accepted_file_covers_its_finding_alone(self):
        gate = ("regress", "cases", "--effort", 0, "--accept", "accepted.txt", *BUG)
        summary = self.stackrace_json(*gate, code=1)
        self.assertEqual([entry["why"] for entry in summary["accepted"]], ["see #12"])
        self.assertEqual([each["name"] for each in summary["findings"]], ["on-a-recording.case"])

    def test_a_profiler_file_with_every_setting_is_read(self):
        unwinder = ("--unwinder", "./every-setting.profiler")
        self.assert_refused("replay", "tasks.rec", *unwinder, code=3, cause="with 'make install'")

    def test_a_profiler_file_runs_its_command(self):
        Path("stackrace-none").symlink_to(support.BUILD / "stackrace-none")
        self.stackrace("record", "-o", "calls.rec", "--", support.main_pythons()[-1].path, WORKLOAD)
        self.assertEqual(self.verdicts("calls.rec", "--unwinder", "./dump.profiler"), {"exact": 1})


class Adapter(InFrozenFolder):
    def each_build(self):
        return [{"executable": PROGRAMS / name} for name in ("recompiled", "prebuilt")]

    def test_it_reports_every_kind_of_stack(self):
        for build in self.each_build():
            with self.subTest(build):
                story = self.stackrace("replay", "cases/slot-reused.case", **build).stdout
                self.assertIn("unwinder version1", story)
                self.assertEqual(self.verdicts("tasks.rec", **build), {"exact": 6})

    def test_it_is_held_to_its_builds_and_its_promise(self):
        for build in self.each_build():
            with self.subTest(build):
                torn = ("cases/slot-reused.case", *BUG)
                self.assertIn("torn", self.verdicts(*torn, **build))
                self.assertIn("torn", self.verdicts(*torn, "--strict", code=1, **build))
                self.assert_refused("replay", "threads.rec", cause="3.12 3.14", **build)

    def test_it_is_fuzzed(self):
        if not (support.BUILD / "fuzz").is_dir():
            support.skip("the fuzz targets need a build made with clang")
        for build in self.each_build():
            with self.subTest(build):
                summary = self.stackrace_json("fuzz", "tasks", "--runs", 300, **build)
                self.assertGreater(summary["verdicts"]["exact"], 300)

    def run_with_headers(self, folder, source):
        Path("declared.c").write_text(source)
        command = (os.environ.get("CC", "cc"), "-I", folder / "include", "declared.c")
        result = support.execute(*command)
        self.assertEqual(result.returncode, 0, result.stderr)
        return support.execute("./a.out", check=True).stdout.splitlines()

    def test_every_function_and_constant_is_declared_as_it_was(self):
        """C refuses a second declaration that differs from the first."""
        headers = sorted(FROZEN.glob("include/stackrace/*.h"))
        text = re.sub(r"(?s)/\*.*?\*/", "", "".join(path.read_text() for path in headers))
        functions = re.findall(r"(?m)^(\w[^;{}(\n]*?(sr_\w+)\([^;]*\);)", text)
        may_grow = {"SR_VERDICT_COUNT", "SR_ADAPTER_ABI"}
        constants = set(re.findall(r"\bSR_\w+\b(?!\()", text)) - may_grow
        self.assertEqual((len(functions), len(constants)), (25, 36))
        source = "\n".join(
            [
                *(f"#include <stackrace/{path.name}>" for path in headers),
                "#include <stdio.h>",
                *(f'_Static_assert(sizeof &{name}, "declared");' for _, name in functions),
                *(prototype for prototype, _ in functions),
                "int main(void) {",
                *(f'printf("{name} %ld\\n", (long){name});' for name in sorted(constants)),
                "}",
            ]
        )
        today, then = (self.run_with_headers(tree, source) for tree in (support.SOURCE, FROZEN))
        self.assertEqual(today, then)


if __name__ == "__main__":
    support.main()
