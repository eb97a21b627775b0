"""`stackrace record` on programs that misbehave, and what it leaves behind."""

import os
import resource
import signal
import subprocess
import time
from pathlib import Path

import support

PRELUDE = """
import os, signal, sys, time
def stop(): signal.raise_signal(signal.SIGSTOP)
"""


def is_alive(pid):
    """A zombie whose parent has died is only waiting for init."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] not in "ZX"
    except OSError:
        return False


class RecordCase(support.TestCase):
    recorder = "stepper"

    def setUp(self):
        self.python = support.main_pythons()[-1].path
        self.folder = self.temporary_directory()
        self.output = self.folder / "out.rec"

    def arguments(self, program, *options):
        patient = () if "--timeout" in options else ("--timeout", support.PATIENCE_SECONDS)
        return (
            "-o",
            self.output,
            "--recorder",
            self.recorder,
            *patient,
            *options,
            "--",
            self.python,
            "-S",
            "-c",
            PRELUDE + program,
        )

    def assert_ends(self, program, *options, ending, message):
        result = self.stackrace("record", "--json", *self.arguments(program, *options))
        self.assertIn(f'"{ending}"', result.stdout)
        self.assertIn(message, result.stderr)
        self.stackrace("replay", self.output)

    def assert_not_recorded(self, program, *options, **expected):
        self.output.write_text("earlier")
        self.assert_refused("record", *self.arguments(program, *options), **expected)
        self.assertEqual([path.read_text() for path in self.folder.iterdir()], ["earlier"])


class CommandTest(RecordCase):
    def test_a_new_recording_is_private_and_a_replaced_file_keeps_its_mode(self):
        record = ("record", *self.arguments("stop(); stop()"))
        self.stackrace(*record, umask=0)
        self.assertEqual(self.output.stat().st_mode & 0o777, 0o600)
        for mode in (0o600, 0o664):
            self.output.chmod(mode)
            self.stackrace(*record, umask=0o022)
            self.assertEqual(self.output.stat().st_mode & 0o777, mode)

    def test_a_limit_on_file_size(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

        self.assert_not_recorded("stop(); stop()", cause="too large.*ulimit -f", preexec_fn=limit)

    def test_a_big_heap_leaves_room_for_the_window(self):
        program = "heap = b'x' * 550_000_000\nstop(); stop()"
        result = self.stackrace_json("record", *self.arguments(program))
        self.assertEqual((result["ending"], result["complete"]), ("signal", True))

    def test_exit_before_the_window(self):
        self.assert_not_recorded("", cause="exited with status 0 before the window.*SIGSTOP")
        self.assert_not_recorded("sys.exit(3)", cause="exited with status 3 before the window")

    def test_window_never_opens(self):
        self.assert_not_recorded("time.sleep(999)", "--timeout", "0.2", cause="did not open")

    def test_a_false_account_is_refused(self):
        program = (
            "def tell(): os.access('stackrace account\\n<module>\\t<string>\\t999\\n', 0)\n"
            "stop(); tell(); stop()"
        )
        self.assert_not_recorded(program, cause=r"differs from the interpreter's account.*999")

    def test_the_stepper_stands_in_where_valgrind_cannot_run(self):
        program = ("--", self.python, "-S", "-c", PRELUDE + "stop(); stop()")
        environment = os.environ | {"TMPDIR": str(self.folder / "none")}
        result = self.stackrace_json("record", "-o", self.output, *program, env=environment)
        self.assertEqual(result["recorder"], "stepper")
        insisting = ("record", "-o", self.output, "--recorder", "valgrind", *program)
        self.assert_refused(*insisting, code=3, cause="Valgrind", env=environment)

    def test_bad_usage(self):
        record = ("record", "-o", self.output)
        self.assert_refused("record", "--", self.python, cause="needs -o FILE")
        self.assert_refused("record", "-o", self.folder, "--", self.python, cause="is a directory")
        self.assert_refused("record", "-o", self.folder / "a/b", "--", self.python, cause="a/b")
        self.assert_refused(*record, "--after", "soon", "--", self.python, cause="--after.*soon")
        self.assert_refused(*record, "--recorder", "rr", "--", self.python, cause="stepper.*'rr'")
        self.assert_refused(*record, "--", self.folder / "python", cause="cannot run")
        self.assert_refused(*record, "--", "sh", "-c", "kill -STOP $$", cause="not Python")


class StepperTest(RecordCase):
    def test_the_count_closes_the_window(self):
        arguments = self.arguments(
            "print('noise', flush=True)\nstop()\nwhile 1: pass", "--instructions", 777
        )
        result = self.stackrace_json("record", *arguments)
        self.assertEqual((result["instructions"], result["ending"]), (777, "instructions"))
        self.assertEqual((result["recording"], result["complete"]), (str(self.output), False))

    def test_an_empty_window_is_refused(self):
        options = ("--after", "1.5", "--timeout", "0.2")
        self.assert_not_recorded("time.sleep(999)", *options, cause="did nothing.*slept")

    def test_after_opens_the_window(self):
        options = ("--after", "1.5", "--instructions", 500)
        self.assert_ends("while 1: pass", *options, ending="instructions", message="--instructions")

    def test_exit_in_the_window(self):
        self.assert_ends("stop(); os._exit(4)", ending="exit", message="exited with status 4")

    def test_fork_in_the_window(self):
        self.assert_ends("stop(); os.fork()", ending="fork", message="forked")

    def test_exec_in_the_window(self):
        self.assert_ends("stop(); os.execv(sys.executable, ['x'])", ending="exec", message="exec")

    def test_blocking_in_the_window(self):
        options = ("--after", 200, "--timeout", "0.2")
        self.assert_ends("stop(); time.sleep(999)", *options, ending="blocked", message="blocked")

    def test_crash_in_the_window(self):
        program = "stop(); signal.raise_signal(signal.SIGKILL)"
        self.assert_not_recorded(program, cause=r"killed by signal 9 .* into the window")
        program = (
            "import resource; resource.setrlimit(resource.RLIMIT_CORE, (0, 0))\nstop(); os.abort()"
        )
        self.assert_not_recorded(program, cause=r"killed by signal 6 .* into the window")

    def test_a_launcher_may_exec_the_interpreter(self):
        command = ("sh", "-c", '"$0" -S -c pass; exec "$0" -S -c "$1"', self.python)
        record = ("record", "-o", self.output, "--recorder", self.recorder)
        result = self.stackrace_json(*record, "--", *command, PRELUDE + "stop(); stop()")
        self.assertEqual(result["ending"], "signal")

    def leave_behind(self, before, after, ending_signal):
        """Runs a program with a child, and returns the recorder's status once both are gone."""
        program = (
            f"child = os.fork() or time.sleep(999)\n{before}\n"
            f"os.write(1, b'%d %d\\n' % (os.getpid(), child))\n{after}"
        )
        command = [
            support.STACKRACE,
            "record",
            *map(str, self.arguments(program, "--timeout", 200)),
        ]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as recorder:
            pids = recorder.stdout.readline().split()
            self.assertEqual(len(pids), 2)
            if ending_signal:
                recorder.send_signal(ending_signal)
            recorder.communicate(timeout=support.PATIENCE_SECONDS)
        deadline = time.monotonic() + support.PATIENCE_SECONDS
        while any(is_alive(int(pid)) for pid in pids):
            self.assertLess(time.monotonic(), deadline, "a process was left behind")
            time.sleep(0.01)
        return recorder.returncode

    def test_no_process_is_left_behind(self):
        for ending_signal, status in ((signal.SIGINT, 2), (signal.SIGKILL, -signal.SIGKILL)):
            for before in ("", "stop()"):
                with self.subTest(signal=ending_signal, in_window=bool(before)):
                    self.assertEqual(
                        self.leave_behind(before, "time.sleep(999)", ending_signal), status
                    )
                    self.assertEqual(list(self.folder.iterdir()), [])
        self.assertEqual(self.leave_behind("", "stop(); stop()", None), 0)

    def test_a_forked_worker_opens_the_window(self):
        program = (
            "def work(): os.access('stackrace account\\n<module>\\t<string>\\t6\\n', 0)\n"
            "if os.fork(): time.sleep(999)\n"
            "stop(); work(); stop()"
        )
        result = self.stackrace_json("record", *self.arguments(program))
        self.assertEqual((result["ending"], result["accounts"]), ("signal", 1))
        self.assertEqual(result["recorder"], self.recorder)
        self.stackrace("replay", self.output)

    def test_a_whole_window_outlasts_a_fork_a_sleep_and_sigstop(self):
        program = (
            "stop(); os.fork() or os._exit(0); os.wait(); time.sleep(0.3); stop(); os._exit(5)"
        )
        options = ("--whole", "--after", 200, "--timeout", "0.1")
        self.assert_ends(program, *options, ending="exit", message="exited with status 5")

    def test_a_whole_window_opens_before_any_python_runs(self):
        arguments = self.arguments("", "--whole", "--instructions", 1000)
        self.assertEqual(self.stackrace_json("record", *arguments)["instructions"], 1000)
        self.assertNotIn("<frozen", self.stackrace("replay", self.output).stdout)
        self.assert_refused("record", "--whole", "-o", self.output, "true", cause="no Python")

    def test_ctrl_c_saves_a_whole_window(self):
        program = "stop(); os.write(1, b'open\\n'); time.sleep(999)"
        arguments = self.arguments(program, "--whole", "--after", 200)
        command = [support.STACKRACE, "record", *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen(command, start_new_session=True, **pipes) as recorder:
            recorder.stdout.readline()
            os.killpg(recorder.pid, signal.SIGINT)
            _, errors = recorder.communicate(timeout=support.PATIENCE_SECONDS)
        self.assertEqual(recorder.returncode, 2)
        self.assertIn(b"is saved, but", errors)
        self.stackrace("replay", self.output)


class ValgrindTest(StepperTest):
    recorder = "valgrind"

    def setUp(self):
        support.need_valgrind()
        super().setUp()

    def test_the_recorded_process_shows_nothing_of_valgrind(self):
        self.stackrace("record", *self.arguments("stop(); stop()"))
        profiler = "sh -c 'echo $(grep -o -e valgrind -e .heap. /proc/{pid}/maps) >&2; exit 1'"
        result = self.stackrace("replay", self.output, "--unwinder", profiler, code=3)
        self.assertRegex(result.stderr, r": \[heap\];")


if __name__ == "__main__":
    support.main()
