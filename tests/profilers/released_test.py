"""The built-in profilers: right on a still target, and wrong where docs/findings.md says."""

import os
import re
import shutil
import sys
import tempfile
from pathlib import Path

import support

REPRODUCE = support.SOURCE / "scenarios/profilers/reproduce.py"
PROGRAM = """\
import _thread, signal, time
class Job:
    def wait(self, lock):
        lock.release()
        time.sleep(1000)
    def stop(self):
        signal.raise_signal(signal.SIGSTOP)
lock = _thread.allocate_lock()
lock.acquire()
_thread.start_new_thread(Job().wait, (lock,))
lock.acquire()
Job().stop()
"""


class Released(support.TestCase):
    def check_still_target(self, unwinder, builds):
        """Two threads and a method, in a path with a space, in two samples and the closing one."""
        # No accent, which most of them garble.
        folder = Path(tempfile.mkdtemp(prefix="stackrace ", dir="/tmp"))
        self.addCleanup(shutil.rmtree, folder)
        (folder / "still.py").write_text(PROGRAM)
        case = folder / "still.case"
        case.write_text("stackrace case 1\nrecording still.rec\nsample\nsample\n")
        for build in builds.split():
            with self.subTest(build):
                python = support.need_python(build).path
                record = ("record", "-o", folder / "still.rec", "--instructions", 1)
                record += ("--recorder", "stepper")  # it starts sooner
                self.stackrace(*record, "--", python, folder / "still.py")
                report = self.stackrace_json("replay", case, "--unwinder", unwinder)
                self.assertEqual({k: n for k, n in report["verdicts"].items() if n}, {"exact": 6})

    def test_tachyon_reads_a_still_target(self):
        self.check_still_target("tachyon", "3.14 3.14t 3.15")
        self.check_still_target("tachyon-native", "3.15")

    def test_tachyon_and_the_core_agree_with_the_recorded_tasks(self):
        """A task starts, is awaited and ends. Each sample judges one or two tasks."""
        folder = self.temporary_directory()
        recording = folder / "tasks.rec"
        script = REPRODUCE.with_name("task_tree.py")
        python = support.need_python("3.15").path
        stores = self.stackrace_json("record", "-o", recording, "--", python, script)["stores"]
        samples = [f"sample stores={store}" for store in range(0, stores, 23)]
        case = folder / "tasks.case"
        case.write_text("\n".join(["stackrace case 1", "recording tasks.rec", *samples]))
        tasks = self.stackrace_json("replay", case, "--unwinder", "tachyon-async")["verdicts"]
        self.assertGreater(tasks["exact"], 1.3 * len(samples))
        with_threads = self.stackrace_json("replay", case)["verdicts"]
        self.assertGreater(with_threads["exact"], 2.3 * len(samples))

    def test_tachyon_misses_an_awaited_generator(self):
        support.need_python("3.15.1")
        self.reproduce("tachyon-await-generator")

    def test_py_spy_reads_a_still_target(self):
        support.need_release("py-spy", "0.4.2")
        self.check_still_target("py-spy", "3.11 3.12 3.13 3.14")

    def test_austin_reads_a_still_target(self):
        support.need_release("austin", "3.7.0")
        self.check_still_target("austin", "3.11 3.12 3.13")

    def test_pystack_reads_a_still_target(self):
        support.need_release("pystack", "1.6.0")
        self.check_still_target("pystack", "3.11 3.12 3.13 3.13t 3.14 3.14t")

    def test_the_maps_have_the_stack_of_a_thread_that_started_in_the_window(self):
        """pystack follows no pointer that its maps lack, and on 3.11 a cframe is on that stack."""
        support.need_release("pystack", "1.6.0")
        support.need_python("3.11")
        case = self.temporary_directory() / "thread.case"
        case.write_text("stackrace case 1\npython 3.11\nthread 2\ncall a\n")
        report = self.stackrace_json("replay", case, "--unwinder", "pystack", "--sanitizer=none")
        self.assertEqual({k: n for k, n in report["verdicts"].items() if n}, {"exact": 3})

    def reproduce(self, name):
        out = self.temporary_directory()
        environment = os.environ | {"STACKRACE_BUILD": str(support.BUILD)}
        result = support.execute(sys.executable, REPRODUCE, name, "--out", out, env=environment)
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
        self.assertIn("Stacks of ", result.stdout)
        return out

    def assert_replays_alike(self, out, verdict, *options):
        """Each of twenty replays starts the profiler anew, and tells the same story."""
        case = next(out.glob(f"{verdict}-*.case"))
        report = self.stackrace_json("replay", *[case] * 20, "--sanitizer=none", *options, code=1)
        self.assertEqual(len(report["findings"]), 20)
        self.assertEqual(len({finding["story"] for finding in report["findings"]}), 1)

    def test_tachyon_fails_on_a_native_frame(self):
        support.need_python("3.15.1")
        self.reproduce("tachyon-native-frame-first")

    def test_tachyon_fails_on_the_base_frame(self):
        support.need_python("3.15.1")
        self.reproduce("tachyon-base-frame-first")

    def test_py_spy_puts_a_leaf_under_the_wrong_caller(self):
        support.need_release("py-spy", "0.4.2")
        support.need_python("3.13.16")
        out = self.reproduce("py-spy-wrong-caller")
        self.assert_replays_alike(out, "torn", "--unwinder", "py-spy", "--strict")
        self.stackrace("regress", out, "--unwinder", "py-spy", "--strict", "--out", out, code=1)

    def test_austin_keeps_its_cache_between_samples_but_not_runs(self):
        """Shrinking to the two samples that it takes would fail if a reset kept anything."""
        support.need_release("austin", "3.7.0")
        support.need_python("3.13.16")
        cases = self.reproduce("austin-stale-code").glob("stale-*.case")
        self.assertEqual([case.read_text().count("\nsample") for case in cases], [2])

    def test_the_page_lists_what_the_script_reproduces(self):
        names = support.execute(sys.executable, REPRODUCE, "--help", env={"COLUMNS": "9999"}).stdout
        page = (support.SOURCE / "docs/findings.md").read_text()
        listed = re.findall(r"(?m)^\*\*`([a-z-]+)`:", page)
        self.assertEqual(sorted(listed), sorted(names.partition("Names: ")[2].split()))


if __name__ == "__main__":
    support.main()
