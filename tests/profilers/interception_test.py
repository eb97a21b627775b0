"""What a profiler sees under stackrace, and what becomes of one that misbehaves."""

import ctypes
import os
import select
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import support

HERE = Path(__file__).resolve().parent
WORKLOADS = support.SOURCE / "scenarios/workloads"
SYSTEM_PYTHON = Path("/usr/bin/python3")
PR_SET_CHILD_SUBREAPER = 36


def mock(act, *arguments, python=sys.executable):
    words = [python, "-IS", HERE / "mock_profiler.py", act, "{pid}", *arguments]
    return " ".join(f'"{word}"' for word in words)


class Recorded(support.TestCase):
    """One recording of the tests' own interpreter or a newer one, shared by the tests."""

    interpreter = None

    @classmethod
    def setUpClass(cls):
        cls.folder = Path(tempfile.mkdtemp(prefix="stackrace é "))
        cls.addClassCleanup(shutil.rmtree, cls.folder)
        cls.python = cls.interpreter or support.pythons()[0].path
        cls.recording = cls.folder / "calls.rec"
        record = ("record", "-o", cls.recording, "--", cls.python, "-B", WORKLOADS / "calls.py", 1)
        support.execute(support.STACKRACE, *record, check=True)
        cls.case = cls.folder / "one sample.case"
        cls.case.write_text("stackrace case 1\nrecording calls.rec\nsample\n")

    def find(self, unwinder, verdict):
        """Gives the story of the one finding."""
        report = self.stackrace_json("replay", self.case, "--unwinder", unwinder, code=1)
        (finding,) = report["findings"]
        self.assertEqual(finding["verdict"], verdict, finding["story"])
        return finding["story"]

    def write_profiler(self, *settings):
        path = self.temporary_directory() / "my.profiler"
        path.write_text("\n".join(["stackrace profiler 1", *settings]))
        return path


class Interception(Recorded):
    def test_every_route_to_memory_gives_the_recording(self):
        self.assertIn("every route agrees", self.find(mock("routes", self.python), "lost"))

    def test_nothing_reaches_another_process(self):
        with subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as bystander:
            self.assertIn("all was refused", self.find(mock("meddle", bystander.pid), "lost"))
            self.assertEqual(bystander.communicate(b"alive")[0], b"alive")

    def test_each_copy_finds_its_files_as_they_were(self):
        report = self.explore(mock("rewound"), "--to", 1, code=1)
        self.assertEqual([finding["verdict"] for finding in report["findings"]], ["lost"])

    def explore(self, unwinder, *options, code):
        return self.stackrace_json(
            "explore",
            *(self.recording, "--unwinder", unwinder, "--out", self.temporary_directory()),
            *("--advances", 0, "--caches", "cold", *options),
            code=code,
        )

    def test_dump_is_a_profiler_like_any_other(self):
        """Forked from a frozen copy or started afresh by a wrapper, it is judged alike."""
        dump = [f"{support.STACKRACE}-none", "dump", "--json", "--native", "{pid}"]
        direct = " ".join(f'"{word}"' for word in dump)
        wrapped = f"sh -c '\"$@\"; exit' sh {direct}"
        window = ("--no-faults", "--to", 200)
        verdicts = [self.explore(each, *window, code=0)["verdicts"] for each in (direct, wrapped)]
        self.assertEqual(verdicts[0], verdicts[1])
        self.assertGreater(verdicts[0]["exact"], 10)


class OrdinaryUser(Recorded):
    interpreter = SYSTEM_PYTHON  # the others may lie in root's home

    def test_it_needs_no_rights(self):
        folder = self.temporary_directory()
        for source in support.STACKRACE, self.recording, self.case, HERE / "mock_profiler.py":
            shutil.copy(source, folder)
        for path in folder, *folder.iterdir():
            path.chmod(0o755)
        unwinder = mock("routes", self.python, python=self.python).replace(str(HERE), str(folder))
        nobody = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}
        replay = (folder / "stackrace", "replay", self.case.name, "--unwinder", unwinder)
        result = support.execute(*replay, cwd=folder, **nobody)
        self.assertIn("every route agrees", result.stdout, result.stderr)


