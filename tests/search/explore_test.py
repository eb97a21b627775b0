"""explore and shrink, and the files that they load."""

import json
from collections import Counter
from pathlib import Path

import searching
from searching import SLOT_CASE, identities, ready_case

import support

FAST = ("--sanitizer", "none")
SLOT_BUG = ("--bug", "frame-slot-reused")


def total(*results):
    counts = Counter()
    for result in results:
        counts["executions"] += result["executions"]
        counts.update(result["verdicts"])
        counts.update({found["reason"]: found["hits"] for found in result["findings"]})
    return counts


class Explore(searching.TestCase):
    def test_says_that_it_finished(self):
        text = self.stackrace("explore", self.write_case(SLOT_CASE), *FAST).stdout
        self.assertRegex(text, r"No breach in all \d{3,} schedules with up to 1 advance\.\n$")

    def test_says_what_it_left_out(self):
        case = self.write_case(SLOT_CASE)
        text = self.stackrace("explore", case, "--from=3", "--to=9", "--span=5", *FAST).stdout
        self.assertRegex(text, r"starting at stores 3 to 9 of \d+, spanning up to 5 stores\.")
        result = self.search("explore", case, "--advances=8", "--seconds=1", *FAST)
        self.assertFalse(result["finished"])
        self.assertFalse(result["stages"][-1]["finished"])

    def test_saves_an_anchored_case_that_needs_the_bug(self):
        result = self.search("explore", self.write_case(SLOT_CASE), *SLOT_BUG, *FAST, code=1)
        self.assertTrue(result["finished"])
        self.assertEqual(len(list(self.out.iterdir())), len(result["findings"]))
        for finding in result["findings"]:
            text = Path(finding["case"]).read_text()
            self.assertIn("# Reachable", text)
            self.assertIn("--bug frame-slot-reused", text)
            self.assertRegex(text, r"\nadvance [^\n]*of=")
            again = self.search("replay", finding["case"], *SLOT_BUG, code=1)
            self.assertEqual(identities(again), [(finding["verdict"], finding["reason"])])
            self.search("replay", finding["case"])

    def test_fewest_advances_come_first(self):
        case = ready_case("non-ascii-name")
        arguments = ("--bug", "non-ascii-name", "--advances=2", "--first")
        result = self.search("explore", case, *arguments, *FAST, code=1)
        self.assertEqual([stage["schedules"] for stage in result["stages"][1:]], [0, 0, 0])

    def test_sweeps_cut_reads(self):
        steps = "code a extra-bytes=8200\ncode b extra-bytes=20000\ncall a\ncall b\ncall c\n"
        case = self.write_case(steps + "sample\nreturn\ncall d\nsample\n", python="3.12")
        arguments = ("explore", case, "--bug", "chunk-short-read", "--advances=0", *FAST)
        self.search(*arguments)
        self.search(*arguments, "--judge-faults", "--no-faults")
        finding = self.search(*arguments, "--judge-faults", "--first", code=1)["findings"][0]
        self.assertIn("\ncut ", Path(finding["case"]).read_text())

    def test_jobs_and_shards_give_the_same_totals(self):
        arguments = ("explore", self.write_case(SLOT_CASE), *SLOT_BUG, *FAST)
        whole = total(self.search(*arguments, code=1))
        self.assertEqual(total(self.search(*arguments, "--jobs=3", code=1)), whole)
        shards = [
            support.execute(
                support.STACKRACE, *arguments, "--json", "--out", self.out, f"--shard={i}/3"
            )
            for i in (1, 2, 3)
        ]
        self.assertEqual(total(*(json.loads(shard.stdout) for shard in shards)), whole)

    def test_by_use_finds_the_same_in_fewer_schedules(self):
        saved = 0
        for bug, verdict, *limits in [
            ("frame-slot-reused", "torn"),
            ("chain-cut-by-yield", "erased", "--no-tears"),
            ("cleared-frame-as-native", "phantom", "--span=8"),
            ("shim-frame-on-top", "crash", "--span=3", "--caches=cold"),
            ("interpreter-list-stall", "hang", "--caches=cold"),
        ]:
            with self.subTest(bug):
                arguments = ("explore", ready_case(bug), "--bug", bug, "--from=sample", *limits)
                plain = self.search(*arguments, "--no-faults", *FAST, code=1)
                by_use = self.search(*arguments, "--no-faults", *FAST, "--by-use", code=1)
                self.assertEqual(identities(by_use), identities(plain))
                self.assertIn(verdict, dict(identities(by_use)))
                self.assertTrue(by_use["finished"])
                self.assertLessEqual(by_use["executions"], plain["executions"])
                saved += by_use["executions"] < plain["executions"]
        self.assertGreaterEqual(saved, 3)

    def test_by_use_gives_the_same_totals_with_two_jobs(self):
        arguments = ("explore", self.write_case(SLOT_CASE), "--by-use", *SLOT_BUG, *FAST)
        whole = total(self.search(*arguments, code=1))
        self.assertEqual(total(self.search(*arguments, "--jobs=2", code=1)), whole)

    def test_by_use_needs_an_unwinder_that_notes_its_uses(self):
        arguments = ("explore", self.write_case(SLOT_CASE), "--by-use", *FAST)
        self.assertRegex(self.stackrace(*arguments).stdout, r"1 advance, by use\.\n$")
        cause = "calls sr_note_use, and core-batched does not"
        self.assert_refused(*arguments, "--unwinder=core-batched", cause=cause)

    def test_passes_over_an_accepted_finding(self):
        arguments = ("explore", self.write_case(SLOT_CASE), *SLOT_BUG, *FAST)
        found = identities(self.search(*arguments, code=1))
        accepted = self.folder / "accepted.txt"
        lines = [f"{verdict} python=3.13: {reason} # known\n" for verdict, reason in found]
        accepted.write_text("stackrace accepted 1\n" + "".join(lines))
        self.assertEqual(len(self.search(*arguments, "--accept", accepted)["accepted"]), len(found))
        self.search(*arguments, "--accept", accepted, "--python=3.13t", code=1)

    def test_a_finding_accepted_for_one_trigger_is_reported_for_another(self):
        case = self.write_case("call a\ncall b\nsample\nreturn\nstep\n", python="3.14")
        arguments = (case, "--bug", "cleared-frame-as-native", *FAST)
        [(verdict, reason)] = identities(self.search("explore", *arguments, code=1))
        accepted = self.folder / "accepted.txt"
        for words, code in (("byte=*", 1), ("advance", 0)):
            accepted.write_text(f"stackrace accepted 1\n{verdict} with={words}: {reason} # known")
            for command in ("explore", "regress"):
                self.search(command, *arguments, "--accept", accepted, code=code)

    def test_explores_a_recording(self):
        recording = self.folder / "calls.rec"
        workload = support.SOURCE / "scenarios/workloads/calls.py"
        python = support.need_python("3.14").path
        bug = ("--bug", "cleared-frame-as-native")
        self.stackrace("record", "-o", recording, "--instructions=3000", "--", python, workload)
        arguments = ("explore", recording, "--span=30", "--no-faults", "--caches=cold", *FAST)
        self.assertTrue(self.search(*arguments, "--to=30")["finished"])
        finding = self.search(*arguments, *bug, "--first", code=1)["findings"][0]
        self.assertIn("\nrecording ", Path(finding["case"]).read_text())
        self.search("replay", finding["case"], *bug, code=1)
        self.search("replay", finding["case"])

    def test_refuses_bad_options(self):
        case = self.write_case(SLOT_CASE)
        for shard in ("0/2", "3/2", "2", "a/b"):
            self.assert_refused("explore", case, "--shard", shard, cause="--shard takes I/N")
        self.assert_refused("explore", case, "--from=999999", cause="past the timeline's last")
        self.assert_refused("explore", case, "--caches=hot", cause="cold, warm or both")


