"""Each mode of each released profiler, and a maintainer's own build, on a case."""

import json
import os

import support

STEPS = "call a; call b; sample; return; call c"
TASKS = "task 2 coroutine=q; run 1; suspend on=task task=2; run 2; await r"
# Tachyon's mistake, in a stand-in for its module.
FAULTY_MODULE = """
import ctypes
class RemoteUnwinder:
    def __init__(self, pid, **options): pass
    def get_stack_trace(self): ctypes.pythonapi._Py_FatalErrorFunc(b"parse_frame", b"no code")
"""


class Modes(support.TestCase):
    def replay(self, unwinder, series, steps):
        support.need_valgrind()
        folder = self.temporary_directory()
        case = folder / "steps.case"
        case.write_text(f"stackrace case 1; python {series}; {steps}".replace("; ", "\n"))
        environment = os.environ | {"STACKRACE_PYTHONS": support.need_python(series).path}
        command = ("regress", case, "--effort", 0, "--json", "--unwinder", unwinder)
        result = support.execute(support.STACKRACE, *command, "--out", folder, env=environment)
        self.assertIn(result.returncode, (0, 1), result.stderr)
        return json.loads(result.stdout)

    def assert_reads_stacks(self, result):
        self.assertGreater(result["verdicts"]["exact"] + result["verdicts"]["garbled"], 0)
        reasons = {finding["reason"] for finding in result["findings"]}
        self.assertLessEqual(reasons, {"a line that the frame was never on"})

    def test_tachyon(self):
        for mode, steps in ("uncached", STEPS), ("gil", STEPS), ("async-running", TASKS):
            with self.subTest(mode):
                self.assert_reads_stacks(self.replay(f"tachyon-{mode}", "3.15", steps))

    def test_py_spy(self):
        own = f"py-spy-record={support.need_program('py-spy')}"
        for unwinder in "py-spy-locals", own:
            with self.subTest(unwinder):
                self.assert_reads_stacks(self.replay(unwinder, "3.13", STEPS))

    def test_austin_s_binary_format_keeps_names_between_samples(self):
        support.need_program("austin")
        self.assert_reads_stacks(self.replay("austin-mojo", "3.13", STEPS))

    def test_an_own_python_s_fatal_error_is_the_crash(self):
        folder = self.temporary_directory()
        (folder / "_remote_debugging.py").write_text(FAULTY_MODULE)
        python = folder / "python"
        real = support.need_python("3.15").path
        # It drops -I, which would hide the folder.
        python.write_text(
            f'#!/bin/sh\n[ "$1" != -I ] || shift\nPYTHONPATH="{folder}" exec "{real}" "$@"\n'
        )
        python.chmod(0o755)
        (finding,) = self.replay(python, "3.15", STEPS)["findings"]
        self.assertEqual(finding["verdict"], "crash")
        self.assertIn("parse_frame", finding["reason"])


support.main()
