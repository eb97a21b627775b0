"""The forms in which people report a crash or an error."""

import json
import os
import re
import shlex
from pathlib import Path

import searching
from searching import ready_case

import support

LOGS = Path(__file__).parent / "logs"
ALTERED = support.BUILD / "tests/search/altered"
DOUBLE_FETCH = "chunk-size-double-fetch"
BOUNDED = ("--executions=15", "--empty-corpus", "--seconds=250", "--no-confirm")
ISSUE = "### It crashes\n\nSee #12 and src/old.c:3, on 3.13.\n\n```text\n{}```\n\nThanks!\n"
SHORT_TASK = """\
import asyncio, signal
async def child(): pass
async def main():
    for turn in range(30):
        task = asyncio.create_task(child())
        if turn == 29:
            signal.raise_signal(signal.SIGSTOP)
        await task
        del task
    signal.raise_signal(signal.SIGSTOP)
asyncio.run(main())
"""


class Logs(searching.TestCase):
    def reproduce(self, text, *options, code):
        return self.search("reproduce", "-", *options, *BOUNDED, input=text, code=code)

    def test_each_form_of_one_crash_is_reproduced_from_a_pasted_issue(self):
        for name in "rust-full", "gdb-handler", "crashtracker-json", "faulthandler":
            with self.subTest(name):
                text = ISSUE.format((LOGS / f"{name}.log").read_text())
                result = self.reproduce(
                    text, "--bug", DOUBLE_FETCH, "--corpus", ready_case(DOUBLE_FETCH), code=1
                )
                self.assertEqual(result["frames"][:3], ["sr_load", "sr_peek", "sr_take"])
                self.assertTrue(result["findings"][0]["reachable"])

    def test_a_file_and_a_line_are_a_signature(self):
        for name, signature in (
            ("rust-panic", "panic at python_interpreters.rs:257"),
            ("ubsan-line", "shift exponent at lines.c:41"),
        ):
            result = self.search("reproduce", LOGS / f"{name}.log")
            self.assertEqual((result["signature"], result["foreign"]), (signature, True))
        bug = ("--bug", "shim-frame-on-top")
        (crash,) = self.search("replay", ready_case(bug[1]), *bug, code=1)["findings"]
        place = "{file}:{line}".format(**crash["source"])
        for text in (
            f"{place}:9: runtime error: member access within null pointer of type 'x'",
            place,
        ):
            result = self.reproduce(text, *bug, "--corpus", ready_case(bug[1]), code=1)
            self.assertEqual(result["match"], "lines")

    def test_another_unwinder_s_frames_are_refused_at_once(self):
        result = self.search("reproduce", LOGS / "await-chain.log")
        self.assertEqual((result["foreign"], result["executions"]), (True, 0))
        self.assertEqual([bug["name"] for bug in result["known_bugs"]], ["await-chain-recursion"])
        text = self.stackrace("reproduce", LOGS / "await-chain.log").stdout
        self.assertRegex(text, "not in the unwinder 'core'.*\n.*stackrace_add_unwinder")

    def test_a_poke_is_called_a_poke_and_gives_way_to_a_reachable_case(self):
        log = (LOGS / "gdb-handler.log").read_text()
        poked = "call a\npoke thread.current_frame base=chunk add=16380\n"
        cases = self.write_case(poked, name="cases/a.case").parent
        options = ("--bug", "chunk-frame-straddles-end", "--empty-corpus", "--corpus", cases)
        command = ("reproduce", "-", *options, "--executions=1", "--no-confirm", "--out", self.out)
        self.assertIn("only by poking bytes", self.stackrace(*command, input=log, code=1).stdout)
        (cases / "b.case").write_text(ready_case(options[1]).read_text())
        self.assertTrue(self.reproduce(log, *options, code=1)["findings"][0]["reachable"])

    def test_addresses_are_named_if_the_module_is_at_hand(self):
        self.assert_refused(
            "reproduce", LOGS / "kernel.log", cause=r"unwinder.so\+0x1042.*--module"
        )
        module, base = self.folder / "unwinder.so", 0x7F55_0000_0000
        source = self.folder / "unwinder.c"
        source.write_text("int take_frame(int *at) { return *at; }\n")
        gcc = support.need_program("gcc")
        support.execute(gcc, "-g", "-shared", "-fPIC", source, "-o", module, check=True)
        address = int(re.search(r"(\w+) T take_frame", support.execute("nm", module).stdout)[1], 16)
        kernel = "[ 8.1] python3[42]: segfault at 0 ip {:x} sp 7ffd error 4 in unwinder.so[{:x}+{}]"
        fitting = kernel.format(base + address + 4, base + address // 4096 * 4096, 1000)
        for text, options in (
            (fitting, ("--sysroot", self.folder)),
            (f"{base + address + 4:#x}\n{base + 5:#x}\n", ("--module", f"{module}@{base:#x}")),
            (f"#0 0x1 (/srv/unwinder.so+{address + 4:#x})", ("--module", module)),
            (f"/srv/unwinder.so(+{address + 4:#x})[0x7f12]", ("--sysroot", self.folder)),
        ):
            with self.subTest(text):
                self.assertEqual(self.reproduce(text, *options, code=0)["frames"][0], "take_frame")
        self.assert_refused(
            "reproduce", LOGS / "kernel.log", "--module", module, cause="another build"
        )

    def test_a_bad_case_of_the_user_s_is_named(self):
        cases = self.write_case("retrun\n", name="cases/bad.case").parent
        log = LOGS / "gdb-handler.log"
        result = self.stackrace("reproduce", log, "--corpus", cases, *BOUNDED)
        self.assertRegex(result.stderr, "bad.case:3: unknown")


class Errors(searching.TestCase):
    def test_each_error_is_counted_and_can_be_saved_or_reproduced(self):
        support.need_valgrind()
        python = support.need_python("3.15")
        program = self.folder / "short_task.py"
        program.write_text(SHORT_TASK)
        recording = self.record(program, python=python)
        unwinder = ("--unwinder", "tachyon-async")
        explore = (
            "explore",
            recording,
            *unwinder,
            "--no-faults",
            "--no-tears",
            "--in",
            "child",
            "--span",
            100,
            "--caches",
            "cold",
        )
        errors = json.loads(
            support.execute(support.STACKRACE, *explore, "--json", "--out", self.out).stdout
        )["profiler_errors"]
        self.assertEqual(errors, sorted(errors, key=lambda error: -error["count"]))
        self.assertGreater(errors[0]["count"], 1)
        result = self.search(*explore, "--error", errors[0]["message"], code=1)
        (found,) = (found for found in result["findings"] if found["verdict"] == "declined")
        self.assertEqual(support.execute(*shlex.split(found["replay"])).returncode, 1)

        message = errors[0]["message"].replace("N", "0x7f12")
        report = f"Traceback (most recent call last):\n  File 'x.py', line 3\n{message}\n"
        options = (*unwinder, "--corpus", found["case"], *BOUNDED)
        environment = os.environ | {"STACKRACE_PYTHONS": python.path}
        result = self.search("reproduce", "-", *options, input=report, env=environment, code=1)
        self.assertEqual(result["findings"][0]["reason"], found["reason"])
        self.assertEqual(
            support.execute(*shlex.split(result["findings"][0]["replay"])).returncode, 1
        )


support.main()
