"""Starts the processes that the tests of dump read, and compares a dump with their accounts."""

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
PARENTS = {
    "blocked": "busy",
    "child": "parent",
    "gathered 1": "gatherer",
    "gathered 2": "gatherer",
    "grouped 1": "group",
    "grouped 2": "group",
    "ring 1": "ring 2",
    "ring 2": "ring 1",
}


def prepare_child():
    LIBC.prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    LIBC.prctl(PR_SET_PTRACER, ctypes.c_long(-1), 0, 0, 0)  # or Yama admits only its ancestors


def without(*capabilities):
    """A preexec_fn that takes these from root's next program. A user's has none to lose."""
    return lambda: [LIBC.prctl(PR_CAPBSET_DROP, number, 0, 0, 0) for number in capabilities]


class TestCase(support.TestCase):
    sanitizer = "address"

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
        return self.stackrace_json("dump", process.pid, "--sanitizer", self.sanitizer, *options)

    def assert_threads_agree(self, process):
        # The first dump comes before the question, which makes frame objects.
        before = self.dump(process)
        expected = {int(tid): frames for tid, frames in self.ask(process).items()}
        self.assertGreater(len(expected), 50)
        self.assertGreater(max(map(len, expected.values())), 2000)
        for dump in (before, self.dump(process)):
            self.assertFalse(dump["partial"])
            found = {thread["tid"]: thread for thread in dump["threads"]}
            self.assertEqual(len(found), len(dump["threads"]))
            for tid, frames in expected.items():
                self.assertEqual(found.pop(tid)["frames"], frames)
            self.assertIn("main", names(found.pop(process.pid)["frames"]))
            idle = [(thread["status"], thread["frames"]) for thread in found.values()]
            self.assertEqual(idle, [("whole", [])])
        return before

    def assert_tasks_agree(self, python, *arguments):
        process = self.start(python.path, TARGETS / "tasks.py", *arguments)
        dump = self.dump(process, "--tasks")
        expected = self.ask(process)
        process.kill()
        self.assertFalse(dump["tasks_partial"])
        self.assertGreater(len(expected), 1000)
        self.assertCountEqual([task["name"] for task in dump["tasks"]], expected)
        tasks = {task["name"]: task for task in dump["tasks"]}
        named = {task["id"]: task["name"] for task in dump["tasks"]}
        parents = {name: named[task["parent"]] for name, task in tasks.items() if task["parent"]}
        self.assertEqual(parents, PARENTS)

        # A running task has no await chain. It has its part of its thread's stack.
        blocked = tasks.pop("blocked")
        self.assertTrue(blocked["running"])
        self.assertEqual(names(blocked["frames"])[-2:], ["blocks_inside", "blocks"])
        self.assertIn(blocked["tid"], [thread["tid"] for thread in dump["threads"]])
        for name, task in tasks.items():
            found = (task["status"], task["running"], task["frames"])
            self.assertEqual(found, ("whole", False, expected[name]), name)


def names(frames):
    return [frame["name"] for frame in frames]
