"""The cause that a story proves, the line of the unwinder that it names, and the files for CI."""

import json
import os
import re
import urllib.parse
from pathlib import Path
from xml.etree import ElementTree

import support

REGRESSIONS = support.SOURCE / "corpus/regressions"
FAULTY = support.BUILD / "tests/adapter/faulty_adapter"

# The store or the field of each bug's trigger. None is where no experiment finds one.
TRIGGERS = {
    "anchor-aba": r"frame of a with f_executable.*set it to NULL.*old contents",
    "anchor-not-advanced": r"frame of w with previous.*set it to NULL.*old contents",
    "await-chain-recursion": r"awaits -> generator p.*corrupted",
    "awaited-by-recursion": None,
    "base-frame-first": r"current_frame -> entry frame",
    "cframe-unfilled": r"cframe -> cframe 3.*middle of an operation",
    "chain-cut-by-yield": r"frame of w with previous -> NULL",
    "chunk-chain-cycle": r"chunk 2 with previous -> chunk 2",
    "chunk-frame-straddles-end": r"copied only 16384 of 32768.*unmapped",
    "chunk-short-read": r"copied only 16384 of 32768.*unmapped",
    "chunk-size-double-fetch": r"size 16384.*size 32768",
    "chunk-size-unbounded": r"chunk 1 with size \d{14}",
    "chunk-stale-previous": r"frame of c with f_executable.*old contents",
    "cleared-frame-as-native": r"frame of b with f_executable -> NULL",
    "code-address-reuse": r"code a\..*reused that address for code a_2",
    "debug-offsets-unchecked": r"_PyRuntime.*corrupted",
    "failed-frame-counted": r"Read \d+ failed",
    "frame-slot-reused": r"frame of d with f_executable -> code d",
    "greenlet-parent-cycle": r"greenlet 1 with parent",
    "int-digits-not-copied": r"lv_tag 16",
    "interpreter-list-stall": r"Read 3 failed.*unmapped",
    "interpreter-snapshot-partial": r"thread 2 reused that address for code a_2",
    "lasti-arithmetic": r"instr_ptr.*corrupted",
    "linetable-cap-too-small": r"line table of a with length 35727",
    "linetable-varint-overrun": r"line table of a with length 1,",
    "loop-frame-identity-stale": None,
    "native-frame-first": r"current_frame -> entry frame",
    "non-ascii-name": r"name of aé.*its contents",
    "offsets-compiled-in": r"reused that address for code a_2",
    "one-thread-fails-all": r"thread 2 with current_frame -> dead frame",
    "remote-pointer-followed": "frame of a with previous",
    "set-mask-overflow": r"task_set with mask",
    "shim-frame-on-top": r"current_frame -> entry frame",
    "task-list-node-moved": r"list node 2 with next -> .* interpreter 0",
    "task-name-growth": None,
    "task-switch-skew": r"current_frame -> frame of p.*set it to entry frame",
    "thread-list-cycle": r"state of thread 1 with next",
    "value-stack-unbounded": r"stacktop 0",
}


def line_at(source):
    return Path(source["file"]).read_text().splitlines()[source["line"] - 1]


