"""Up to each limit dump is whole. Past it, dump gives what fits and says that it is not whole."""

import collections
import json

import live

import support

MOST_TASKS, MOST_THREADS, MOST_FRAMES, MOST_SAMPLE_FRAMES = 65536, 4096, 16384, 262144
WAIT = "os.write(1, b'ready\\n'), os.read(0, 1)"
TASKS = f"""
import asyncio, os, sys
async def waits(): await asyncio.sleep(1e6)
async def main():
    make = asyncio.tasks._PyTask if "python" in sys.argv else asyncio.Task
    tasks = [make(waits()) for _ in range(int(sys.argv[1]) - 1)]
    await asyncio.sleep(0)
    {WAIT}
asyncio.run(main())
"""
THREADS = f"""
import _thread, os, sys
count, depth = map(int, sys.argv[1:])
sys.setrecursionlimit(depth + 100)
_thread.stack_size(256 << 10)
arrived, never = _thread.allocate_lock(), _thread.allocate_lock()
arrived.acquire(), never.acquire()
def down(left):
    if left > 1: return down(left - 1)
    arrived.release(), never.acquire()
for _ in range(count - 1): _thread.start_new_thread(down, (depth,)), arrived.acquire()
{WAIT}
"""
# Every row of the table has the frame of one suspended generator.
GREENLETS = """
import array, os, sys
def parks(): yield
parked = parks(); next(parked); frame = parked.gi_frame
count = int(sys.argv[1])
table = array.array("Q", [count, *(n for i in range(count) for n in (i + 1, 0, id(frame)))])
os.write(1, b'ready\\n'), os.read(0, 1), print(table.buffer_info()[0], flush=True), os.read(0, 1)
"""


def statuses(stacks):
    return collections.Counter(stack["status"] for stack in stacks)


def oldest_and_newest():
    """Tasks are in sets in the first, and in lists in the second."""
    return dict.fromkeys(support.main_pythons()[i] for i in (0, -1))


class Limits(live.TestCase):
    def dump_and_check(self, process, *options, note=None):
        result = self.stackrace("dump", process.pid, "--json", "--sanitizer", "none", *options)
        process.kill()
        dump = json.loads(result.stdout)
        self.assertEqual(dump["whole"], note is None)
        self.assertRegex(result.stderr, r"\A\Z" if note is None else f"not whole(.|\n)*{note}")
        return dump

    def start_threads(self, count, depth):
        return self.start(support.main_pythons()[-1].path, "-c", THREADS, count, depth)

    def test_tasks_up_to_the_limit(self):
        for python in oldest_and_newest():
            with self.subTest(python.release):
                process = self.start(python.path, "-c", TASKS, MOST_TASKS)
                tasks = self.dump_and_check(process, "--tasks")["tasks"]
                self.assertEqual(statuses(tasks), {"whole": MOST_TASKS})

    def test_tasks_past_the_limit(self):
        for python in oldest_and_newest():
            with self.subTest(python.release):
                process = self.start(python.path, "-c", TASKS, MOST_TASKS + 1)
                dump = self.dump_and_check(process, "--tasks", note=f"Tasks .* {MOST_TASKS}")
                self.assertEqual(statuses(dump["tasks"]), {"whole": MOST_TASKS})
                self.assertTrue(dump["tasks_partial"])

    def test_greenlets_past_the_limit(self):
        process = self.start(support.main_pythons()[-1].path, "-c", GREENLETS, MOST_TASKS + 1)
        dump = self.dump_and_check(process, "--greenlets", self.ask(process), note="Tasks")
        self.assertEqual(statuses(dump["tasks"]), {"whole": MOST_TASKS})

    def test_tasks_written_in_python_are_missed_aloud(self):
        for python in support.main_pythons():
            with self.subTest(python.release):
                process = self.start(python.path, "-c", TASKS, 3, "python")
                self.assertEqual(
                    len(self.dump_and_check(process, "--tasks", note="Tasks")["tasks"]), 1
                )

    def test_a_subinterpreters_sets_of_tasks_are_missed_aloud(self):
        python = support.need_python("3.13")
        process = self.start(python.path, live.TARGETS / "subinterpreter.py", "import asyncio")
        self.dump_and_check(process, "--tasks", note="Tasks")

    def test_threads_past_the_limit(self):
        dump = self.dump_and_check(self.start_threads(MOST_THREADS + 1, 1), note="Threads")
        self.assertEqual(statuses(dump["threads"]), {"whole": MOST_THREADS})

    def test_frames_past_the_limit_of_a_stack(self):
        dump = self.dump_and_check(self.start_threads(2, MOST_FRAMES + 1), note="cut: 1")
        self.assertEqual(max(len(thread["frames"]) for thread in dump["threads"]), MOST_FRAMES)

    def test_frames_past_the_limit_of_a_sample(self):
        threads = self.dump_and_check(self.start_threads(301, 900), note="Unreadable: 0")["threads"]
        self.assertEqual(len(threads), 301)
        self.assertGreater(sum(len(t["frames"]) for t in threads), MOST_SAMPLE_FRAMES * 0.99)


support.main()
