"""No finding is lost, and no file is damaged, whatever happens to a search."""

import json
import os
import resource
import signal
import subprocess
import time
from pathlib import Path

import searching
from searching import SLOT_CASE

import support

BUG = ("--bug", "frame-slot-reused", "--sanitizer", "none")


def live_members(group):
    members = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            state, _, process_group = stat.read_text().rpartition(")")[2].split()[:3]
        except OSError:
            continue
        if int(process_group) == group and state != "Z":
            members.append(stat.parent.name)
    return members


class Saving(searching.TestCase):
    def start(self, *arguments, name="explore"):
        command = [support.STACKRACE, name, *arguments, *BUG, "--json", "--out", self.out]
        process = subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, start_new_session=True
        )
        self.addCleanup(process.communicate)
        self.addCleanup(process.kill)
        return process

    def wait_until(self, condition):
        deadline = time.monotonic() + support.PATIENCE_SECONDS
        while not condition():
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.002)

    def start_endless_search(self):
        process = self.start(self.write_case(SLOT_CASE), "--advances=8", "--jobs=2")
        self.wait_until(lambda: any(self.out.glob("*.case")))
        return process

    def assert_saved_cases_replay(self):
        cases = list(self.out.glob("*.case"))
        self.assertTrue(cases)
        for case in cases:
            self.search("replay", case, *BUG, code=1)

    def test_ctrl_c(self):
        process = self.start_endless_search()
        os.killpg(process.pid, signal.SIGINT)
        result = json.loads(process.stdout.read())
        self.assertEqual(process.wait(), 1)
        self.assertTrue(result["interrupted"])
        self.assertFalse(result["finished"])
        listed = {Path(finding["case"]) for finding in result["findings"]}
        self.assertEqual(listed, set(self.out.iterdir()))
        self.assert_saved_cases_replay()

    def test_sigkill(self):
        process = self.start_endless_search()
        process.kill()
        process.wait()
        self.wait_until(lambda: not live_members(process.pid))
        self.assert_saved_cases_replay()

    def test_a_gate_that_is_stopped_keeps_its_finding_and_the_old_baseline(self):
        self.write_case(SLOT_CASE, name="cases/a.case")
        for number in range(200):
            self.write_case("call a\nstep\nreturn\n" * 200, name=f"cases/slow-{number}.case")
        baseline = self.folder / "baseline.json"
        baseline.write_text("old")
        endless = ("--effort=4000000000", "--jobs=2", "--save-baseline", baseline)
        for stop in signal.SIGINT, signal.SIGKILL:
            with self.subTest(stop):
                self.out = self.folder / stop.name
                process = self.start(self.folder / "cases", *endless, name="regress")
                self.wait_until(lambda: any(self.out.glob("*.case")))
                process.send_signal(stop)
                self.assertEqual(process.wait(), 1 if stop == signal.SIGINT else -stop)
                self.wait_until(lambda group=process.pid: not live_members(group))
                self.assert_saved_cases_replay()
                self.assertEqual(baseline.read_text(), "old")

    def test_two_runs_share_a_directory(self):
        case = self.write_case(SLOT_CASE)
        runs = [self.start(case, *more) for more in ((), (), ("--python=3.12",))]
        results = [json.loads(run.stdout.read()) for run in runs]
        listed = {Path(finding["case"]) for result in results for finding in result["findings"]}
        self.assertEqual(listed, set(self.out.iterdir()))
        self.assertEqual(results[0]["findings"], results[1]["findings"])
        self.assert_saved_cases_replay()

    def test_an_unwritable_directory(self):
        case = self.write_case(SLOT_CASE + "advance of=chunk\n")
        self.out = case / "out"  # not even root can make this
        environment = os.environ | {"TMPDIR": str(self.folder / "spare")}
        [finding] = self.search("shrink", case, *BUG, code=1, env=environment)["findings"]
        self.assertIn("cannot write", finding["trouble"])
        self.assertEqual(list((self.folder / "spare").iterdir()), [Path(finding["case"])])
        self.search("replay", finding["case"], *BUG, code=1)

    def test_a_full_disk(self):
        def leave_no_room():
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (16, 16))

        case = self.write_case(SLOT_CASE + "advance of=chunk\n")
        options = {"preexec_fn": leave_no_room, "env": os.environ | {"TMPDIR": str(self.out)}}
        [finding] = self.search("shrink", case, *BUG, code=1, **options)["findings"]
        self.assertIsNone(finding["case"])
        self.assertEqual(list(self.out.iterdir()), [])
        case.write_text(finding["text"])
        self.search("replay", case, *BUG, code=1)
        text = self.stackrace("shrink", case, *BUG, "--out", self.out, code=1, **options).stdout
        self.assertRegex(text, r"(?s)Not saved.*advance")

    def test_a_clean_run_writes_nothing(self):
        case = self.write_case(SLOT_CASE, name="cases/a.case")
        before = sorted(self.folder.rglob("*"))
        self.stackrace("regress", case.parent, "--effort=100", cwd=self.folder)
        self.assertEqual(sorted(self.folder.rglob("*")), before)


if __name__ == "__main__":
    support.main()
