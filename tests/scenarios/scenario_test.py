import json
import os
import subprocess
import sys

import support

FOUNDING = {
    "chunk-size-double-fetch": "crash",
    "chunk-short-read": "phantom",
    "chunk-frame-straddles-end": "crash",
    "chunk-stale-previous": "phantom",
    "code-address-reuse": "stale",
    "interpreter-snapshot-partial": "stale",
    "base-frame-first": "lost",
    "native-frame-first": "lost",
    "one-thread-fails-all": "lost",
    "cleared-frame-as-native": "phantom",
    "anchor-not-advanced": "erased",
    "lazy-frame-fields": "erased",
    "frame-ref-leak": "bloat",
    "frame-ref-overrelease": "crash",
}
EMBEDDED = ("lazy-frame-fields", "frame-ref-leak", "frame-ref-overrelease")
SPIN = f"import os\nwhile os.getppid() == {os.getpid()}: pass"
MOCK_RR = support.SOURCE / "tests/rr/mock_rr.sh"
# Only where it would give up. A free run stops at its first hit.
PLENTY = 10_000_000


class ScenarioTest(support.TestCase):
    def need_python_for(self, name):
        if name in EMBEDDED and not (support.BUILD / "embedded-python-address").exists():
            support.skip("the build found no python3-embed")

    def hit(self, name, *options):
        self.need_python_for(name)
        (finding,) = self.stackrace_json("scenario", name, "--bug", name, *options, code=1)[
            "findings"
        ]
        return finding

    def assert_all_clean(self, *options):
        self.need_python_for(EMBEDDED[0])
        result = self.stackrace("scenario", "--json", *options)
        self.assertEqual(result.stderr, "")
        report = json.loads(result.stdout)
        self.assertEqual(report["findings"], [])
        self.assertGreater(report["verdicts"]["exact"], 0)
        return {entry["name"]: entry for entry in report["scenarios"] if "skipped" not in entry}


class Stepped(ScenarioTest):
    def test_each_scenario_shows_the_verdict_of_its_bug(self):
        listed = self.stackrace_json("bugs")
        verdicts = {bug["name"]: bug["verdict"] for bug in listed["bugs"] + listed["planted"]}
        names = [entry["name"] for entry in self.stackrace_json("scenario", "--list")["scenarios"]]
        self.assertLessEqual(set(FOUNDING), set(names))
        for name in names:
            with self.subTest(name):
                self.assertEqual(self.hit(name)["verdict"], FOUNDING.get(name, verdicts[name]))

    def test_with_no_bug_all_are_clean_and_every_cue_fires(self):
        for sanitizer in ("address", "thread"):
            with self.subTest(sanitizer):
                entries = self.assert_all_clean("--sanitizer", sanitizer)
                self.assertLessEqual(set(FOUNDING), set(entries))
                for entry in entries.values():
                    self.assertGreater(entry["samples"], 0, entry)
                    self.assertEqual(entry["missed_cues"], 0, entry)

    def test_all_are_clean_on_every_build(self):
        for build in support.MAIN_BUILDS:
            with self.subTest(build):
                entries = self.assert_all_clean("--python", build, "--sanitizer", "none")
                self.assertEqual({entry["python"] for entry in entries.values()}, {build})

    def test_every_run_is_the_same_with_the_cores_loaded(self):
        for _ in os.sched_getaffinity(0):
            load = self.enterContext(subprocess.Popen([sys.executable, "-c", SPIN]))
            self.addCleanup(load.kill)
        for name in ("chunk-short-read", "anchor-not-advanced", "fork-mid-sample"):
            first = self.hit(name)
            for _ in range(4):
                self.assertEqual(self.hit(name), first)

    def test_the_short_copy_is_the_kernels_own(self):
        source = (support.SOURCE / "scenarios/chunk-short-read.c").read_text()
        self.assertNotRegex(source, r'"(cut|fail) ')
        self.assertRegex(self.hit("chunk-short-read")["reported"], r"^c:")

    def test_the_text_names_the_verdict_and_both_stacks(self):
        name = "code-address-reuse"
        text = self.stackrace("scenario", name, "--bug", name, code=1).stdout
        self.assertRegex(text, r"stale +after 2 samples.*\n.*\n +true: +a_2:.*\n +reported: a:")


