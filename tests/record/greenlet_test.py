"""Greenlet and gevent programs: the truth is the interpreter's, and the core agrees with it.

CI runs a part. Run this file by hand for every program on every build that has its packages.
"""

from pathlib import Path

import greenlet_programs
import tracebacks

import support

HERE = Path(__file__).resolve().parent
WORKLOADS = support.SOURCE / "scenarios/workloads"
RACE = support.BUILD / "tests/record/record_race"
# A switch takes about 50 stores, and more for a long C stack. busy_c makes over 800.
LONGEST_SWITCH = 400
IN_CI = {
    "3.11": ("no_bytecode", "only_generators"),
    "3.12": ("finish", "run_is_c", "gevent_sleep"),
    "3.13": ("several_chunks", "run_is_throw"),
    "3.14": ("no_bytecode", "left_in_a_table"),
    "3.14t": ("across_parents",),
}


def need_package(python, package):
    return python if python.has_module(package) else support.skip(f"{python.path} lacks {package}")


class Greenlets(support.TestCase):
    def record(self, python, *program):
        path = self.temporary_directory() / "greenlets.rec"
        options = ("--instructions", 5000000, "--timeout", support.PATIENCE_SECONDS)
        command = ("--", python.path, "-B", *program)
        result = self.stackrace_json("record", "-o", path, *options, *command)
        self.assertEqual(result["ending"], "signal")
        return path

    def check(self, python, *program):
        """Returns its true stacks, without native markers."""
        path = self.record(python, *program)
        counts = tracebacks.compare(python, path)
        self.assertLess(counts["longest_apart"], LONGEST_SWITCH)
        self.assertGreater(counts["at_rest"], counts["in_operation"] / 2)
        result = support.execute(RACE, path, 100)
        self.assertEqual(result.returncode, 0, result.stdout[-2000:] + result.stderr)
        lines = result.stdout.replace(";<native>", "").splitlines()
        return {line.removeprefix("stack ") for line in lines if line.startswith("stack ")}

    def check_program(self, python, name):
        with self.subTest(python=python.release, program=name):
            need_package(python, greenlet_programs.package_of(name))
            stacks = self.check(python, greenlet_programs.__file__, name)
            self.assertLessEqual(greenlet_programs.PROGRAMS[name], stacks)


class SomeGreenlets(Greenlets):
    def test_some_programs(self):
        for series, names in IN_CI.items():
            for name in names:
                self.check_program(support.need_python(series), name)

    def test_the_workloads(self):
        python = need_package(support.need_python("3.14"), "gevent")
        self.assertIn("run;key", self.check(python, WORKLOADS / "greenlets.py"))
        self.assertIn("nap;sleep", self.check(python, WORKLOADS / "gevent_hub.py"))

    def test_a_stale_saved_link_makes_the_core_decline(self):
        """A listed limit. If this starts to pass cleanly, take it out of docs/internals/core.md."""
        python = need_package(support.need_python("3.14"), "greenlet")
        path = self.record(python, greenlet_programs.__file__, "frame_object_reused")
        options = ("--advances", 0, "--by-use", "--no-faults", "--out", path.parent)
        findings = self.stackrace_json("explore", path, *options, code=1)["findings"]
        self.assertEqual([finding["verdict"] for finding in findings], ["lost"])

    def test_an_old_recording_has_its_truth_corrected(self):
        """The frozen file has the thread stay in a, on the greenlet that it left for b's."""
        options = ("--advances", 0, "--no-faults", "--out", self.temporary_directory())
        result = self.stackrace_json("explore", HERE / "version1-greenlets.rec", *options)
        self.assertGreater(result["verdicts"]["exact"], 0)


class AllGreenlets(Greenlets):
    def test_every_program_on_every_build(self):
        for python in support.main_pythons():
            for name in greenlet_programs.PROGRAMS:
                if python.has_module(greenlet_programs.package_of(name)):
                    self.check_program(python, name)


if __name__ == "__main__":
    support.main()
