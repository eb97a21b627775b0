"""Exit 0 means that the work was done: no cap, skip, signal or misread file passes for it."""

import gzip
import os
import random
import resource
import shutil
import signal
import subprocess
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import searching

import support

KNOWN = "stackrace accepted 1\ngarbled: a wrong name  # known\n"
QUICK = "--effort", 0
PLAIN = "--sanitizer", "none"


def is_pending(pid):
    with open(f"/proc/{pid}/status") as status:
        return any(line.startswith("ShdPnd") and int(line.split()[1], 16) for line in status)


class Accepting(searching.TestCase):
    def accept(self, text):
        (self.folder / "accepted.txt").write_text(text)
        return "--accept", self.folder / "accepted.txt"

    def test_many_accepted_findings_hide_no_new_one(self):
        threads = range(2, 100)
        steps = "code a text=latin1\n" + "".join(f"thread {n}\ncall a\n" for n in threads)
        steps += "sample\n" + "".join(f"thread {n}\nreturn\n" for n in threads)
        case = self.write_case(steps + "thread 1\ncode b extra-lines=9000\ncall b\n", python="3.14")
        bugs = "--bug", "non-ascii-name,linetable-cap-too-small", *self.accept(KNOWN)
        for command in ("regress", "--effort", 0), ("fuzz", "--runs", 3):
            result = self.search(command[0], case, *command[1:], *bugs, code=1)
            self.assertEqual([f["verdict"] for f in result["findings"]], ["lost"], command[0])

    def test_an_accepted_finding_hides_no_leak(self):
        case = self.write_case("code a text=latin1\ncall a\n")
        options = "--effort", 0, "--bug", "non-ascii-name", *self.accept(KNOWN)
        result = self.altered("leaks", "regress", case, *options, code=1)
        self.assertEqual([finding["verdict"] for finding in result["findings"]], ["bloat"])

    def test_a_leak_shows_whatever_the_adapter_says_of_its_memory(self):
        result = self.altered("leaks", "replay", self.write_case("call a\n"), code=1)
        self.assertEqual(searching.identities(result), [("bloat", "memory outlasted its release")])

    def test_a_scenario_applies_an_entry_s_qualifiers(self):
        name = "code-address-reuse"
        (finding,) = self.search("scenario", name, "--bug", name, code=1)["findings"]
        for qualifier, code in {
            "with=code": 0,
            "with=yield": 1,
            f"case={name}.case": 0,
            f"case={name}": 0,
            "case=other*": 1,
        }.items():
            entry = f"{finding['verdict']} {qualifier}: {finding['reason']}  # known"
            accept = self.accept(f"stackrace accepted 1\n{entry}\n")
            result = self.search("scenario", name, "--bug", name, *accept, code=code)
            self.assertEqual(len(result["accepted"]), 1 - code, qualifier)


class Files(searching.TestCase):
    def test_a_foreign_format_is_named(self):
        case = self.write_case("call a\n", "cases/good.case")
        with zipfile.ZipFile(self.folder / "cases/seeds.zip", "w") as archive:
            archive.write(case, case.name)
        (self.folder / "cases/packed.case.gz").write_bytes(gzip.compress(case.read_bytes()))
        (self.folder / "cases/packed.case").write_bytes(gzip.compress(case.read_bytes()))
        shutil.copy(shutil.which("true"), self.folder / "cases/program")
        errors = self.search("regress", case.parent, code=2)["errors"]
        causes = {error["name"]: error["cause"].partition(", but ")[2] for error in errors}
        self.assertEqual(len(causes), 4)
        for name, kind in ("seeds.zip", "zip"), ("packed.case.gz", "gzip"), ("program", "ELF"):
            self.assertIn(kind, causes[name])

    def test_bytes_that_no_fuzzer_would_run_are_refused(self):
        path = self.folder / "input"
        for content, cause in (random.Random(1).randbytes(30000), "128 steps"), (b"", "empty"):
            path.write_bytes(content)
            self.assert_refused("replay", path, cause=cause)

    def test_a_case_saved_as_txt_is_not_passed_over(self):
        self.write_case("call a\n", "cases/plain.case")
        self.write_case("code a text=latin1\ncall a\n", "cases/from-an-issue.case.txt")
        (self.folder / "cases/notes.txt").write_text("Nothing to run.\n")
        self.search("regress", self.folder / "cases")
        self.search("regress", self.folder / "cases", "--bug", "non-ascii-name", code=1)

    def test_an_error_that_every_case_has_is_said_once(self):
        cases = [self.write_case("jump\n", f"cases/{number}.case") for number in range(30)]
        for arguments in ("regress", cases[0].parent), ("replay", *cases):
            lines = self.stackrace(*arguments, code=2).stderr.splitlines()
            self.assertEqual(len(lines), 2, lines)
            self.assertIn("29 more files had the same error", lines[1])

    def test_a_read_only_corpus_is_still_read(self):
        corpus = self.folder / "corpus"
        corpus.mkdir(0o555)
        options = {"preexec_fn": support.obey_permissions}
        result = self.stackrace("fuzz", "race", "--runs", 200, "--corpus", corpus, **options)
        self.assertIn("new inputs were not kept", result.stderr)
        self.assertIn("200 executions", result.stdout)

    def test_a_case_knows_its_layout_file(self):
        layout = self.folder / "own.layout"
        shutil.copy(support.SOURCE / "layouts/3.13.layout", layout)
        case = self.write_case("code a text=latin1\ncall a\n", python=layout.name)
        bug = "--bug", "non-ascii-name"
        saved = self.search("shrink", case, *bug, code=1)["findings"][0]["case"]
        layout.write_bytes(layout.read_bytes().replace(b"\n", b"\r\n"))
        self.search("replay", saved, *bug, code=1)
        shutil.copy(support.SOURCE / "layouts/3.14.layout", layout)
        self.assert_refused("replay", saved, *bug, cause="own.layout has changed")


