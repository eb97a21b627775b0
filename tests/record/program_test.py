"""Records programs as users have them: whole, and many at a time."""

import json
import sys

import support

PATIENT = ("--timeout", support.PATIENCE_SECONDS)
# It gives an account from a thread, a signal's handler, a finalizer, a tracer and a hot loop.
WHOLE = """
import _thread, gc, os, signal, sys
def tell(*_):
    frame, account = sys._getframe(1), "stackrace account\\n"
    while frame:
        account += f"{frame.f_code.co_qualname}\\t<string>\\t{frame.f_lineno}\\n"
        frame = frame.f_back
    os.access(account, 0)
def work(): tell(); done.release()
done = _thread.allocate_lock(); done.acquire()
_thread.start_new_thread(work, ()); done.acquire()
signal.signal(signal.SIGUSR1, tell); signal.raise_signal(signal.SIGUSR1)
class Cycle:
    def __del__(self): tell()
cycle = Cycle(); cycle.itself = cycle; del cycle; gc.collect()
def leaf(n): return n + 1
sys.settrace(tell); leaf(0); sys.settrace(None)
def hot():
    for n in range(5000):
        if leaf(n) == 4999: tell()
hot()
"""
LATE_ASYNCIO = """
import os, signal, sys, types
sys.modules["ssl"] = None
import collections, concurrent.futures, contextvars, heapq, inspect, selectors, socket, subprocess
signal.raise_signal(signal.SIGSTOP)
import asyncio
async def job(): await asyncio.sleep(0)
task = asyncio.new_event_loop().create_task(job(), name="late")
os.access("stackrace account\\ntasks\\nlate\\t\\njob\\t<string>\\t7\\n", 0)
task.get_loop().run_until_complete(task)
task.get_loop().close()
"""
# The kernel writes into arguments that it also reads. They are on the heap, so nothing hides that.
IN_AND_OUT = """
import ctypes, signal, socket
libc, (near, far) = ctypes.CDLL(None), socket.socketpair()
name, length = ctypes.create_string_buffer(200), ctypes.c_int(200)
readable, timeout = ctypes.c_long(1 << near.fileno()), (ctypes.c_long * 2)(0, 1000)
signal.raise_signal(signal.SIGSTOP)
libc.getsockname(near.fileno(), name, ctypes.byref(length))
libc.select(near.fileno() + 1, ctypes.byref(readable), None, None, timeout)
assert (length.value, readable.value, timeout[1]) == (2, 0, 0)
signal.raise_signal(signal.SIGSTOP)
"""
LIST_SIZES = """
import os, sys
ranges = [line.split()[0].split("-") for line in open(f"/proc/{sys.argv[1]}/maps")]
os.pread(os.open(f"/proc/{sys.argv[1]}/mem", 0), 1, int(ranges[0][0], 16))
sys.exit(f"the block is there: {any(int(b, 16) - int(a, 16) > 1 << 26 for a, b in ranges)}")
"""