class Cause(support.TestCase):
    def setUp(self):
        self.folder = self.temporary_directory()

    def write_case(self, steps):
        path = self.folder / "the.case"
        path.write_text(f"stackrace case 1\npython 3.12\n{steps}")
        return path

    def replay_faulty(self, fault, steps):
        command = FAULTY, "replay", self.write_case(steps), "--json"
        result = support.execute(*command, env=os.environ | {"FAULT": fault})
        self.assertEqual(result.returncode, 1, result.stderr)
        (finding,) = json.loads(result.stdout)["findings"]
        return finding

    def test_a_cause_is_the_trigger_or_is_not_stated(self):
        for bug, trigger in TRIGGERS.items():
            with self.subTest(bug):
                case = REGRESSIONS / f"{bug}.case"
                (finding,) = self.stackrace_json("replay", case, "--bug", bug, code=1)["findings"]
                self.assertEqual(finding["cause_proven"], trigger is not None, finding["cause"])
                self.assertEqual("\nCause: " in finding["story"], trigger is not None)
                self.assertRegex(finding["cause"], trigger or "^(No race|It needs|$)")
                if finding["verdict"] != "bloat":
                    self.assertIn("/unwinders/", finding["source"]["file"])

    def test_a_race_that_does_not_matter_is_not_blamed(self):
        steps = "call a\ncall b\nsample\nreturn\nadvance of=code\n"
        finding = self.replay_faulty("wrong-line", steps)
        self.assertNotRegex(finding["story"], r"\n >> store")
        self.assertRegex(finding["cause"], "still target")

    def test_the_source_is_the_caller_of_the_read_s_wrappers(self):
        bug = "code-address-reuse"
        summary = self.stackrace_json("replay", REGRESSIONS / f"{bug}.case", "--bug", bug, code=1)
        source = summary["findings"][0]["source"]
        self.assertEqual(Path(source["file"]).name, "code_cache.c")
        self.assertIn(f"made in {source['function']} at ", summary["findings"][0]["story"])

    def test_with_no_proof_the_source_is_where_the_frame_was_reported(self):
        finding = self.replay_faulty("markup", "call a\n")
        self.assertFalse(finding["cause_proven"])
        self.assertEqual(finding["source"]["function"], "report_frame")
        self.assertIn("sr_report_frame(", line_at(finding["source"]))

    def test_a_use_after_free_shows_the_free(self):
        finding = self.replay_faulty("use-after-free", "call h\n")
        self.assertEqual(finding["source"]["function"], "report_freed_name")
        self.assertRegex(finding["story"], r"It was freed in:\n +#0 drop_name +faulty.c:\d+")

    def test_each_search_gives_the_source_in_each_form(self):
        bug = "chain-cut-by-yield"
        case = REGRESSIONS / f"{bug}.case"
        sarif, page, junit = (self.folder / name for name in ("out.sarif", "out.html", "out.xml"))
        options = "--bug", bug, "--out", self.folder / "a [b]", "--sarif", sarif, "--html", page
        for search in (
            ("fuzz", case, "--runs", "20000"),
            ("explore", case, "--first"),
            ("regress", case, "--effort", "0", "--junit", junit),
        ):
            with self.subTest(search[0]):
                finding = self.stackrace_json(*search, *options, code=1)["findings"][0]
                source = finding["source"]
                (run,) = json.loads(sarif.read_text())["runs"]
                place = run["results"][0]["locations"][0]["physicalLocation"]
                path = urllib.parse.unquote(place["artifactLocation"]["uri"])
                self.assertEqual(path, f"file://{Path(source['file']).resolve()}")
                self.assertEqual(place["region"]["startLine"], source["line"])
                self.assertEqual(run["results"][0]["ruleId"], finding["verdict"])
                self.assertNotRegex(run["results"][0]["message"]["text"], r"(?<!\\)\[")
                self.assertIn(f"{source['file']}:{source['line']}", page.read_text())
        test = ElementTree.parse(junit).find(".//testcase")
        self.assertEqual(
            (test.get("file"), test.get("line")), (source["file"], str(source["line"]))
        )

    def test_a_clean_run_replaces_an_earlier_report(self):
        sarif, page = self.folder / "out.sarif", self.folder / "out.html"
        for path in sarif, page:
            path.write_text("old")
        self.stackrace("regress", self.write_case("call a\n"), "--sarif", sarif, "--html", page)
        (run,) = json.loads(sarif.read_text())["runs"]
        self.assertEqual((run["results"], run["invocations"][0]["executionSuccessful"]), ([], True))
        self.assertTrue(re.search(r"<pre>0 findings in \d+ executions", page.read_text()))

    def test_a_report_that_cannot_be_written_is_an_error(self):
        case = self.write_case("call a\n")
        self.stackrace("explore", case, "--sarif", self.folder / "absent/out", code=2)
        self.assert_refused("explore", case, "--sarif", case, cause="would overwrite")


if __name__ == "__main__":
    support.main()
