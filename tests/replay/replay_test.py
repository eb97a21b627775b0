"""The stories that `stackrace replay` tells."""

import json
import os
import re

import support

REGRESSIONS = support.SOURCE / "corpus/regressions"

# For each bug: the verdict, and patterns for the guilty read and the guilty store.
GUILTY = {
    "chunk-size-double-fetch": ("crash", r"chunk \d header.*size 16384", r"size = 32768"),
    "code-address-reuse": ("stale", r"code a$", r"code a_2"),
    "anchor-not-advanced": ("erased", r"frame of w, previous -> frame of a", r"w: previous ="),
    "cleared-frame-as-native": ("phantom", r"chunk 1 body", r"b: f_executable = NULL"),
    "chain-cut-by-yield": ("erased", r"frame of w, previous -> NULL", r"w: previous = NULL"),
    "frame-slot-reused": ("torn", r"chunk 1 body", r"f_executable = code d"),
    "chunk-size-unbounded": ("crash", r"chunk 1 header", r"chunk 1: size = "),
    "chunk-short-read": ("phantom", r"STOPS after 16384", r"unmapped"),
    "non-ascii-name": ("garbled", r"name of aé", None),
}


def marked(story, label):
    return re.findall(rf"^ >> (?:{label}) +(.*)$", story, re.MULTILINE)


