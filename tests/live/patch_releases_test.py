"""dump, layout and record on each interpreter in STACKRACE_PATCH_RELEASES.

CI has one for each older layout. scripts/try_releases.sh runs this on every release.
"""

import live

import support


class PatchReleases(live.TestCase):
    sanitizer = "none"

    def each_python(self, check):
        for python in support.pythons_in("STACKRACE_PATCH_RELEASES") or support.skip(
            "STACKRACE_PATCH_RELEASES names no Python"
        ):
            with self.subTest(python.release):
                check(python)
            self.doCleanups()

    def check_dump(self, python):
        self.assert_threads_agree(self.start(python.path, live.TARGETS / "stacks.py"))
        self.assert_tasks_agree(python)

    def check_layout(self, python):
        self.assertEqual(self.stackrace_json("layout", python.path)["differences"], [])

    def check_record(self, python):
        path = self.temporary_directory() / "calls.rec"
        workload = support.SOURCE / "scenarios/workloads/calls.py"
        options = ("-o", path, "--recorder", "stepper", "--timeout", support.PATIENCE_SECONDS)
        self.stackrace("record", *options, "--", python.path, "-B", "-S", workload, "1")
        options = ("--advances", 0, "--no-faults", "--sanitizer", "none", "--out", path.parent)
        result = self.stackrace_json("explore", path, *options)
        self.assertGreater(result["verdicts"]["exact"], result["executions"])

    def test_dump_agrees_with_the_interpreter(self):
        self.each_python(self.check_dump)

    def test_the_chosen_layout_is_its_own(self):
        self.each_python(self.check_layout)

    def test_a_recording_explores_clean(self):
        self.each_python(self.check_record)


support.main()
