"""regress, and the regression cases themselves."""

import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import searching
from searching import REGRESSIONS, SLOT_CASE, ready_case, without_times

import support

QUICK = ("--effort", "0")


class ShippedCases(searching.TestCase):
    def test_the_corpus_is_clean(self):
        text = self.stackrace("regress", "--sanitizer=none", "--out", self.out).stdout
        self.assertRegex(text, r"Cases: \d\d+ run, \d+ drifted, 0 for other builds, 0 in error")

    def test_each_case_fails_with_its_bug_on(self):
        bugs = self.bugs_with_cases()
        self.assertEqual(len(bugs), len(list(REGRESSIONS.glob("*.case"))))
        for bug in bugs:
            with self.subTest(bug["name"]):
                case = ready_case(bug["name"])
                result = self.search("regress", case, "--bug", bug["name"], *QUICK, code=1)
                self.assertEqual(result["findings"][0]["verdict"], bug["verdict"])

    def test_each_bug_is_caught_after_the_reads_change(self):
        rescued = 0
        for bug in self.bugs_with_cases():
            case = ready_case(bug["name"])
            has_cues = re.search(r"^(advance|fail|cut)\b", case.read_text(), re.MULTILINE)
            sanitizer = "address" if bug["verdict"] == "crash" else "none"
            for alteration in ("adds", "reorders", "probes") if has_cues else ("reorders",):
                with self.subTest(bug=bug["name"], alteration=alteration):
                    options = ("--bug", bug["name"], "--sanitizer", sanitizer)
                    effort = () if has_cues else QUICK
                    result = self.altered(alteration, "regress", case, *options, *effort, code=1)
                    rescued += not any(finding["stored"] for finding in result["findings"])
        self.assertGreater(rescued, 2, "the alterations no longer move any cue")

    def test_a_hazard_is_carried_to_the_other_builds(self):
        bug = "native-frame-first"  # its sample starts inside a step, whose stores differ
        accepted = self.folder / "accepted.txt"
        reason = "a stack at rest was declined without cause"
        accepted.write_text(f"stackrace accepted 1\nlost python=3.15: {reason} # its own\n")
        options = ("--bug", bug, "--accept", accepted, "--effort", 600)
        (finding,) = self.search("regress", ready_case(bug), *options, code=1)["findings"]
        self.assertEqual((finding["python"], finding["stored"]), ("3.12", False))

    def test_an_order_of_reads_that_needs_two_advances_is_raced(self):
        steps = "call a\nsample\ncall b\ncall c\n"
        result = self.altered("fails on two advances", "regress", self.write_case(steps), code=1)
        self.assertEqual(Path(result["findings"][0]["case"]).read_text().count("\nadvance"), 2)

    def test_the_limits_catch_an_unwinder_that_is_silent_about_its_own(self):
        for alteration in ("cuts silently", "holds 32 stacks", "holds 32 names", "narrows ids"):
            with self.subTest(alteration):
                limits = REGRESSIONS / "limits"
                self.altered(alteration, "regress", limits, "--sanitizer=none", *QUICK, code=1)

    def test_the_rereads_catch_an_unwinder_that_drops_one(self):
        for bug, name in (
            ("frame-slot-reused", "caller-code"),
            ("chain-cut-by-yield", "frame-previous"),
        ):
            with self.subTest(bug):
                case = REGRESSIONS / f"rereads/{name}.case"
                self.search("regress", case, "--sanitizer=none", "--bug", bug, code=1)

    def test_changed_reads_alone_are_no_finding(self):
        for alteration in ("adds", "reorders", "probes"):
            self.altered(alteration, "regress", REGRESSIONS, "--sanitizer=none", "--effort=200")


