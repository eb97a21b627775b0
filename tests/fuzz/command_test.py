"""`stackrace fuzz`, and the fuzzers as programs."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import time
from pathlib import Path

import fuzzing

import support

EASY_BUG = "non-ascii-name"


def list_files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


class CommandTest(fuzzing.TestCase):
    def test_all_targets_share_the_runs_and_leave_nothing_behind(self):
        before = list_files(fuzzing.CORPUS)
        runs = 2750
        summary = self.fuzz("--runs", runs, "--jobs", 2, env=os.environ | {"TMPDIR": self.scratch})
        shares = {name: counts["executions"] for name, counts in summary["targets"].items()}
        self.assertEqual((set(shares), sum(shares.values())), (set(fuzzing.TARGETS), runs))
        self.assertGreater(min(shares.values()), runs / 20)
        self.assertEqual((summary["executions"], summary["findings"]), (runs, []))
        self.assertEqual(list(self.scratch.iterdir()), [])
        self.assertEqual(list_files(fuzzing.CORPUS), before)

    def test_a_seed_repeats_its_search(self):
        first, again, other = (
            self.fuzz("race", "--empty-corpus", "--runs", 1000, "--seed", seed)["verdicts"]
            for seed in (7, 7, 8)
        )
        self.assertEqual(first, again)
        self.assertNotEqual(first, other)

    def test_a_finding_is_one_case_with_a_command_that_replays_it(self):
        arguments = ("race", "--empty-corpus", "--runs", 50_000, "--bug", EASY_BUG)
        text = self.stackrace("fuzz", *arguments, "--out", self.out, code=1).stdout
        self.assertRegex(text, r"WITH A WHOLE FRAME +DEEPEST STACK\nrace +\d+ +[\d.]+% +\d+")
        (finding,) = self.fuzz(*arguments, code=1)["findings"]
        self.assertEqual(list(self.out.iterdir()), [Path(finding["case"])])
        self.assertIn(finding["replay"], text)
        self.assertEqual(support.execute(*shlex.split(finding["replay"])).returncode, 1)

    def test_keep_going_lists_each_finding_once_and_accept_passes_over_them(self):
        arguments = ("race", "--runs", 3000, "--bug", f"{EASY_BUG},base-frame-first")
        summary = self.fuzz(*arguments, "--keep-going", code=1)
        lines = [
            f"{finding['verdict']}: {finding['reason']} # known" for finding in summary["findings"]
        ]
        self.assertEqual(len(lines), len(set(lines)))
        self.assertGreaterEqual(len(lines), 2)
        self.assertEqual(summary["executions"], 3000)
        accepted = self.scratch / "accepted"
        accepted.write_text("\n".join(["stackrace accepted 1", *lines]))
        arguments = ("race", "--runs", 1000, "--bug", "base-frame-first", "--accept", accepted)
        summary = self.fuzz(*arguments)
        self.assertEqual(summary["executions"], 1000)
        self.assertGreater(summary["verdicts"]["lost"], 0)

    def test_python_fixes_the_build(self):
        layout = self.scratch / "my build.layout"
        layout.write_bytes((support.SOURCE / "layouts/3.15.layout").read_bytes())
        arguments = ("race", "--runs", 2000, "--bug", "base-frame-first", "--python")
        self.fuzz(*arguments, "3.13")
        (finding,) = self.fuzz(*arguments, layout, code=1)["findings"]
        self.assertEqual(support.execute(*shlex.split(finding["replay"])).returncode, 1)

    def test_a_kept_corpus_only_grows(self):
        corpus = self.scratch / "corpus"
        self.fuzz("code", "--empty-corpus", "--runs", 500, "--corpus", corpus)
        first = list_files(corpus / "code")
        self.fuzz("code", "--empty-corpus", "--runs", 2000, "--corpus", corpus, "--seed", 2)
        self.assertGreater(len(first), 0)
        self.assertLess(first.items(), list_files(corpus / "code").items())

    def test_a_corpus_that_cannot_be_written_is_read_and_said_to_be_so(self):
        corpus = self.scratch / "corpus"
        self.fuzz("code", "--empty-corpus", "--runs", 200, "--corpus", corpus)
        before = list_files(corpus)
        (corpus / "code").chmod(0o555)
        self.addCleanup((corpus / "code").chmod, 0o755)
        arguments = ("fuzz", "code", "--runs", 300, "--corpus", corpus)
        result = self.stackrace(*arguments, preexec_fn=support.obey_permissions)
        self.assertRegex(result.stderr, "new inputs were not kept: .*code: Permission denied")
        self.assertEqual(list_files(corpus), before)

    def test_a_finding_needs_no_disk(self):
        nowhere = self.scratch / "nowhere"
        (nowhere / "race").mkdir(parents=True)
        for folder in nowhere / "race", nowhere:
            folder.chmod(0o555)
        arguments = ("race", "--runs", 3000, "--bug", EASY_BUG, "--corpus", nowhere)
        options = {"env": os.environ | {"TMPDIR": nowhere}, "preexec_fn": support.obey_permissions}
        self.out = nowhere
        (finding,) = self.fuzz(*arguments, code=1, **options)["findings"]
        self.assertIsNone(finding["case"])
        case = self.scratch / "pasted.case"
        case.write_text(finding["text"])
        self.stackrace("replay", case, "--bug", EASY_BUG, code=1)

    def test_the_other_sanitizers(self):
        for sanitizer in ("none", "thread", "memory"):
            with self.subTest(sanitizer):
                summary = self.fuzz("race", "--runs", 400, "--sanitizer", sanitizer)
                self.assertEqual(summary["executions"], 400)

    def test_ctrl_c_ends_with_a_summary(self):
        child = subprocess.Popen(
            [support.STACKRACE, "fuzz", "race", "--json", "--seconds", "600", "--out", self.out],
            env=os.environ | {"TMPDIR": self.scratch},
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        self.addCleanup(child.kill)
        while child.poll() is None and not list(self.scratch.glob("*/race/*")):
            time.sleep(0.01)
        os.killpg(child.pid, signal.SIGINT)
        output, _ = child.communicate(timeout=support.PATIENCE_SECONDS)
        self.assertEqual(child.returncode, 2)
        self.assertGreater(json.loads(output)["executions"], 0)
        self.assertEqual(list(self.scratch.iterdir()), [])

    def test_bad_usage(self):
        self.assert_refused("fuzz", "rcae", cause="unknown target 'rcae'.* race")
        self.assert_refused("fuzz", "any", cause="unknown target")
        self.assert_refused("fuzz", "--jobs", 0, cause="--jobs takes")
        missing = os.environ | {"TMPDIR": self.scratch / "missing"}
        self.assert_refused("fuzz", cause="TMPDIR", code=3, env=missing)


class ProgramTest(fuzzing.TestCase):
    race = fuzzing.FUZZERS / "race"

    def crash(self, bug, **variables):
        flags = ("-seed=1", "-runs=100000", "-exact_artifact_path=crash")
        return self.run_fuzzer(self.race, *flags, STACKRACE_BUG=bug, **variables)

    def test_each_verdict_has_its_own_message_and_function(self):
        for bug, name in (
            ("code-address-reuse", "stale_name"),
            ("base-frame-first", "lost_thread"),
        ):
            with self.subTest(bug):
                log = self.crash(bug).stderr
                self.assertRegex(log, rf"\A(?:(?!DEDUP_TOKEN).*\n)*DEDUP_TOKEN: {name}\n")
                self.assertIn(f"\nASSERTION FAILED: {name}\n", log)
                self.assertRegex(log, rf"#\d+ \S+ in (\S*_)?abort.*\n *#\d+ \S+ in {name} ")

    def test_libfuzzer_can_minimise_a_crash(self):
        self.crash("code-address-reuse", ASAN_OPTIONS="symbolize=0")
        with (self.scratch / "crash").open("ab") as file:
            file.write(b"\x02\x00" * 5)  # five more samples
        flags = ("-minimize_crash=1", "-runs=300", "-seed=1", "-exact_artifact_path=small")
        variables = {"STACKRACE_BUG": "code-address-reuse", "ASAN_OPTIONS": "symbolize=0"}
        self.run_fuzzer(self.race, *flags, "crash", **variables)
        small = self.scratch / "small"
        self.assertLess(small.stat().st_size, (self.scratch / "crash").stat().st_size)
        self.stackrace("replay", small, "--bug", "code-address-reuse", code=1)

    def searched_target(self, program):
        """The first byte of the inputs that it makes."""
        corpus = self.temporary_directory()
        self.run_fuzzer(program, "-seed=1", "-runs=50", corpus)
        (number,) = {path.read_bytes()[0] for path in corpus.iterdir()}
        return number

    def test_the_name_of_the_file_chooses_the_target(self):
        numbers = {name: self.searched_target(fuzzing.FUZZERS / name) for name in fuzzing.TARGETS}
        self.assertEqual(len(set(numbers.values())), len(numbers))
        copy = shutil.copy(self.race, self.scratch / "stackrace_stack_chunk_fuzzer")
        (self.scratch / "frame").symlink_to(copy)
        self.assertEqual(self.searched_target(self.scratch / "frame"), numbers["stack_chunk"])
        for name in "stackrace", "frame-race":
            result = self.run_fuzzer(shutil.copy(self.race, self.scratch / name), "-runs=1")
            self.assertEqual(result.returncode, 2)
            self.assertRegex(result.stderr, rf"\Astackrace: rename '{name}'.*\n\Z")

    def test_a_bad_variable_is_refused(self):
        for name in ("STACKRACE_BUG", "STACKRACE_PYTHON"):
            result = self.run_fuzzer(self.race, "-runs=1", **{name: "nonsense"})
            self.assertEqual(result.returncode, 2)
            self.assertRegex(result.stderr, r"\Astackrace: .*nonsense.*\n\Z")


if __name__ == "__main__":
    support.main()
