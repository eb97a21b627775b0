"""Cases on real CPython: `confirm`, and each command with an unwinder that is another program."""

import os
from pathlib import Path

import searching

import support

ACCENT = "code a text=latin1\ncall a\n"
ACCENT_BUG = "--bug", "non-ascii-name"


class RealCases(searching.TestCase):
    def setUp(self):
        super().setUp()
        support.need_valgrind()
        self.python = support.main_pythons()[0]
        self.only_python = os.environ | {"STACKRACE_PYTHONS": self.python.path, "PATH": ""}
        self.no_python = os.environ | {"STACKRACE_PYTHONS": "", "PATH": ""}

    def case(self, steps, name="input.case"):
        return self.write_case(steps, name, self.python.series)

    def real(self, command, *arguments, code=0):
        return self.search(command, *arguments, code=code, env=self.only_python, confirm=True)

    def profiler(self, *options):
        """The core, as a program that reads a pid."""
        path = self.folder / "core.profiler"
        dump = (
            f'"{support.STACKRACE}-none" dump --json --native --sanitizer none {" ".join(options)}'
        )
        builds = f"{self.python.series} {support.MAIN_BUILDS[-1]}"
        path.write_text(f"stackrace profiler 1\ncommand {dump} {{pid}}\nbuilds {builds}\n")
        return "--unwinder", path

    def test_a_story_numbers_threads_as_the_case_does(self):
        case = self.folder / "threads.case"
        steps = "call a\nthread 2\ncode b text=latin1\ncall b\n"
        case.write_text(f"stackrace case 1\nreal python {self.python.series}\n{steps}")
        (finding,) = self.real("replay", case, *ACCENT_BUG, code=1)["findings"]
        self.assertRegex(finding["story"], r"(?s)thread 1 calls a.*thread 2 starts.*of thread 2 \(")

    def test_confirm_finds_a_bug_only_while_it_is_on(self):
        case, script = self.case(ACCENT), self.folder / "program.py"
        result = self.real("confirm", case, *ACCENT_BUG, "--script", script, code=1)
        (finding,) = result["findings"]
        self.assertEqual((finding["confirmed"], finding["script"]), (True, str(script)))
        compile(script.read_bytes(), script, "exec")
        (again,) = self.real("replay", result["real_case"], *ACCENT_BUG, code=1)["findings"]
        self.assertEqual(again["reason"], finding["reason"])
        self.assertIn("recorded from a real interpreter", again["story"])
        clean = self.real("confirm", case)
        self.assertEqual((clean["confirmed"], clean["findings"]), (False, []))
        self.assertGreater(clean["verdicts"]["exact"], 0)

    def test_confirm_moves_a_race_to_the_real_reads(self):
        steps = "call a\ncall b\nsample\nreturn\ncall c\nadvance read=2 of=chunk\n"
        result = self.real("confirm", self.case(steps), "--sanitizer=none")
        self.assertGreater(result["executions"], 10)

    def test_the_recorded_truth_has_both_digits_of_a_task_s_number(self):
        only = os.environ | {"STACKRACE_PYTHONS": support.need_python("3.13").path, "PATH": ""}
        case = self.write_case("task 1 name=huge\n", "input.case", "3.13")
        result = self.search("confirm", case, "--sanitizer=none", env=only)
        self.assertGreater(result["verdicts"]["exact"], 0)

    def test_real_cpython_decides_for_a_linked_unwinder(self):
        case = self.case("call a\n")
        (finding,) = self.altered("fails on the model", "confirm", case)["findings"]
        self.assertIs(finding["confirmed"], False)
        self.assertIn("NOT confirmed", finding["confirmation"])
        (finding,) = self.altered("fails on CPython", "confirm", case, code=1)["findings"]
        self.assertIs(finding["confirmed"], True)

    def test_confirm_says_nothing_of_work_that_it_did_not_do(self):
        case = self.case(ACCENT)
        self.assert_refused("confirm", case, cause="STACKRACE_PYTHONS", code=3, env=self.no_python)
        self.assert_refused("confirm", case, "--script", case, cause="would overwrite")
        recording = support.SOURCE / "tests/stability/version2/threads.rec"
        self.assert_refused("confirm", recording, cause="no program steps")

    def test_fuzz_confirms_what_it_finds(self):
        search = "fuzz", "code", "--runs", 20000, "--python", self.python.series, *ACCENT_BUG
        (finding,) = self.real(*search, code=1)["findings"]
        self.assertIs(finding["confirmed"], True)
        self.assertTrue(Path(finding["script"]).exists())
        self.assertEqual(Path(finding["script"]), Path(finding["case"]).with_suffix(".py"))
        for options in {"confirm": True, "env": self.no_python}, {"confirm": False}:
            (finding,) = self.search(*search, code=1, **options)["findings"]
            self.assertEqual((finding["confirmed"], finding["script"]), (None, None))

    def test_a_profiler_gets_a_small_case_that_stands_alone(self):
        faulty = self.profiler(*ACCENT_BUG)
        case = self.case(f"call b\nsample\n{ACCENT}")
        (finding,) = self.real("shrink", case, *faulty, code=1)["findings"]
        self.assertEqual((finding["verdict"], finding["steps"]), ("garbled", 2))
        self.assertCountEqual([path.suffix for path in self.out.iterdir()], [".case", ".py"])
        self.assertIn("dump --json", Path(finding["script"]).read_text())
        self.real("replay", finding["case"], *faulty, code=1)
        self.real("replay", finding["case"], *self.profiler())

    def test_regress_runs_a_profiler_on_the_builds_at_hand(self):
        self.case("call a\nsample\npoke frame.previous add=8\n", "cases/corrupt.case")
        self.case("call a\nsample stores=3\ncall b via=c\n", "cases/reachable.case")
        other = support.MAIN_BUILDS[-1]
        self.write_case("call a\n", "cases/other.case", other)
        result = self.real("regress", self.folder / "cases", *self.profiler(), "--effort", 200)
        self.assertEqual(len(result["skipped"]), other != self.python.series)
        self.assertGreater(result["verdicts"]["exact"], 1)

    def test_fuzz_makes_programs_for_a_profiler(self):
        search = "fuzz", "race", "--empty-corpus", "--runs", 40, *self.profiler()
        result = self.real(*search)
        self.assertGreater(result["programs"], 1)
        self.assertGreater(result["verdicts"]["exact"], result["executions"])
        self.assert_refused(*search, cause="needs a real Python", code=3, env=self.no_python)


support.main()