class Reports(searching.TestCase):
    def test_a_baseline_of_other_cases_is_an_error(self):
        baseline = self.folder / "baseline.json"
        self.search("regress", self.write_case("call a\n"), *QUICK, "--save-baseline", baseline)
        other = self.write_case("call a\n", "other.case")
        result = self.stackrace("regress", other, *QUICK, "--baseline", baseline, code=2)
        self.assertIn("nothing was compared", result.stderr)

    def test_an_earlier_junit_report_does_not_outlast_an_error(self):
        case, junit = self.write_case("loop uvloop\n"), self.folder / "junit.xml"
        for code, errors, path in (0, "0", case), (2, "1", self.folder / "absent"):
            self.stackrace("regress", path, *QUICK, "--junit", junit, code=code)
            self.assertEqual(ElementTree.parse(junit).find("testsuite").get("errors"), errors)

    def test_a_replay_lists_the_files_that_it_could_not_follow(self):
        early = self.write_case("call a\nadvance\ncall b\n", "early.case")
        bad, page = self.write_case("jump\n", "bad.case"), self.folder / "page.html"
        result = self.search("replay", early, bad, "--html", page, code=2)
        self.assertEqual(result["drifted"], [str(early)])
        self.assertEqual([error["name"] for error in result["errors"]], [str(bad)])
        self.assertRegex(page.read_text(), r"early.case: clean.*never came.*\n.*bad.case:3")

    def test_a_store_past_a_recording_s_end_is_drift(self):
        stores = self.stackrace_json("instants", self.record(searching.WORKLOADS / "calls.py"))
        case = self.folder / "late.case"
        for past, drifted in (0, 0), (1, 1):
            step = f"sample stores={stores['stores'] + past}"
            case.write_text(f"stackrace case 1\nrecording input.rec\n{step}\n")
            for command in ("replay",), ("regress", *QUICK):
                self.assertEqual(len(self.search(*command, case)["drifted"]), drifted)

    def test_no_cause_is_made_up(self):
        wrong = "code c text=latin1\ncall c\n"
        bug = "--bug", "non-ascii-name"
        case = self.write_case("call a\n" + "code b\ncall b\nsample\nreturn\n" * 8000 + wrong)
        (finding,) = self.search("replay", case, *bug, *PLAIN, code=1)["findings"]
        self.assertIn("past the end of the trace", finding["cause"])
        self.assertIsNone(finding["guilty_read"])
        result = self.altered("probes null", "replay", self.write_case(wrong), *bug, code=1)
        self.assertIn("name of cé, on a still target", result["findings"][0]["cause"])

    def test_a_binary_is_no_crash_log(self):
        path, frames = self.folder / "log", b"\n#0 0x7fa8 Frame::read\n"
        for start, cause in (b"\177ELF", "ELF"), (random.Random(1).randbytes(9000), "binary data"):
            path.write_bytes(start + frames)
            self.assert_refused("reproduce", path, cause=cause)


