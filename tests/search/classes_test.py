"""A finding says what it needs, and by default a search reports no answer that needs a fault."""

import shutil

import searching

import support

SMALL_CHUNK = "code a extra-bytes=8200\ncode b extra-bytes=20000\ncall a\ncall b\ncall c\n"
FREED_CODE = "code b padding=100\ncall a\ncall b\nsample\nreturn\nfree b\n"


def classes(result):
    assert all(f["reachable"] == (f["class"] == "reachable") for f in result["findings"])
    return {finding["class"] for finding in result["findings"]}


class Classes(searching.TestCase):
    def test_a_stored_fault_is_judged_and_called_injected(self):
        steps = SMALL_CHUNK + "sample\nreturn\ncall d\nsample\ncut read=2 of=chunk bytes=4096\n"
        case = self.write_case(steps, python="3.12")
        bug = "--bug", "chunk-short-read"
        result = self.search("replay", case, *bug, code=1)
        self.assertEqual(classes(result), {"injected"})
        self.assertIn("Injected: ", result["findings"][0]["story"])
        self.assertNotIn("Reachable", result["findings"][0]["story"])
        gate = self.search("regress", case, *bug, "--effort", 0, code=1)
        self.assertEqual(classes(gate), {"injected"})
        self.assertRegex(self.stackrace("regress", case, *bug, code=1).stdout, r"\n +injected\n")
        (shrunk,) = self.search("shrink", case, *bug, code=1)["findings"]
        self.assertIn("# Injected: ", (self.folder / shrunk["case"]).read_text())

    def test_knowing_an_injected_finding_hides_no_reachable_one(self):
        case = self.write_case("call a\nsample\nfail of=chunk\n")
        baseline, accepted = self.folder / "baseline.json", self.folder / "accepted"
        gate = "regress", case, "--sanitizer", "none"
        self.altered("trusts", *gate, "--save-baseline", baseline, code=1)
        self.altered("trusts", *gate, "--baseline", baseline)
        result = self.altered("outlives and trusts", *gate, "--baseline", baseline, code=1)
        self.assertEqual(classes(result), {"reachable"})
        self.assertEqual(result["findings"][0]["status"], "new")

        bug = "--bug", "chunk-size-unbounded"
        case = searching.ready_case(bug[1])
        text = self.stackrace("regress", case, *bug, "--effort", 0, code=1).stdout
        entry = text.partition("To accept it: ")[2].partition("\n")[0]
        self.assertIn(" with=poke|smash: ", entry)
        accepted.write_text(f"stackrace accepted 1\n{entry}\n")
        self.search("regress", case, *bug, "--effort", 0, "--accept", accepted)

    def test_a_poke_is_called_corrupt(self):
        bug = "chunk-size-unbounded"
        result = self.search("replay", searching.ready_case(bug), "--bug", bug, code=1)
        self.assertEqual(classes(result), {"corrupt"})

    def test_the_bugs_of_short_reads_have_reachable_cases(self):
        for bug in "chunk-short-read", "chunk-frame-straddles-end":
            result = self.search("replay", searching.ready_case(bug), "--bug", bug, code=1)
            self.assertEqual(classes(result), {"reachable"}, bug)

    def test_a_search_judges_answers_after_a_fault_only_if_asked(self):
        case = self.write_case("call a\ncall b\n")
        end = self.stackrace_json("instants", case)["stores"]
        for command in ("explore", case), ("fuzz", case, "--runs", 1500):
            self.altered("trusts", *command, "--from", end)
            asked = self.altered("trusts", *command, "--from", end, "--judge-faults", code=1)
            self.assertEqual(classes(asked), {"injected"})

    def test_the_faults_in_a_fuzzer_s_corpus_are_judged_only_if_asked(self):
        options = "--effort", 0, "--sanitizer", "none"
        corpus = support.SOURCE / "corpus/code"
        self.altered("trusts", "regress", corpus, *options)
        asked = self.altered("trusts", "regress", corpus, *options, "--judge-faults", code=1)
        self.assertEqual(classes(asked), {"injected"})
        kept = shutil.copy(asked["findings"][0]["case"], self.folder / "crash-1")
        self.altered("trusts", "regress", kept, *options, code=1)

    def test_a_bounded_search_spends_little_on_faults(self):
        case = self.write_case("call a times=40\nreturn times=40\n")
        stages = self.search("explore", case, "--seconds", 2, "--advances", 2)["stages"]
        counts = {(stage["form"], stage["advances"]): stage for stage in stages}
        self.assertFalse(counts["faults", 0]["finished"])
        self.assertGreater(counts["advances", 1]["schedules"], 0)

    def test_a_read_under_way_keeps_its_pages(self):
        steps = SMALL_CHUNK + "sample\nreturn times=2\nadvance read=1 of=chunk byte=104\n"
        case = self.write_case(steps, python="3.12")
        self.assertNotIn("STOPS", self.stackrace("replay", case).stdout)
        result = support.execute(support.STACKRACE, "replay", case, "--bug", "chunk-short-read")
        self.assertIn("chunk 2", result.stdout)
        self.assertNotIn("STOPS after 8 of", result.stdout)

    def test_the_process_can_end_in_mid_sample(self):
        case = self.write_case("call a\nsample\nkill of=chunk\nsample\n")
        story = self.stackrace("replay", case).stdout
        self.assertIn("no finding in 1 sample", story)
        self.assertIn("the process has ended", story)
        self.assertEqual(classes(self.altered("outlives", "replay", case, code=1)), {"reachable"})

    def test_an_arena_can_go_between_two_reads(self):
        advance = "advance of=string\n"
        kept = self.stackrace("replay", self.write_case(FREED_CODE + advance)).stdout
        self.assertNotIn("unmapped", kept)
        steps = FREED_CODE + "trim\n" + advance
        self.assertIn("FAILS, unmapped", self.stackrace("replay", self.write_case(steps)).stdout)
        self.assert_refused("replay", self.write_case("call a\ntrim\n"), cause="no arena")


support.main()
