"""Exit 0 means that the work was done: no cap, skip, signal or misread file passes for it."""

import gzip
import os
import random
import resource
import shutil
import signal
import subprocess
import zipfile

import searching

import support

KNOWN = "stackrace accepted 1\ngarbled: a wrong name  # known\n"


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


class Limits(searching.TestCase):
    def interrupt(self, number, *arguments):
        """Sends the signal once the command has started a worker."""
        command = [support.STACKRACE, *map(str, arguments), "--out", self.out]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
            children = f"/proc/{child.pid}/task/{child.pid}/children"
            while child.poll() is None and not open(children).read():  # noqa: SIM115
                os.sched_yield()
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