class Misbehaviour(Recorded):
    def test_a_fatal_signal_is_a_crash_with_its_story(self):
        story = self.find(mock("abort"), "crash")
        self.assertRegex(story, r"(?s)crash: ABRT.*read 1.*last words")

    def test_an_uncaught_exception_is_a_crash(self):
        self.assertIn("crash: uncaught IndexError", self.find(mock("raise"), "crash"))

    def test_a_very_long_traceback_is_a_crash(self):
        self.assertIn("crash: uncaught RecursionError", self.find(mock("recurse"), "crash"))

    def test_a_crash_under_a_shell_is_a_crash(self):
        self.assertIn("crash: ABRT", self.find(f"sh -c '\"$@\"; exit' sh {mock('abort')}", "crash"))

    def test_a_spin_is_a_hang(self):
        self.assertIn("read 1", self.find(mock("spin"), "hang"))

    def test_a_slow_attachment_is_no_hang(self):
        settings = "samples sleep", "attached output", "omits threads"
        profiler = self.write_profiler(f"command {mock('attach_slowly')}", *settings)
        self.stackrace("replay", self.case, "--unwinder", profiler)

    def test_endless_reading_is_a_hang(self):
        self.assertIn("budget", self.find(mock("read_on"), "hang"))

    def test_an_error_fails_the_sample(self):
        self.assertIn("Error: a torn frame", self.find(mock("exit"), "lost"))

    def test_a_sampler_that_exits_has_lost_its_samples(self):
        profiler = self.write_profiler(f"command {mock('exit')}", "samples sleep", "name mock")
        self.assertIn("mock has stopped sampling: Error: a torn", self.find(profiler, "lost"))

    def test_sigkill_leaves_no_process(self):
        fifo = self.temporary_directory() / "pids"
        os.mkfifo(fifo)
        command = [support.STACKRACE, "replay", self.case, "--unwinder", mock("linger", fifo)]
        with subprocess.Popen(command, start_new_session=True) as stackrace:
            watches = [os.pidfd_open(int(pid)) for pid in fifo.read_text().split()]
            os.killpg(stackrace.pid, signal.SIGKILL)
        self.assertEqual(len(watches), 3)
        for watch in watches:
            self.assertTrue(select.select([watch], [], [], support.PATIENCE_SECONDS)[0])
            os.close(watch)


class Output(Recorded):
    AUSTIN = b"P1;T0:1;/w.py:f:1 5\n"
    HEADING = b"Traceback for thread 1 [] (most recent call last):\n"
    PYSTACK = HEADING + b'    (Python) File "/w.py", line 1, in f\n\n'

    def printing(self, output, first, later=None, *words):
        folder = self.temporary_directory()
        (folder / "first").write_bytes(first)
        (folder / "later").write_bytes(first if later is None else later)
        loops = output == "austin" or "loop" in words
        settings = ["samples sleep", "attached output"] * loops
        command = mock("print", folder, *["loop"] * loops, *words)
        return self.write_profiler(f"command {command}", f"output {output}", *settings)

    def refuse(self, profiler, cause="not in its format"):
        self.assert_refused("replay", self.case, "--unwinder", profiler, cause=cause, code=3)

    def test_what_is_not_understood_is_never_judged(self):
        for output, text in (
            *((output, b"") for output in ("json", "py-spy", "austin", "pystack")),
            ("austin", b"MOJ\x03\x01austin\x004.1.0\x00"),
            ("austin", b"P1;T0:1;f (/w.py:1) 5\n"),
            ("pystack", self.HEADING + b"    (Python) /w.py:1 f\n\n"),
            ("py-spy", b'[{"tid": 1, "frames": []}]'),
        ):
            with self.subTest(output=output, text=text):
                self.refuse(self.printing(output, text))

    def test_nor_is_what_a_sampler_prints_before_it_exits(self):
        self.refuse(self.printing("austin", b"MOJ\x03", None, "exit"), r"starts 'MOJ\\x03'")
        self.refuse(self.printing("austin", b"", None, "exit"))
        self.refuse(self.printing("json", b'{"threads": [', None, "loop", "exit"))

    def test_a_later_sample_that_is_cut_short_is_not_judged(self):
        self.refuse(self.printing("austin", self.AUSTIN, self.AUSTIN[:-3]), "middle of a line")
        self.refuse(self.printing("pystack", self.PYSTACK, self.HEADING), "middle of a traceback")

    def test_once_the_format_has_been_seen_a_spoilt_sample_is_judged(self):
        self.find(self.printing("austin", self.AUSTIN, b""), "lost")
        self.find(self.printing("pystack", self.PYSTACK, b""), "lost")

    def test_a_tachyon_with_other_results_is_not_judged(self):
        folder = self.temporary_directory()
        (folder / "_remote_debugging.py").write_text(
            "class RemoteUnwinder:\n"
            "    def __init__(self, pid, **options): pass\n"
            "    def get_stack_trace(self): return [object()]\n"
        )
        command = f'command "{sys.executable}" -BS -c {{tachyon-driver}} {{pid}}'
        settings = ("samples request", f'environment "PYTHONPATH={folder}"')
        self.refuse(self.write_profiler(command, *settings), "Tachyon has changed")