class Replay(support.TestCase):
    def write_case(self, steps, python="3.13"):
        path = self.temporary_directory() / "the.case"
        path.write_text(f"stackrace case 1\npython {python}\n{steps}")
        return path

    def tell(self, path, bug):
        (finding,) = self.stackrace_json("replay", path, "--bug", bug, code=1)["findings"]
        return finding

    def test_the_guilty_pair_is_the_bug_s_trigger(self):
        for bug, (verdict, read, store) in GUILTY.items():
            with self.subTest(bug):
                finding = self.tell(REGRESSIONS / f"{bug}.case", bug)
                story = finding["story"]
                self.assertEqual(finding["verdict"], verdict)
                nth = finding["guilty_read"]["read"]
                self.assertRegex("\n".join(marked(story, f"read {nth}")), read, story)
                if store:
                    self.assertRegex("\n".join(marked(story, "store")), store, story)
                else:
                    self.assertEqual(marked(story, "store|too late"), [], story)
                self.assertIn(finding["class"].capitalize(), story)

    def test_the_first_look_is_guilty_and_not_a_later_check(self):
        path = self.write_case("call a\ncall b\npoke linetable.length add=1\n")
        story = self.tell(path, "linetable-varint-overrun")["story"]
        [read] = marked(story, r"read \d+")
        self.assertEqual(read, "line table of b, length 1")

    def test_a_crash_has_a_story_and_the_sanitizer_s_summary(self):
        bug = "chunk-size-double-fetch"
        story = self.stackrace("replay", REGRESSIONS / f"{bug}.case", "--bug", bug, code=1).stdout
        self.assertRegex(
            story,
            r"(?s)header.*size 16384.*returns from.*is mapped where chunk \d was"
            r".*body.*size 32768.*did not finish.*AddressSanitizer: heap-buffer-overflow.*#0 ",
        )
        self.assertNotIn("0x4eed", story)

    def test_the_stacks_stand_side_by_side(self):
        path = self.write_case("call b\ncall a\nsample\nreturn\ncode a\ncall a\n")
        story = self.tell(path, "code-address-reuse")["story"]
        self.assertRegex(story, r"\n != a_2  app.py:\d+ +\| a  app.py:\d+\n    b  app.py:2 +\| b ")

    def test_a_long_story_is_folded(self):
        noise = "call c\nsample\nreturn\n" * 40
        ending = "call a\nsample\nreturn\ncode a\ncall a\n"
        path = self.write_case(f"call b times=2000\n{noise}{ending}")
        story = self.tell(path, "code-address-reuse")["story"]
        self.assertLess(story.count("\n"), 60, story)
        self.assertRegex(story, r"\.\.\. 199\d more")
        self.assertRegex(marked(story, "store")[0], "a_2")

    def test_threads_keep_the_case_s_numbers(self):
        story = self.stackrace("replay", self.write_case("thread 7\ncall a\n")).stdout
        self.assertIn("thread 7 calls a", story)
        self.assertIn("state of thread 7", story)

    def test_tasks_are_named_and_the_loop_s_frame_is_marked(self):
        story = self.stackrace("replay", self.write_case("run 1\nsuspend\n", "3.14")).stdout
        self.assertRegex(story, r"(?s)runs task 1.*suspends the running task.*task Task-1")
        bug = "loop-frame-identity-stale"
        story = self.tell(REGRESSIONS / f"{bug}.case", bug)["story"]
        self.assertRegex(story, r"\n != .*\| .*\[event loop\]")

    def test_drift_is_noticed(self):
        path = self.write_case("call a\nsample\nreturn\nadvance read=900\n")
        self.assertIn("never came", self.stackrace("replay", path).stdout)

    def test_a_recording_is_told_from_its_truth(self):
        folder = self.temporary_directory()
        workload = support.SOURCE / "scenarios/workloads/calls.py"
        python = support.main_pythons()[-1].path
        made = self.stackrace_json("record", "-o", folder / "calls.rec", "--", python, workload)
        # A story shows only the steps near a read, and each build makes its own number of stores.
        story, step = "", made["stores"] // 20
        for stores in range(step, made["stores"], step):
            case = folder / "calls.case"
            case.write_text(
                f"stackrace case 1\nrecording calls.rec\nsample\nadvance of=chunk stores={stores}\n"
            )
            story += self.stackrace("replay", case).stdout
        self.assertIn("recorded from a real interpreter", story)
        self.assertRegex(story, r"thread 1 calls (lap|[ab](_leaf)?)\b")
        self.assertRegex(story, r"thread 1 returns from (lap|[ab](_leaf)?)\b")

    def test_the_difference_between_long_paths_shows(self):
        case = self.write_case("code a padding=1500\ncall a\nsample\n")
        page = case.with_suffix(".html")
        command = (support.BUILD / "tests/adapter/faulty_adapter", "replay", case, "--html", page)
        story = support.execute(*command, env=os.environ | {"FAULT": "short-path"}).stdout
        self.assertRegex(story, r" != .*\[15\d\d bytes\].* \| .*\[1024 bytes\]")
        self.assertRegex(
            page.read_text(), r'"differs"><td>.*\[15\d\d bytes\].*<td>.*\[1024 bytes\]'
        )

    def test_raw_inputs_have_stories(self):
        inputs = sorted((support.SOURCE / "corpus/race").iterdir())[:20]
        page = self.temporary_directory() / "page.html"
        command = (support.BUILD / "tests/adapter/faulty_adapter", "replay", "--json", *inputs)
        result = support.execute(*command, "--html", page, env=os.environ | {"FAULT": "wrong-line"})
        self.assertEqual(result.returncode, 1, result.stderr)
        summary = json.loads(result.stdout)
        self.assertEqual(summary["executions"], len(inputs))
        self.assertEqual(page.read_bytes().count(b"<article"), len(summary["findings"]))
        for finding in summary["findings"]:
            self.assertIn("an input of the", finding["story"])

    def test_a_bad_file_does_not_stop_the_rest(self):
        good = self.write_case("call a\n")
        result = self.stackrace("replay", good.with_name("absent.case"), good, code=2)
        self.assertIn("absent.case", result.stderr)
        self.assertIn("the.case: clean", result.stdout)

    def test_bad_usage_is_refused(self):
        path = self.write_case("call a\n")
        self.assert_refused("replay", path, "--html", path, cause="would overwrite")
        self.assert_refused("replay", path, path, "--gdb", cause="one file")
        self.assert_refused("replay", path, "--stop-at", "4", cause="SAMPLE:READ")

    def test_gdb_stops_in_the_unwinder_at_the_guilty_read(self):
        support.need_program("gdb")
        bug = "chunk-size-double-fetch"
        path = REGRESSIONS / f"{bug}.case"
        guilty = self.tell(path, bug)["guilty_read"]
        commands = 'frame\nframe 0\nprintf "at %u:%u\\n", access->sample, access->nth\nkill\n'
        output = self.stackrace("replay", path, "--bug", bug, "--gdb", input=commands).stdout
        self.assertIn(f"at {guilty['sample']}:{guilty['read']}\n", output)
        self.assertRegex(output, r"core/chunks\.c")


if __name__ == "__main__":
    support.main()