class ProgramTest(support.TestCase):
    def setUp(self):
        self.folder = self.temporary_directory()
        self.output = self.folder / "out.rec"

    def sample(self, *instants):
        """The core must be right at each, with its caches kept from one to the next."""
        case = self.folder / "samples.case"
        samples = "".join(f"sample stores={instant}\n" for instant in instants)
        case.write_text(f"stackrace case 1\nrecording out.rec\n{samples}")
        return self.stackrace_json("replay", case, "--out", self.folder)["verdicts"]

    def test_a_whole_program_with_the_jit(self):
        support.need_valgrind()
        python = ("env", "PYTHON_JIT=1", support.main_pythons()[-1].path, "-S", "-c", WHOLE)
        result = self.stackrace_json(
            "record", "-o", self.output, "--whole", *PATIENT, "--", *python
        )
        self.assertEqual((result["ending"], result["accounts"], result["threads"]), ("exit", 5, 2))
        verdicts = self.sample(*range(0, result["stores"], result["stores"] // 500))
        self.assertGreater(verdicts["exact"], 400)

    def test_asyncio_is_imported_and_finalized_in_the_window(self):
        support.need_valgrind()
        for series in ("3.12", "3.14"):
            with self.subTest(series):
                python = (support.need_python(series).path, "-S", "-c", LATE_ASYNCIO)
                options = ("--whole", "--after", 200, *PATIENT)
                result = self.stackrace_json("record", "-o", self.output, *options, "--", *python)
                self.assertEqual((result["ending"], result["accounts"]), ("exit", 1))
                self.sample(*range(0, result["stores"], 2000))
                # One sample lasts from before the import until the loop runs.
                found = self.stackrace_json("instants", self.output, "--in", "_run_once")
                running = found["instants"][0]["store"]
                self.sample(f"0\nadvance read=1 stores={running}")

    def test_the_kernel_writes_into_arguments_that_it_reads(self):
        support.need_valgrind()
        python = (support.main_pythons()[-1].path, "-S", "-c", IN_AND_OUT)
        result = self.stackrace_json("record", "-o", self.output, *PATIENT, "--", *python)
        self.assertEqual(result["ending"], "signal")

    def test_a_profiler_sees_the_mappings_of_its_sample(self):
        support.need_valgrind()
        program = (
            "import mmap, signal; signal.raise_signal(signal.SIGSTOP)\n"
            "sum(range(9999)); block = mmap.mmap(-1, 1 << 27); sum(range(99999)); block.close()\n"
            "sum(range(9999)); signal.raise_signal(signal.SIGSTOP)"
        )
        python = (support.main_pythons()[-1].path, "-S", "-c", program)
        stores = self.stackrace_json("record", "-o", self.output, *PATIENT, "--", *python)["stores"]
        profiler = self.folder / "profiler.py"
        profiler.write_text(LIST_SIZES)
        unwinder = f"'{sys.executable}' -IS '{profiler}' {{pid}}"
        for instant, mapped in (10, False), (stores // 2, True), (stores - 10, False):
            case = self.folder / "one.case"
            case.write_text(f"stackrace case 1\nrecording out.rec\nsample stores={instant}\n")
            result = self.stackrace("replay", case, "--unwinder", unwinder, code=1)
            self.assertIn(f"the block is there: {mapped}", result.stdout)

    def record_each(self, programs, *options, code):
        for name, text in programs.items():
            (self.folder / f"{name}.py").write_text(text)
        options += (
            "-o",
            self.folder,
            "--each",
            self.folder,
            "--prelude",
            "import signal",
            *PATIENT,
        )
        python = support.main_pythons()[-1].path
        result = self.stackrace("record", "--json", *options, "--", python, "-S", code=code)
        return json.loads(result.stdout)["recordings"], result.stderr

    def test_each_program_is_recorded_whatever_the_others_do(self):
        stop = "import os, signal; signal.raise_signal(signal.SIGSTOP)\n"
        programs = {
            "a_crash": f"{stop}os.kill(os.getpid(), 9)",
            "b_no_window": "import sys; sys.seen = True",
            "c_syntax": "def",
            "d_long": f"{'#' * 1_000_000}\n{stop}{stop}",
            "out": f"import sys; assert not hasattr(sys, 'seen')\n{stop}def f(): pass\nf()\n{stop}",
        }
        recordings, errors = self.record_each(programs, code=2)
        self.assertEqual([each["ending"] for each in recordings], ["signal", "signal"])
        self.assertRegex(errors, "a_crash.py: .*signal 9")
        self.assertRegex(errors, "b_no_window.py: .*before the window")
        self.assertIn("SyntaxError", errors)
        self.assertIn("3 of 5 programs", errors)
        self.assertEqual(self.sample(0, recordings[1]["stores"] // 2)["lost"], 0)

    def test_each_whole_program_with_the_stepper(self):
        programs = {"one": "print(__name__)", "two": "x = 2"}
        recordings, errors = self.record_each(programs, "--whole", "--recorder", "stepper", code=0)
        self.assertEqual([each["ending"] for each in recordings], ["exit", "exit"])
        self.assertEqual(errors, "__main__\n")


if __name__ == "__main__":
    support.main()
