"""From a crash log to a case."""

import json
import os
import re
from pathlib import Path

import searching
from searching import identities, ready_case

import support

LOGS = Path(__file__).parent / "logs"
DOUBLE_FETCH = "chunk-size-double-fetch"
STRADDLE = "chunk-frame-straddles-end"
# The searches are bounded by counted runs. This only keeps a slow machine from cutting them short.
PATIENT = ("--seconds", "250")


class Reproduce(searching.TestCase):
    def write_log(self, program, *arguments, alteration=""):
        """Keeps the sanitizer's own report of a crash, as a CI service would show it."""
        settings = {"ALTERATION": alteration, "ASAN_OPTIONS": f"log_path='{self.folder}/asan'"}
        result = support.execute(program, "replay", "--json", *arguments, env=os.environ | settings)
        (report,) = self.folder.glob("asan.*")  # a story's experiments leave none
        lines = report.read_text().splitlines()
        log = self.folder / "ci log.txt"
        log.write_text("".join(f"2031-03-04T05:06:07Z \x1b[31m{line}\x1b[0m\r\n" for line in lines))
        return log, identities(json.loads(result.stdout))[0]

    def log_bug(self, bug):
        return self.write_log(support.STACKRACE, ready_case(bug), "--bug", bug)

    def check_case(self, result, crash, bug):
        """It crashes as the log does with that bug alone, and is clean without."""
        self.assertEqual(identities(result), [crash])
        self.assertEqual(result["match"], "lines")
        case = result["findings"][0]["case"]
        again = self.search("replay", case, "--bug", bug, code=1)
        self.assertEqual(identities(again), [crash])
        self.search("replay", case)

    def test_tells_the_crash_from_another_in_the_same_frames(self):
        log, crash = self.log_bug(DOUBLE_FETCH)
        bugs = ("--bug", f"{DOUBLE_FETCH},{STRADDLE}")
        result = self.search("reproduce", log, *bugs, *PATIENT, code=1)
        self.check_case(result, crash, DOUBLE_FETCH)
        self.assertIn(DOUBLE_FETCH, [bug["name"] for bug in result["known_bugs"]])

    def test_needs_no_stored_case(self):
        """This bug reads just past its buffer. The double fetch reads far past, where the kind of
        crash depends on what else is in the heap."""
        log, crash = self.log_bug(STRADDLE)
        bugs = ("--bug", f"{STRADDLE},linetable-varint-overrun")
        bound = ("--empty-corpus", "--executions=50000", *PATIENT)
        first, second = (self.search("reproduce", log, *bugs, *bound, code=1) for _ in range(2))
        self.check_case(first, crash, STRADDLE)
        self.assertEqual(second["executions"], first["executions"])

    def test_finds_a_fault_that_it_has_never_seen(self):
        case = self.write_case("code b text=ucs4\ncall a times=3\ncall a via=c\ncall b\n")
        log, crash = self.write_log(
            support.BUILD / "tests/search/altered", case, alteration="labels"
        )
        bound = ("--empty-corpus", "--executions=200000", *PATIENT)
        result = self.altered("labels", "reproduce", log, *bound, code=1)
        self.assertEqual(identities(result), [crash])
        self.assertIn("copy_leaf_name", crash[1])
        self.assertEqual(result["known_bugs"], [])

    def test_passes_over_other_crashes_and_says_when_it_finds_none(self):
        arguments = (
            LOGS / "gdb-handler.log",
            "--bug",
            "lasti-arithmetic",
            "--executions=60",
            *PATIENT,
        )
        text = self.stackrace("reproduce", *arguments, "--out", self.out).stdout
        self.assertIn("Passed over: signed integer overflow", text)
        self.assertIn("No case found", text)
        self.assertFalse(self.out.exists())

    def test_lists_the_bugs_reported_with_a_signature(self):
        result = self.search("reproduce", "-", input=(LOGS / "crash-tracker.log").read_text())
        self.assertEqual(result["frames"][:2], ["Frame::read", "unwind_frame"])
        self.assertEqual(
            [bug["name"] for bug in result["known_bugs"]],
            [DOUBLE_FETCH, STRADDLE, "chunk-stale-previous"],
        )
        for bug in result["known_bugs"]:
            self.assertEqual(support.execute("sh", "-c", bug["replay"]).returncode, 1)

    def test_each_signature_is_of_a_bug_with_a_case(self):
        table = (support.SOURCE / "src/bugs/signatures.def").read_text()
        names = set(re.findall(r'^SR_SIGNATURE\("([^"]+)"', table, re.MULTILINE))
        self.assertLessEqual(names, {bug["name"] for bug in self.bugs_with_cases()})

    def test_refuses_a_log_that_it_cannot_use(self):
        log = self.folder / "log"
        log.write_text("It crashed on Tuesday.\n")
        self.assert_refused("reproduce", log, cause="log: no native stack")
        log.write_text("#0 0x55aa (/app/prof+0x1234)\n")
        self.assert_refused("reproduce", log, cause=r"prof\+0x1234, has no name")


if __name__ == "__main__":
    support.main()
