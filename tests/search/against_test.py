"""--against: only what the old build does not do is a finding."""

import shlex
import shutil

from searching import SLOT_CASE, TestCase, identities, ready_case

import support

KNOWN = "frame-slot-reused,non-ascii-name,thread-list-cycle,lasti-arithmetic,task-name-growth"
STACKRACE = support.BUILD / "stackrace"


def against(bugs):
    return ("--against", "core", "--against-bug", bugs)


class Against(TestCase):
    def cases(self, *bugs):
        folder = self.folder / "cases"
        folder.mkdir()
        for bug in bugs:
            shutil.copy(ready_case(bug), folder)
        return folder

    def script(self, body):
        path = self.folder / "old build"
        path.write_text(f"#!/bin/sh\n{body}\n")
        path.chmod(0o755)
        return path

    def test_the_same_code_is_green_and_one_more_bug_is_red(self):
        fuzz = ("fuzz", "--runs", 2500, "--no-confirm", "--no-fixed", *against(KNOWN))
        same = self.search(*fuzz, "--bug", KNOWN)
        self.assertEqual(same["findings"], [])
        shared = {finding["verdict"] for finding in same["unchanged"]}
        self.assertLessEqual({"torn", "garbled", "hang", "crash", "bloat"}, shared)
        self.assertEqual(list(self.out.glob("*")), [])
        more = self.search(*fuzz, "--bug", f"{KNOWN},linetable-cap-too-small", code=1)
        self.assertEqual([finding["verdict"] for finding in more["findings"]], ["lost"])

    def test_a_new_bug_under_an_old_reason_is_red_and_stays_itself(self):
        for old, new in (
            ("thread-list-cycle", "chunk-chain-cycle"),
            ("base-frame-first", "linetable-cap-too-small"),
        ):
            with self.subTest(new):
                options = ("--runs", 2500, "--no-confirm", "--no-fixed", *against(old))
                result = self.search("fuzz", "--bug", f"{old},{new}", *options, code=1)
                case = result["findings"][0]["case"]
                self.stackrace("replay", case, "--bug", new, code=1)
                self.stackrace("replay", case, "--bug", old)

    def test_another_order_of_reads_is_no_finding(self):
        bugs = "frame-slot-reused,chunk-size-double-fetch,chain-cut-by-yield"
        cases = self.cases(*bugs.split(","))
        for alteration in ("probes", "adds"):
            with self.subTest(alteration):
                options = ("--bug", bugs, "--effort", 200, *against(bugs))
                result = self.altered(alteration, "regress", cases, *options)
                self.assertEqual(result["fixed"], [])
                self.assertNotEqual(result["unchanged"], [])

    def test_what_was_fixed_is_reported_with_a_case_that_shows_it(self):
        cases = self.cases("non-ascii-name", "code-address-reuse", "linetable-cap-too-small")
        old = self.script(f'exec {STACKRACE} "$@" --bug non-ascii-name,code-address-reuse')
        options = ("--against", old, "--bug", "non-ascii-name", "--effort", 0)
        for jobs in (1, 2):
            result = self.search("regress", cases, *options, "--jobs", jobs)
            (fixed,) = result["fixed"]
            self.assertEqual(
                (fixed["name"], fixed["verdict"]), ("code-address-reuse.case", "stale")
            )
            self.assertEqual(support.execute(*shlex.split(fixed["replay"])).returncode, 1)
        red = self.search("regress", cases, *options, "--bug", "linetable-cap-too-small", code=1)
        self.assertEqual(
            [found["name"] for found in red["findings"]], ["linetable-cap-too-small.case"]
        )
        text = self.stackrace("regress", cases, *options, "--out", self.out).stdout
        self.assertIn("Findings: 0 new, 1 unchanged, 1 fixed", text)

    def test_the_schedules_of_one_file(self):
        case = self.write_case(SLOT_CASE)
        bug = "frame-slot-reused"
        for command in (
            ("explore", case, "--no-faults"),
            ("fuzz", case, "--runs", 10_000, "--no-confirm"),
        ):
            with self.subTest(command[0]):
                self.assertEqual(self.search(*command, "--bug", bug, *against(bug))["fixed"], [])
                self.search(*command, "--bug", bug, "--against", "core", code=1)
                self.assertNotEqual(self.search(*command, *against(bug))["fixed"], [])

    def test_a_recording(self):
        recording = support.SOURCE / "tests/stability/version2/threads.rec"
        bug = "native-frame-first"
        explore = ("explore", recording, "--no-faults", "--advances", 0, "--bug", bug)
        self.assertNotEqual(self.search(*explore, "--no-fixed", *against(bug))["unchanged"], [])
        red = self.search(*explore, "--against", "core", "--first", code=1)
        self.assertNotEqual(identities(red), [])

    def test_an_old_build_that_cannot_answer_is_an_error(self):
        case = ready_case("non-ascii-name")
        for body, cause in (
            ("echo \"stackrace: unknown command 'serve'\" >&2; exit 2", "too old"),
            ("exit 0", "it said nothing"),
        ):
            with self.subTest(cause):
                options = ("--bug", "non-ascii-name", "--against", self.script(body))
                self.assertIn(cause, self.stackrace("explore", case, *options, code=2).stderr)
        support.need_program("py-spy")
        options = ("--unwinder", "py-spy", "--against", self.script("exit 2"), "--python", "3.13")
        self.assertIn("write NAME=PATH", self.stackrace("regress", case, *options, code=2).stderr)
        missing = self.stackrace("explore", case, "--against", "no-such-build", code=2)
        self.assertIn("is no program", missing.stderr)
        self.stackrace("explore", case, "--against-bug", "non-ascii-name", code=2)


support.main()