class Shrink(searching.TestCase):
    def test_prefers_a_reachable_case(self):
        steps = ready_case("chunk-size-double-fetch").read_text().split("builds all\n")[1]
        case = self.write_case(f"{steps}poke code.first_line add=3\nstep\n", python="3.12")
        arguments = ("shrink", case, "--bug", "chunk-size-double-fetch")
        self.assertFalse(self.search("replay", *arguments[1:], code=1)["findings"][0]["reachable"])
        first = self.search(*arguments, code=1)["findings"][0]
        self.assertTrue(first["reachable"])
        self.assertLessEqual(first["steps"], 7)
        self.assertEqual(self.search(*arguments, code=1)["findings"], [first])
        self.search("replay", first["case"])

    def test_turns_a_poke_into_the_race_that_it_stands_for(self):
        steps = ready_case("chunk-size-double-fetch").read_text().split("builds all\n")[1]
        steps = steps[: steps.index("advance")].replace(
            "sample\n",
            "sample\npoke chunk.length add=32768\n"
            "poke cframe.current_frame base=chunk add=16400\nadvance read=2 of=chunk\n",
        )
        arguments = (self.write_case(steps, python="3.12"), "--bug", "chunk-size-double-fetch")
        self.assertFalse(self.search("replay", *arguments, code=1)["findings"][0]["reachable"])
        self.assertTrue(self.search("shrink", *arguments, code=1)["findings"][0]["reachable"])

    def test_shrinks_a_crash_whose_kind_is_luck(self):
        case = Path(__file__).with_name("stray-access.case")
        [finding] = self.search("shrink", case, "--bug=chunk-size-double-fetch", code=1)["findings"]
        self.assertLessEqual(finding["steps"], 15)
        self.search("replay", finding["case"], "--bug=chunk-size-double-fetch", code=1)
        self.search("replay", finding["case"])

    def test_a_clean_case_has_nothing_to_shrink(self):
        self.assertEqual(self.search("shrink", self.write_case(SLOT_CASE))["findings"], [])
        self.assertFalse(self.out.exists())


