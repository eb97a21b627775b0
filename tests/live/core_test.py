"""Core files, from the kernel and from gcore."""

import os
import resource
import shutil
import signal
import time
from pathlib import Path

import live

import support

TARGET = live.TARGETS / "tasks.py"
CRASHES = "chunk-frame-straddles-end"


def need_kernel_cores():
    pattern = Path("/proc/sys/kernel/core_pattern").read_text()
    if "/" in pattern or "|" in pattern or resource.getrlimit(resource.RLIMIT_CORE)[1] == 0:
        support.skip("the kernel puts no core in the working folder: set kernel.core_pattern=core")


class Cores(live.TestCase):
    def setUp(self):
        self.folder = self.temporary_directory()

    def start(self, *command, **options):
        """Returns once it has come to rest, in a folder of its own."""
        process = super().start(*command, cwd=self.temporary_directory(), **options)
        threads = Path(f"/proc/{process.pid}/task")
        while not (threads / f"{process.pid}/syscall").read_text().startswith("0 0x0 ") or any(
            "\tS (" not in (thread / "status").read_text() for thread in threads.iterdir()
        ):
            time.sleep(0.01)
        return process

    def gcore(self, process):
        support.execute(support.need_program("gcore"), "-o", self.folder / "gcore", process.pid)
        return self.folder / f"gcore.{process.pid}"

    def crash(self, process):
        need_kernel_cores()
        folder = Path(os.readlink(f"/proc/{process.pid}/cwd"))
        hard = resource.getrlimit(resource.RLIMIT_CORE)[1]
        resource.prlimit(process.pid, resource.RLIMIT_CORE, (hard, hard))
        process.send_signal(signal.SIGSEGV)
        process.wait()
        (core,) = folder.iterdir()
        return core

    def dump_file(self, core, *options):
        return self.stackrace_json("dump", core, "--sanitizer", "none", *options)

    def test_a_dump_of_the_core_is_that_of_the_process(self):
        for python in support.main_pythons():
            with self.subTest(python.release):
                process = self.start(python.path, TARGET)
                options = ("--tasks", "--native")
                expected = self.dump(process, *options)
                self.assertGreater(len(expected["threads"]), 1)
                self.assertGreater(len(expected["tasks"]), 1000)
                # gcore writes out the gigabyte that a free-threaded build only reserves.
                if not python.free_threaded:
                    self.assertEqual(self.dump_file(self.gcore(process), *options), expected)
                core = self.crash(process)
                self.assertEqual(self.dump_file(core, *options), expected)
                verdicts = self.stackrace_json("replay", core, "--sanitizer", "none")["verdicts"]
                self.assertGreater(verdicts["exact"], 1000)
                core.unlink()

    def test_it_is_a_still_timeline_for_any_unwinder(self):
        program = "import os\ndef café(): os.write(1, b'ready\\n'), os.read(0, 1)\ncafé()"
        process = self.start(support.need_python("3.13").path, "-c", program)
        core, out = self.gcore(process), ("--out", self.folder / "out")
        self.stackrace("explore", core, *out)
        self.stackrace("regress", core, *out)
        bug = ("--bug", "non-ascii-name")
        (finding,) = self.stackrace_json("explore", core, *bug, *out, code=1)["findings"]
        self.assertIn("café", self.stackrace("replay", finding["case"], *bug, code=1).stdout)
        support.need_program("py-spy")
        names = support.SOURCE / "scenarios/profilers/py-spy-names.profiler"
        self.assertEqual(
            self.stackrace_json("replay", core, "--unwinder", names)["verdicts"]["exact"], 1
        )
        self.assert_refused("reproduce", core, cause="had not crashed")

    def test_a_core_that_cannot_be_read_says_why(self):
        python = support.need_python("3.13").path
        copy = shutil.copy(python, self.folder / "python")
        home = os.environ | {"PYTHONHOME": str(Path(python).parents[1])}
        process = self.start(copy, "-c", "print('ready', flush=True); input()", env=home)
        core = self.gcore(process)
        process.kill()
        process.wait()
        expected = self.dump_file(core)
        (self.folder / "moved").mkdir()
        copy.rename(self.folder / "moved/python")
        for command in "dump", "replay":
            self.assert_refused(command, core, cause="python is missing: give --sysroot")
        self.assertEqual(self.dump_file(core, "--sysroot", self.folder / "moved"), expected)
        self.stackrace("replay", core, "--sysroot", self.folder / "moved")
        shutil.copy(support.need_python("3.12").path, copy)
        self.assert_refused("dump", core, cause="python is another build than the core's")
        for size in core.stat().st_size // 2, 2000, 30:
            os.truncate(core, size)
            self.assert_refused("dump", core, cause="truncated")

    def test_a_crash_in_a_scenario_gives_a_case_with_its_frames(self):
        need_kernel_cores()
        bug = ("--bug", CRASHES)
        scenario = ("scenario", CRASHES, *bug, "--dump-core")
        (crash,) = self.stackrace_json(*scenario, code=1, cwd=self.folder)["findings"]
        (core,) = self.folder.glob("core*")
        result = self.stackrace_json(
            "reproduce", core, *bug, "--no-confirm", code=1, cwd=self.folder
        )
        self.assertEqual(result["match"], "lines")
        frames = [found["reason"].split(" in ")[1] for found in (crash, result["findings"][0])]
        self.assertEqual(*frames)

    def test_the_search_starts_from_the_python_stacks(self):
        """With a released profiler, since any linked unwinder is seen to lack these frames."""
        support.need_program("py-spy")
        wait = "os.write(1, b'ready\\n'), os.read(0, 1)"
        program = f"import os\ndef f(n): f(n - 1) if n else ({wait})\nf(30)"
        process = self.start(support.need_python("3.13").path, "-c", program)
        options = ("--unwinder", "py-spy", "--python", "3.13", "--empty-corpus", "--executions", 30)
        result = self.stackrace_json("reproduce", self.crash(process), *options, cwd=self.folder)
        self.assertEqual(result["kind"], "SEGV")
        self.assertIn("os_read", " ".join(result["frames"]))
        self.assertGreater(result["core_steps"], 4)


support.main()