class Limits(searching.TestCase):
    def interrupt(self, number, *arguments, twice=False):
        """Sends the signal once the command has started a worker."""
        command = [support.STACKRACE, *map(str, arguments), "--out", self.out]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
            children = Path(f"/proc/{child.pid}/task/{child.pid}/children")
            while child.poll() is None and not children.read_text():
                os.sched_yield()
            child.send_signal(number)
            while twice and child.poll() is None and is_pending(child.pid):
                os.sched_yield()
            if twice:
                child.send_signal(number)
            output, errors = child.communicate()
        return child.returncode, output.decode(), errors.decode()

    def test_an_interrupted_search_is_not_clean(self):
        case = self.write_case("call a times=200\nreturn times=200\n")
        for number, *arguments in (
            (signal.SIGTERM, "fuzz", "--seconds", 600),
            (signal.SIGINT, "fuzz", case, "--seconds", 600),
            (signal.SIGTERM, "explore", case, "--advances", 8),
            (signal.SIGINT, "regress", "--jobs", 2, "--effort", 10**9),
        ):
            code, output, errors = self.interrupt(number, *arguments)
            self.assertEqual(code, 2, arguments)
            self.assertIn("interrupted", errors)
            self.assertNotIn("No findings.", output)

    def test_one_long_run_stops_when_told(self):
        case = self.write_case("call a times=8000\n" + "sample\n" * 90000)
        code, _, errors = self.interrupt(signal.SIGTERM, "replay", case)
        self.assertEqual((code, "interrupted" in errors), (2, True))

    def test_a_signal_that_timeout_sends_twice_is_one(self):
        code, output, _ = self.interrupt(signal.SIGTERM, "fuzz", "--seconds", 600, twice=True)
        self.assertEqual((code, "No findings so far" in output), (2, True))

    def test_a_command_that_waits_for_its_input_stops_when_told(self):
        pipe = self.folder / "pipe"
        os.mkfifo(pipe)
        command = [support.STACKRACE, "reproduce", pipe]
        with subprocess.Popen(command, stderr=subprocess.PIPE) as child, pipe.open("w"):
            child.terminate()
            self.assertIn(b"interrupted", child.communicate()[1])
        self.assertEqual(child.returncode, 2)

    def test_a_signal_from_outside_is_no_crash(self):
        case = self.write_case("call a\ncall b\ncall c\n")
        baseline = self.folder / "baseline.json"
        result = self.altered("hung up", "regress", case, "--save-baseline", baseline, code=3)
        self.assertFalse(baseline.exists())
        self.assertIn("from outside", result["errors"][0]["cause"])

    def test_a_closed_stream_changes_no_result(self):
        case = searching.ready_case("frame-slot-reused")
        arguments = "explore", case, "--bug", "frame-slot-reused", *PLAIN
        usual = self.search(*arguments, code=1)
        closed = self.search(*arguments, code=1, preexec_fn=lambda: (os.close(0), os.close(2)))
        self.assertEqual(closed["verdicts"], usual["verdicts"])

    def test_every_advance_on_one_read_counts(self):
        steps = searching.SLOT_CASE.replace("sample\n", "sample\n" + "advance of=chunk\n" * 8)
        case = self.write_case(steps + "advance of=chunk\n")
        self.search("replay", case, "--bug", "frame-slot-reused", code=1)

    def test_the_time_spent_serving_a_read_is_no_hang(self):
        cues = (f"advance of=chunk read=2 byte={8000 - n // 12}\n" for n in range(90000))
        self.search("replay", self.write_case("call a times=150\nsample\n" + "".join(cues)), *PLAIN)

    def test_a_gate_says_that_a_sample_was_too_long_to_race(self):
        case = self.write_case("code b\n" * 3000 + "call a\nsample\ncall b\n")
        result = self.altered("rereads", "regress", case, *PLAIN, code=2)
        self.assertIn("was not raced", result["errors"][0]["cause"])

    def test_many_samples_of_one_address_replay(self):
        case = self.write_case("call a\n" + "code b\ncall b\nsample\nreturn\n" * 20000)
        self.assertEqual(self.search("replay", case)["verdicts"]["exact"], 20001)

    def test_a_limit_on_addresses_rules_out_only_the_sanitizers(self):
        limit = 4 << 30
        options = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_AS, (limit, limit))}
        case = self.write_case("call a\n")
        self.assertIn("Usage", self.stackrace("--help", **options).stdout)
        for command in ("replay",), ("explore",), ("fuzz", "--runs", 100):
            self.search(command[0], case, *command[1:], "--sanitizer", "none", **options)
        self.assert_refused("replay", case, code=3, cause="--sanitizer none", **options)


support.main()