class Load(searching.TestCase):
    def test_a_step_that_cannot_run_is_an_error(self):
        case = self.write_case("call a\n\nreturn\nreturn\n")
        self.assert_refused("shrink", case, cause=r"input\.case:6: 'return' cannot run on 3\.13: .")

    def test_a_misspelt_case_is_never_taken_for_bytes(self):
        for name, text in (
            ("a.case", "\x01\x02"),
            ("notes", "stakrace case 1\npython 3.13\ncall a\n"),
            ("crash-1", "python 3.13\ncall a\n"),
        ):
            (self.folder / name).write_text(text)
            self.assert_refused("shrink", self.folder / name, cause=f"{name}:1: not a case")

    def test_reads_a_case_as_windows_saves_it(self):
        case = self.folder / "pasted"
        text = ready_case("frame-slot-reused").read_text().upper().replace("\n", "\r\n")
        case.write_bytes(text.encode("utf-16"))
        self.search("shrink", case, *SLOT_BUG, *FAST, code=1)

    def test_a_layout_file_goes_with_the_finding(self):
        layout = self.folder / "my build.layout"
        layout.write_text((support.SOURCE / "layouts/3.13.layout").read_text())
        case = self.write_case(SLOT_CASE + "advance of=chunk\n", python='"my build.layout"')
        saved = self.search("shrink", case, *SLOT_BUG, *FAST, code=1)["findings"][0]["case"]
        self.search("replay", saved, *SLOT_BUG, code=1)
        layout.unlink()
        self.assert_refused("shrink", saved, cause=r"\.case:\d: .*my build\.layout: No such file")

    def test_refuses_a_large_file_of_bytes(self):
        (self.folder / "core").write_bytes(bytes(2 << 20))
        self.assert_refused("shrink", self.folder / "core", cause="past the limit")


if __name__ == "__main__":
    support.main()
