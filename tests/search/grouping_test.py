"""One finding for each cause, and the accepted entries that are made from causes."""

import shutil

from searching import TestCase, ready_case

import support

SAME_REASON = "thread-list-cycle,chunk-chain-cycle"
WRONG = ("torn", "stale", "phantom", "erased", "garbled", "lost")


class Grouping(TestCase):
    def fuzz(self, bugs, *options, code=1):
        options += ("--runs", 9000, "--keep-going", "--no-confirm", "--sanitizer", "none")
        return self.search("fuzz", "--bug", bugs, *options, code=code)

    def test_one_bug_under_several_verdicts_is_one_finding_with_a_true_count(self):
        result = self.fuzz("frame-slot-reused")
        (finding,) = result["findings"]
        self.assertGreaterEqual(len({other["verdict"] for other in finding["symptoms"]}), 2)
        self.assertGreater(finding["hits"], sum(other["hits"] for other in finding["symptoms"]))
        self.assertGreater(finding["hits"], 10)
        self.assertLessEqual(finding["hits"], sum(result["verdicts"][name] for name in WRONG))
        for other in finding["symptoms"]:
            self.stackrace("replay", other["case"], "--bug", "frame-slot-reused", code=1)

    def test_two_bugs_under_one_reason_are_two_and_the_worst_comes_first(self):
        findings = self.fuzz(f"{SAME_REASON},linetable-cap-too-small", "--seed", 2)["findings"]
        self.assertEqual([found["verdict"] for found in findings], ["lost", "hang", "hang"])
        self.assertEqual(findings[1]["reason"], findings[2]["reason"])

    def test_saved_entries_cover_their_bug_and_no_other_with_that_reason(self):
        accepted = self.folder / "accepted.txt"
        self.fuzz("thread-list-cycle", "--save-accepted", accepted)
        self.assertRegex(accepted.read_text(), r"\nhang in=\w+ field=thread.next steps=\S*poke")
        self.fuzz("thread-list-cycle", "--accept", accepted, "--seed", 2, code=0)
        (finding,) = self.fuzz(SAME_REASON, "--accept", accepted)["findings"]
        self.stackrace("replay", finding["case"], "--bug", "chunk-chain-cycle", code=1)

    def test_one_step_makes_a_corpus_green_and_keeps_what_the_file_held(self):
        bugs = ("frame-slot-reused", "non-ascii-name", "set-mask-overflow")
        cases, accepted = self.folder / "cases", self.folder / "accepted.txt"
        cases.mkdir()
        for bug in (*bugs, "linetable-cap-too-small"):
            shutil.copy(ready_case(bug), cases)
        regress = ("regress", cases, "--effort", 100, "--bug", ",".join(bugs))
        entry = "lost python=3.11 with=greenlet: a stack at rest is missing # ours"
        earlier = f"stackrace accepted 1\r\n{entry}"
        accepted.write_bytes(earlier.encode())
        self.search(*regress, "--save-accepted", accepted, code=1)
        saved = accepted.read_bytes()
        self.assertTrue(saved.startswith(earlier.encode()))
        self.search(*regress, "--accept", accepted, "--save-accepted", accepted)
        self.assertEqual(accepted.read_bytes(), saved)
        self.search(*regress, "--accept", accepted, "--bug", "linetable-cap-too-small", code=1)

    def test_a_bad_file_is_refused_before_the_search(self):
        case = self.write_case("call a\n")
        before = case.read_text()
        self.stackrace("explore", case, "--save-accepted", case, code=2)
        self.assertEqual(case.read_text(), before)
        accepted = self.folder / "accepted.txt"
        accepted.write_text("stackrace accepted 1\ntorn in=A::b steps=call+code.text=big5: x # y\n")
        error = self.stackrace("explore", case, "--accept", accepted, code=2).stderr
        self.assertRegex(error, r"accepted.txt:2: .*'code.text=big5'")


support.main()