class Sanitizers(ScenarioTest):
    def test_tsan_catches_what_goes_round_the_copy_primitive(self):
        for name, kind in (
            ("remote-pointer-followed", "data race"),
            ("state-shared-by-samplers", "data race"),
            ("state-cleared-mid-sample", "heap-use-after-free"),
        ):
            with self.subTest(name):
                finding = self.hit(name, "--sanitizer", "thread")
                self.assertEqual(finding["verdict"], "crash")
                self.assertIn(kind, finding["reason"])

    def test_the_sanitizers_see_pythons_allocations(self):
        for name, report in (
            ("frame-ref-leak", "LeakSanitizer: detected memory leaks"),
            ("frame-ref-overrelease", "AddressSanitizer: heap-use-after-free"),
        ):
            with self.subTest(name):
                self.need_python_for(name)
                result = self.stackrace("scenario", name, "--bug", name, code=1)
                self.assertIn(report, result.stderr)


class Free(ScenarioTest):
    def test_with_no_bug_all_are_clean(self):
        for sanitizer in ("address", "thread"):
            with self.subTest(sanitizer):
                entries = self.assert_all_clean(
                    "--free", "--samples", 300, "--sanitizer", sanitizer
                )
                self.assertGreater(sum(entry["raced"] for entry in entries.values()), 0)

    def test_a_hit_says_how_long_it_took_and_becomes_a_case(self):
        name = "base-frame-first"
        out = self.temporary_directory()
        finding = self.hit(name, "--free", "--samples", PLENTY, "--out", out)
        self.assertGreater(finding["sample"], 0)
        again = self.stackrace_json("replay", finding["case"], "--bug", name, code=1)
        self.assertEqual(again["findings"][0]["verdict"], finding["verdict"])
        self.stackrace("replay", finding["case"])

    def test_a_race_is_hit_without_stepping(self):
        out = self.temporary_directory()
        finding = self.hit("cleared-frame-as-native", "--free", "--samples", PLENTY, "--out", out)
        self.assertEqual(finding["verdict"], "phantom")


class Usage(ScenarioTest):
    def test_a_path_names_a_scenario(self):
        self.stackrace("scenario", "scenarios/Base-Frame-First.c")

    def test_refusals(self):
        self.assert_refused("scenario", "chunk-short-red", cause="did you mean 'chunk-short-read'")
        self.assert_refused("scenario", "--rr", cause="name it")
        self.assert_refused("scenario", "--samples", "0", cause="--samples")
        self.assert_refused("scenario", "frame-ref-leak", "--python", "3.14", cause="--python")


class MockRr(ScenarioTest):
    def test_a_hit_is_recorded_packed_and_replayed(self):
        name = "cleared-frame-as-native"
        report = self.stackrace_json(
            *("scenario", name, "--bug", name, "--free", "--samples", PLENTY, "--rr"),
            *("--rr-command", MOCK_RR, "--rr-flags", "-W", "--out", self.temporary_directory()),
            code=1,
        )
        self.assertEqual(report["findings"][0]["verdict"], "phantom")
        self.assertTrue(os.path.exists(report["rr"]["trace"] + "/packed"))
        self.assertIn(" replay -W ", report["rr"]["debug"])

    def test_a_clean_run_leaves_no_trace(self):
        out = self.temporary_directory()
        result = self.stackrace(
            *("scenario", "base-frame-first", "--free", "--samples", 10, "--recordings", 2),
            *("--rr", "--rr-command", MOCK_RR, "--out", out),
        )
        self.assertIn("no failure in 2 recordings", result.stdout)
        self.assertEqual(list(out.iterdir()), [])

    def test_an_rr_that_cannot_record_is_named_with_its_cure(self):
        complaint = {"MOCK_RR_COMPLAINT": "Unable to open performance counter"}
        self.assert_refused(
            *("scenario", "base-frame-first", "--rr", "--rr-command", MOCK_RR),
            cause="no hardware performance counters.*STACKRACE_RR",
            code=3,
            env=os.environ | complaint,
        )


class RealRr(ScenarioTest):
    """With the rr of STACKRACE_RR and STACKRACE_RR_FLAGS. It may skip even in CI."""

    def record(self, *arguments):
        out = self.temporary_directory()
        result = support.execute(support.STACKRACE, *arguments, "--rr", "--json", "--out", out)
        if result.returncode == 3:
            self.skipTest(result.stderr.strip())
        self.assertEqual(result.returncode, 1, result.stderr)
        report = json.loads(result.stdout)
        self.assertTrue(os.path.exists(report["rr"]["trace"] + "/events"))
        self.assertRegex(report["rr"]["debug"], r" replay .*-f \d+ ")
        return report["findings"][0]["verdict"]

    def test_a_free_scenario(self):
        name = "cleared-frame-as-native"
        self.assertEqual(self.record("scenario", name, "--bug", name, "--free"), "phantom")

    def test_a_case(self):
        name = "code-address-reuse"
        case = support.SOURCE / f"corpus/regressions/{name}.case"
        self.assertEqual(self.record("replay", case, "--bug", name), "stale")


if __name__ == "__main__":
    support.main()
