"""The programs that `confirm` writes, run by themselves."""

import os
import re
import subprocess

import support

EVERYTHING = """
code b text=ucs2 first-line=7
call a; call b via=constructor; call c via=c; raise; miscall d
resume w via=loop; resume x via=delegate; yield; throw w method=e; return; close w
free c; call c via=generic; return finalizer=f; return
thread 2; task 1; run 1; task 2 parent=group; await s; suspend; run 2; await q
"""


class Scripts(support.TestCase):
    def setUp(self):
        self.python = support.main_pythons()[-1]
        self.folder = self.temporary_directory()

    def write_script(self, steps, code=3):
        """With no Python at hand, it writes the program and goes no further."""
        case, script = self.folder / "steps.case", self.folder / "program.py"
        lines = f"stackrace case 1\npython {self.python.series}\n{steps}"
        case.write_text(lines.replace("; ", "\n"))
        nothing = os.environ | {"STACKRACE_PYTHONS": "", "PATH": ""}
        result = self.stackrace("confirm", case, "--script", script, code=code, env=nothing)
        return script if code == 3 else result.stderr

    def stacks_of(self, steps):
        result = support.execute(self.python.path, "-I", self.write_script(steps), 0)
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        return " ".join(re.findall(r", in (\S+)", result.stdout))

    def test_it_prints_the_true_stacks(self):
        stacks = self.stacks_of(EVERYTHING)
        self.assertRegex(stacks, r"\ba bλ\b")
        self.assertIn("run_forever in_loop _run p q", stacks)

    def test_it_shows_each_still_sample_and_repeats_a_race(self):
        self.assertEqual(self.stacks_of("call a; sample; return; code a; call a"), "a a_2")
        self.assertEqual(self.stacks_of("call a; sample; call b; advance; call c"), "a b c")

    def test_it_runs_a_subinterpreter(self):
        steps = "thread 2 interpreter=1; call a; thread 1; end-interpreter 1; call b"
        self.assertEqual(self.stacks_of(steps), "b")

    def test_it_stays_where_the_steps_end(self):
        script = self.write_script("call a; call b via=c; thread 2")
        self.assertIn("stackrace dump {pid}", script.read_text())
        with subprocess.Popen([self.python.path, script], stdout=subprocess.PIPE) as program:
            pid = program.stdout.readline().split()[1].decode()
            threads = self.stackrace_json("dump", "--native", pid)["threads"]
            program.kill()
        names = [[frame["name"] for frame in thread["frames"]] for thread in threads]
        self.assertIn(["b", "<native>", "a"], names)
        self.assertIn([], names)

    def test_a_step_that_no_program_can_do_is_named(self):
        steps = "task 2; run 1; suspend on=task task=2; run 1"
        self.assertRegex(self.write_script(steps, code=2), r"steps.case:6: .* before those that it")


support.main()
