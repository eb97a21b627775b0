"""Starts the processes that the tests of dump read."""

import ctypes
import json
import signal
import subprocess
from pathlib import Path

import support

TARGETS = Path(__file__).resolve().parent / "targets"
LIBC = ctypes.CDLL(None)
PR_SET_PDEATHSIG, PR_CAPBSET_DROP, PR_SET_PTRACER = 1, 24, 0x59616D61
CAP_SYS_PTRACE, CAP_SYS_ADMIN, CAP_CHECKPOINT_RESTORE = 19, 21, 40


def prepare_child():
    LIBC.prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    LIBC.prctl(PR_SET_PTRACER, ctypes.c_long(-1), 0, 0, 0)  # or Yama admits only its ancestors


def without(*capabilities):
    """A preexec_fn that takes these from root's next program. A user's has none to lose."""
    return lambda: [LIBC.prctl(PR_CAPBSET_DROP, number, 0, 0, 0) for number in capabilities]


class TestCase(support.TestCase):
    def start(self, *command, **options):
        """Returns once the process has printed "ready". It is killed after the test."""
        process = subprocess.Popen(
            [str(word) for word in command],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            preexec_fn=prepare_child,
            **options,
        )
        self.enterContext(process)
        self.addCleanup(process.kill)
        self.assertEqual(process.stdout.readline(), "ready\n")
        return process

    def ask(self, process):
        process.stdin.write("\n")
        process.stdin.flush()
        return json.loads(process.stdout.readline())

    def dump(self, process, *options):
        return self.stackrace_json("dump", process.pid, *options)


def names(frames):
    return [frame["name"] for frame in frames]
