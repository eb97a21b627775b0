"""Searches of a fixed timeline: `fuzz FILE`, the kinds of instant, and the cases that they save."""

import shutil
from pathlib import Path

import searching

import support

HERE = Path(__file__).resolve().parent
CALLS = searching.WORKLOADS / "calls.py"
# No two recordings are alike, so a seed does not fix the search. It takes 4,000 runs on average.
AMPLE = 200000
SLOT = "--bug", "frame-slot-reused"
REUSE = "--bug", "code-address-reuse"
# Code changes hands once, among thousands of calls. Neither is on a stack at the start or the end.
RARE_REUSE = "call a\n" + "call b times=20\nreturn times=20\n" * 50
RARE_REUSE += "call c\nreturn\nfree c\ncall d\nreturn\n" + RARE_REUSE


class Fuzzing(searching.TestCase):
    def test_both_engines_find_a_race_in_a_recording(self):
        recording = self.record(CALLS)
        arguments = "fuzz", recording, "--runs", AMPLE, *SLOT
        results = self.search(*arguments, code=1), self.altered("none", *arguments, code=1)
        self.assertEqual([result["engine"] for result in results], ["libfuzzer", "loop"])
        for result in results:
            (finding,) = result["findings"]
            self.assertLessEqual(finding["steps"], 3)
            self.assertRegex(finding["location"]["file"], r"(calls|window)\.py$")
            self.assertGreater(finding["location"]["line"], 0)
            self.search("replay", finding["case"], *SLOT, code=1)
            self.search("replay", finding["case"])
        clean = self.search("fuzz", recording, "--runs", 3000)
        self.assertEqual(clean["kinds_covered"], clean["kinds"])

    def test_a_case_keeps_its_program(self):
        case = self.write_case("call a\ncall b\nreturn times=2\ncall c\ncall d\n")
        (finding,) = self.search("fuzz", case, "--runs", 20000, *SLOT, code=1)["findings"]
        self.search("replay", finding["case"], *SLOT, code=1)
        self.search("fuzz", case, "--runs", 2000, "--bug", "non-ascii-name")

    def test_the_loop_makes_programs_too_and_repeats(self):
        arguments = "fuzz", "race", "--empty-corpus", "--runs", 20000, *REUSE
        first, second = (self.altered("none", *arguments, code=1) for _ in range(2))
        self.assertEqual(first["engine"], "loop")
        self.assertEqual(first["executions"], second["executions"])
        self.assertEqual(first["findings"][0]["verdict"], "stale")

    def test_the_loop_keeps_a_corpus(self):
        corpus = self.folder / "corpus"
        self.altered("none", "fuzz", self.write_case("call a\n"), "--runs", 300, "--corpus", corpus)
        self.assertGreater(len(list((corpus / "schedules").iterdir())), 1)


class Kinds(searching.TestCase):
    def test_a_rare_instant_is_among_the_first_visited(self):
        case = self.write_case(RARE_REUSE)
        listing = self.stackrace_json("instants", case)
        kinds = {row["what"]: row["count"] for row in listing["instants"]}
        self.assertEqual(kinds["code in place of code"], 1)
        counts = [row["count"] for row in listing["instants"]]
        self.assertEqual(counts, sorted(counts))
        self.search("fuzz", case, "--runs", listing["kinds"] + 10, *REUSE, code=1)
        self.search("fuzz", case, "--runs", listing["kinds"] + 10)

    def test_explore_warms_the_caches_while_the_old_object_is_in_use(self):
        still = "explore", self.write_case(RARE_REUSE), "--advances", 0, "--no-faults", "--in", "d"
        (finding,) = self.search(*still, *REUSE, code=1)["findings"]
        self.assertEqual(finding["verdict"], "stale")
        self.search(*still, *REUSE, "--caches", "cold")

    def test_explore_warms_them_before_a_table_is_replaced(self):
        recording = self.record(HERE / "late_thread.py", python=support.need_python("3.14t"))
        still = "--unwinder", "tachyon", "--advances", 0, "--no-faults", "--in", "call_late"
        result = self.search("explore", recording, *still, "--sanitizer", "none", code=1)
        stories = [
            self.stackrace("replay", finding["case"], *still[:2], code=1).stdout
            for finding in result["findings"]
        ]
        self.assertIn("Invalid tlbc_index", "".join(stories))

    def test_all_is_claimed_only_when_it_is_true(self):
        case = self.write_case(RARE_REUSE)
        self.assertRegex(self.stackrace("fuzz", case, "--runs", 3).stdout, r"Sampled \d+ of \d+ k")
        self.assertRegex(self.stackrace("fuzz", case, "--runs", 200).stdout, r"Sampled all \d+ k")

    def test_the_instants_of_a_function(self):
        case = self.write_case(RARE_REUSE)
        rows = self.stackrace_json("instants", case, "--functions")["instants"]
        self.assertEqual({row["what"]: row["count"] for row in rows}["b"], 2000)
        inside = self.stackrace_json("instants", case, "--all", "--in", "c")["instants"]
        self.assertEqual(inside, sorted(inside, key=lambda row: row["store"]))
        self.assertIn("c", {row["location"]["function"] for row in inside})
        self.assertLess(len(inside), 10)
        self.assert_refused("explore", case, "--in", "nowhere", cause="no function named 'nowhere'")


class SavedCases(searching.TestCase):
    def find(self, recording, out):
        arguments = "fuzz", recording, "--runs", AMPLE, *SLOT, "--out", out
        return Path(self.stackrace_json(*arguments, code=1)["findings"][0]["case"])

    def test_a_case_moves_with_its_recording(self):
        case = self.find(self.record(CALLS, name="old/calls.rec"), self.folder / "old/findings")
        shutil.move(self.folder / "old", self.folder / "new")
        self.stackrace("replay", self.folder / "new/findings" / case.name, *SLOT, code=1)

    def test_a_case_knows_its_recording(self):
        case = self.find(self.record(CALLS), self.out)
        self.record(CALLS, 1)
        self.assert_refused("replay", case, *SLOT, cause=r"input\.rec has changed")


class Cuts(searching.TestCase):
    def find(self, python, *arguments):
        """The case, with the recording gone."""
        support.need_valgrind()
        recording = self.record(HERE / "rare_reuse.py", python=support.need_python(python))
        search = "fuzz", recording, "--runs", AMPLE, "--out", self.out
        (finding,) = self.stackrace_json(*search, *arguments, code=1)["findings"]
        (cut,) = self.out.glob("cut-*.rec")
        self.assertLess(cut.stat().st_size, recording.stat().st_size / 2)
        recording.unlink()
        return finding["case"], cut

    def test_a_case_comes_with_a_cut_that_is_true_throughout(self):
        for python in "3.11", "3.14t", "3.15":
            with self.subTest(python):
                case, cut = self.find(python, *REUSE)
                self.stackrace("replay", case, *REUSE, code=1)
                self.assertIn("Reachable", self.stackrace("replay", case).stdout)
                self.assertLess(self.stackrace_json("instants", cut)["stores"], 10000)
                self.search("explore", cut, "--advances", 0, "--no-faults")
                self.search("fuzz", cut, "--runs", 5000)
                shutil.rmtree(self.out)

    def test_a_released_profiler_runs_on_a_cut(self):
        support.need_release("py-spy", "0.4.2")
        spy = "--unwinder", "py-spy", "--strict"
        case, _ = self.find("3.13", *spy)
        self.stackrace("replay", case, *spy, code=1)


support.main()