class Reaping(Recorded):
    """This process stands for an init, to which whatever stackrace does not reap would come."""

    def setUp(self):
        prctl = ctypes.CDLL(None).prctl
        self.assertEqual(prctl(PR_SET_CHILD_SUBREAPER, 1), 0)
        self.addCleanup(prctl, PR_SET_CHILD_SUBREAPER, 0)

    def assert_no_orphans(self):
        self.assertRaises(ChildProcessError, os.waitpid, -1, os.WNOHANG)

    def test_a_profiler_that_outlives_its_worker(self):
        self.find(mock("exit"), "lost")
        self.assert_no_orphans()

    def test_a_wrapped_profiler_that_is_killed(self):
        self.find(f"sh -c '\"$@\"; exit' sh {mock('read_on')}", "hang")
        self.assert_no_orphans()

    def test_a_search_that_judges_no_stack_is_not_clean(self):
        tally = self.temporary_directory() / "tally"
        profiler = self.write_profiler(f"command {mock('litter', tally)}", "omits threads")
        still = "--to", 0, "--advances", 0, "--no-faults"
        for command, *options in ("explore", *still), ("fuzz", "--runs", 1):
            result = self.stackrace(command, self.case, *options, "--unwinder", profiler, code=2)
            self.assertIn("no stack was judged", result.stderr)

    def test_the_children_of_each_sample(self):
        tally = self.temporary_directory() / "tally"
        profiler = self.write_profiler(f"command {mock('litter', tally)}", "omits threads")
        self.stackrace("replay", self.case, "--unwinder", profiler)
        self.assertEqual(tally.read_text(), "sample\n" * 2)
        self.assert_no_orphans()


class Refusals(Recorded):
    def refuse(self, unwinder, cause, code, case=None, **options):
        arguments = ("replay", case or self.case, "--unwinder", unwinder)
        self.assert_refused(*arguments, cause=cause, code=code, **options)

    def test_a_missing_profiler(self):
        empty = {"PATH": str(self.temporary_directory())}
        self.refuse("py-spy", "cannot find the program py-spy: .*pip install", 3, env=empty)
        self.refuse("no-such-profiler {pid}", "cannot find the program no-such-profiler", 3)

    def test_another_release_of_the_profiler(self):
        profiler = self.write_profiler(f"command {mock('exit')}", "version echo mock 2.0")
        self.refuse(f"{profiler}@1.0", r"needs \S+ 1\.0, and the one here is 2\.0", 3)
        out = self.temporary_directory()
        result = self.stackrace("shrink", self.case, "--unwinder", profiler, "--out", out, code=1)
        self.assertIn(shlex.quote(f"{profiler}@2.0"), result.stdout)

    def test_a_python_that_changed_or_went(self):
        folder = self.temporary_directory()
        python = Path(shutil.copy(self.python, folder / "python"))
        home = os.environ | {"PYTHONHOME": support.pythons()[0].evaluate("sys.base_prefix")}
        recording = folder / "copy.rec"
        self.stackrace(
            "record", "-o", recording, "--", python, "-B", WORKLOADS / "calls.py", env=home
        )
        with python.open("ab") as file:
            file.write(b"patched")
        self.refuse(mock("exit"), "python.* changed", 3, recording)
        python.unlink()
        self.refuse(mock("exit"), "/python", 3, recording)

    def test_a_profiler_that_cannot_attach(self):
        self.refuse(mock("refuse"), "cannot attach .*: Error: unsupported Python", 3)

    def test_output_in_another_format(self):
        self.refuse(mock("babble"), "output of .* is not in its format: line 1", 3)

    def test_a_case_whose_python_is_missing(self):
        case = self.temporary_directory() / "model.case"
        case.write_text("stackrace case 1\npython 3.13\ncall a\nsample\n")
        nothing = {"PATH": "", "STACKRACE_PYTHONS": ""}
        self.refuse(mock("exit"), "there is no Python 3.13", 3, case, env=nothing)

    def test_a_bad_file(self):
        self.refuse(self.write_profiler("", "omits all"), r"my\.profiler:3: unknown word 'all'", 2)


if __name__ == "__main__":
    support.main()
