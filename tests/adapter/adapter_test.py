"""A wrong adapter is told so plainly, and a wrong unwinder is not mistaken for one."""

import os

import support

PROGRAM = support.BUILD / "tests/adapter/faulty_adapter"


class AdapterCheck(support.TestCase):
    def replay(self, fault, *options, **variables):
        case = self.temporary_directory() / "plain.case"
        case.write_text("stackrace case 1\npython 3.13\ncall a\ncall b\n")
        environment = os.environ | {"FAULT": fault} | variables
        return support.execute(PROGRAM, "replay", case, *options, env=environment)

    def test_a_right_adapter_passes(self):
        result = self.replay("none")
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        self.assertIn("unwinder faulty", result.stdout)

    def test_each_fault_is_named(self):
        for fault, cause in {
            "no-reads": "reads nothing",
            "inverted-read": "reports no thread",
            "local-read": r"dies on a still target .*read_target",
            "wrong-id": "thread id that the target does not have",
            "no-frames": "no frames on a still target",
            "root-first": "root first",
            "unsteady": "differ from run to run",
            "left-over": "left over between cases",
        }.items():
            with self.subTest(fault):
                result = self.replay(fault)
                self.assertEqual((result.returncode, result.stdout), (2, ""))
                self.assertRegex(result.stderr, r"\Astackrace: the adapter 'faulty' is wrong.*\n\Z")
                self.assertRegex(result.stderr, cause)

    def test_a_missing_build_names_the_user_s_cure(self):
        result = self.replay("none", "--sanitizer", "thread")
        self.assertEqual(result.returncode, 3)
        self.assertIn("give SANITIZERS thread to stackrace_add_unwinder", result.stderr)

    def test_a_wrong_answer_is_a_finding(self):
        result = self.replay("wrong-line")
        self.assertEqual(result.returncode, 1, result.stderr)
        self.assertIn("garbled", result.stdout)

    def test_the_check_can_be_skipped_to_see_the_story(self):
        result = self.replay("no-frames", STACKRACE_SKIP_CHECK="1")
        self.assertEqual(result.returncode, 1, result.stderr)
        self.assertIn("(no frames)", result.stdout)

    def test_a_case_for_another_build_runs_on_the_adapter_s(self):
        self.assertIn("Python 3.12", self.replay("none").stdout)

    def test_other_unwinders_of_the_program_still_run(self):
        self.assertEqual(self.replay("no-frames", "--unwinder", "core").returncode, 0)


class KnownFindings(support.TestCase):
    def test_an_entry_with_a_trigger_does_not_hide_a_finding_without_it(self):
        folder = self.temporary_directory()
        reuse = "stackrace case 1\npython 3.13\ncall a{}\nsample\nreturn\ncode a\ncall a\n"
        (folder / "known.case").write_text(reuse.format(" via=c"))
        (folder / "accepted.txt").write_text(
            "stackrace accepted 1\n"
            "stale with=throw|via=*: a name or a file from code that had been freed # known\n"
        )
        regress = ("regress", folder, "--bug", "code-address-reuse", "--effort", "0")
        self.stackrace(*regress, "--out", self.temporary_directory())
        (folder / "new.case").write_text(reuse.format(""))
        summary = self.stackrace_json(*regress, "--out", self.temporary_directory(), code=1)
        self.assertEqual([found["case"] for found in summary["findings"]], [f"{folder}/new.case"])

    def test_a_scenario_passes_over_an_accepted_finding(self):
        folder = self.temporary_directory()
        accepted = folder / "accepted.txt"
        accepted.write_text(
            "stackrace accepted 1\nstale: a name or a file from code that had been freed # known\n"
        )
        bug = "code-address-reuse"
        self.stackrace("scenario", bug, "--bug", bug, "--out", folder, code=1)
        self.stackrace("scenario", bug, "--bug", bug, "--out", folder, "--accept", accepted)


if __name__ == "__main__":
    support.main()
