"""Known bugs are found from an empty corpus. The work is counted, and bench/ has the times."""

import fuzzing

import support

# Many times what any of these needs, and under a minute on one core.
RUNS = 400_000
OVERREAD = "heap-buffer-overflow|use-after-poison"


class DetectionTest(fuzzing.TestCase):
    def find(self, bug, *arguments):
        summary = self.fuzz(*arguments, "--empty-corpus", "--runs", RUNS, "--bug", bug, code=1)
        (finding,) = summary["findings"]
        self.assertGreaterEqual(summary["verdicts"][finding["verdict"]], 1)
        self.assertEqual(self.stackrace_json("replay", finding["case"])["findings"], [])
        return finding

    def assert_always_recurs(self, bug, finding):
        summary = self.stackrace_json("replay", *[finding["case"]] * 100, "--bug", bug, code=1)
        verdicts = [again["verdict"] for again in summary["findings"]]
        self.assertEqual(verdicts, [finding["verdict"]] * 100)

    def test_a_double_fetch_is_found_by_asan(self):
        finding = self.find("chunk-size-double-fetch")
        self.assertEqual(finding["verdict"], "crash")
        # The frame can lie any distance past the copy, so what is there is luck.
        self.assertRegex(finding["reason"], f"({OVERREAD}|SEGV) in .*sr_frame_decode")
        self.assert_always_recurs("chunk-size-double-fetch", finding)

    def test_a_read_just_past_a_copy_is_found_by_asan(self):
        finding = self.find("chunk-frame-straddles-end", "stack_chunk")
        self.assertRegex(finding["reason"], OVERREAD)

    def test_reused_code_is_found_by_the_oracle(self):
        finding = self.find("code-address-reuse")
        self.assertEqual(finding["verdict"], "stale")
        self.assertTrue(finding["reachable"])
        self.assertLessEqual(finding["steps"], 8)
        self.assert_always_recurs("code-address-reuse", finding)

    def test_each_target_finds_a_bug_of_its_own_kind(self):
        bugs = {
            "interpreter": "thread-list-cycle",
            "stack_chunk": "chunk-chain-cycle",
            "frame": "lasti-arithmetic",
            "code": "linetable-varint-overrun",
            "race": "frame-slot-reused",
            "tasks": "task-switch-skew",
        }
        for target, bug in bugs.items():
            with self.subTest(target):
                self.find(bug, target)

    def test_with_no_bug_on_race_is_clean_and_decodes_frames(self):
        summary = self.fuzz("race", "--empty-corpus", "--runs", 8000)
        self.assertEqual(summary["executions"], 8000)
        self.assertGreaterEqual(summary["whole_frame_share"], 0.8)
        self.assertGreater(summary["deepest_stack"], 100)
        self.assertGreater(summary["verdicts"]["exact"], summary["executions"])
        self.assertGreater(summary["verdicts"]["declined"], 0)


if __name__ == "__main__":
    support.main()