class Gate(searching.TestCase):
    def setUp(self):
        super().setUp()
        self.cases = self.folder / "cases"
        self.cases.mkdir()
        self.baseline = self.folder / "baseline.json"

    def add(self, *bugs):
        for bug in bugs:
            shutil.copy(ready_case(bug), self.cases)

    def test_a_crash_or_a_bad_file_stops_nothing(self):
        self.add("chunk-size-double-fetch", "non-ascii-name", "thread-list-cycle")
        self.write_case("retrun\n", name='cases/bad <&"\x1b>.case')
        (self.cases / "README.md").write_text("These are cases.\n")
        junit = self.folder / "junit.xml"
        bugs = ("--bug", "chunk-size-double-fetch,non-ascii-name")
        result = self.search("regress", self.cases, *bugs, "--junit", junit, *QUICK, code=1)
        self.assertEqual([found["verdict"] for found in result["findings"]], ["crash", "garbled"])
        self.assertRegex(result["errors"][0]["cause"], ":3: unknown .*retrun")
        suite = ElementTree.parse(junit).find("testsuite")
        self.assertEqual([suite.get(key) for key in ("tests", "failures", "errors")], list("421"))
        self.assertEqual(suite[0].get("name"), 'bad <&"\\x1b>.case')
        children = [[child.tag for child in test] for test in suite]
        self.assertEqual(children, [["error"], ["failure"], ["failure"], []])
        self.search("regress", self.cases, *QUICK, code=2)

    def test_a_baseline_tells_new_fixed_and_unchanged(self):
        self.add("non-ascii-name", "code-address-reuse", "base-frame-first")
        before = ("--bug", "non-ascii-name,code-address-reuse", *QUICK)
        self.search("regress", self.cases, *before, "--save-baseline", self.baseline, code=1)
        self.search("regress", self.cases, *before, "--baseline", self.baseline)
        after = ("--bug", "non-ascii-name,base-frame-first", *QUICK)
        result = self.search("regress", self.cases, *after, "--baseline", self.baseline, code=1)
        self.assertEqual(
            {found["name"]: found["status"] for found in result["findings"]},
            {"base-frame-first.case": "new", "non-ascii-name.case": "unchanged"},
        )
        self.assertEqual({found["name"] for found in result["fixed"]}, {"code-address-reuse.case"})

    def test_the_json_output_is_a_baseline_too(self):
        self.add("non-ascii-name", "base-frame-first")
        self.baseline.write_text(self.stackrace("regress", self.cases, "--json", *QUICK).stdout)
        (self.cases / "base-frame-first.case").unlink()
        text = self.stackrace("regress", self.cases, "--baseline", self.baseline, *QUICK).stdout
        self.assertIn("missing   base-frame-first.case", text)

    def test_an_unwinder_cannot_pass_by_declining(self):
        self.add("frame-slot-reused")
        arguments = ("regress", self.cases, "--sanitizer=none")
        self.altered("", *arguments, "--save-baseline", self.baseline)
        self.altered("declines", *arguments)
        result = self.altered("declines", *arguments, "--baseline", self.baseline, code=1)
        self.assertTrue(result["declines_more"])
        self.assertEqual(result["findings"], [])

    def test_notices_drift_and_more_reads(self):
        self.add("frame-slot-reused")
        arguments = ("regress", self.cases, *QUICK)
        self.assertEqual(
            self.altered("", *arguments, "--save-baseline", self.baseline)["drifted"], []
        )
        result = self.altered("probes", *arguments, "--baseline", self.baseline)
        self.assertEqual(result["drifted"], ["frame-slot-reused.case"])
        before, after = (result["baseline"][key]["reads_per_sample"] for key in ("before", "after"))
        self.assertGreater(after, before)
        self.write_case(SLOT_CASE + "advance read=9 of=cframe\n", name="cases/old.case")
        self.assertEqual(self.search(*arguments)["drifted"], ["old.case"])

    def test_an_accepted_finding_masks_no_other(self):
        steps = f"code c text=ucs2\ncall c\nsample\nreturn\n{SLOT_CASE}advance of=chunk\n"
        self.write_case(steps, name="cases/both.case")
        arguments = ("regress", self.cases, "--out", self.out, *QUICK, "--bug", "non-ascii-name")
        text = self.stackrace(*arguments, code=1).stdout
        lines = re.findall(r"To accept it: (.*)", text)
        (self.cases / "accepted.txt").write_text("\n".join(["stackrace accepted 1", *lines]))
        self.assertIn("Findings: 0 new", self.stackrace(*arguments).stdout)
        text = self.stackrace(*arguments, "--bug", "frame-slot-reused", code=1).stdout
        self.assertRegex(text, r"accepted +both.case: garbled.*\nnew +both.case: torn")
        shutil.copy(self.cases / "both.case", self.cases / "other.case")
        self.stackrace(*arguments, code=1)
        self.assertIn("unused", self.stackrace(*arguments[:-2]).stdout)

    def test_more_jobs_change_no_result(self):
        self.add("non-ascii-name", "code-address-reuse", "base-frame-first", "thread-list-cycle")
        self.write_case(SLOT_CASE, name="cases/calm.case")
        self.write_case("retrun\n", name="cases/bad.case")
        (self.cases / "accepted.txt").write_text(
            "stackrace accepted 1\ngarbled: a wrong name # known\nlost: never seen # old\n"
        )
        bugs = ("--bug", "non-ascii-name,code-address-reuse,frame-slot-reused")
        arguments = ("regress", self.cases, *bugs, "--sanitizer=none", "--effort=300")
        for form in ("--json",), ():
            one, three = (
                self.stackrace(*arguments, *form, "--out", self.out, "-j", jobs, code=1).stdout
                for jobs in (1, 3)
            )
            self.assertEqual(without_times(three), without_times(one))
        self.assertRegex(three, r"(?s)a nearby schedule.*accepted +non-ascii.*unused +\S.*:3:")

    def test_one_bug_in_many_cases_takes_few_lines(self):
        for number in range(10):
            shutil.copy(ready_case("non-ascii-name"), self.cases / f"{number}.case")
        arguments = ("regress", self.cases, "--bug", "non-ascii-name", *QUICK)
        text = self.stackrace(*arguments, code=1).stdout
        shown = re.findall(r"^new +(.*): garbled", text, re.MULTILINE)
        self.assertEqual(shown, ["0.case", "1.case", "2.case", "7 more cases"])
        self.assertEqual(len(self.search(*arguments, code=1)["findings"]), 10)

    def test_a_nearby_finding_gets_a_case(self):
        self.write_case(SLOT_CASE, name="cases/calm.case")
        bug = ("--bug", "frame-slot-reused")
        finding = self.search("regress", self.cases, *bug, code=1)["findings"][0]
        self.assertFalse(finding["stored"])
        self.assertEqual(Path(finding["case"]).parent, self.out)
        self.search("replay", finding["case"], *bug, code=1)

    def test_refuses_to_pass_on_nothing(self):
        self.assert_refused("regress", self.cases, cause="no cases")
        self.assert_refused("regress", self.folder / "absent", cause="absent: No such file")
        self.baseline.write_text('{"cases": []}')
        self.assert_refused("regress", "--baseline", self.baseline, cause="not a baseline")


if __name__ == "__main__":
    support.main()
