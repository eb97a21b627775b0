"""dump against each interpreter's own account of its stacks."""

import os
import re
import shutil
import signal
import sys
from pathlib import Path

import live

import support

WAITS = "import os\ndef waits(): os.write(1, b'ready\\n'), os.read(0, 1)\nwaits()"
WAITING_FRAMES = [
    {"name": "waits", "file": "<string>", "line": 2},
    {"name": "<module>", "file": "<string>", "line": 3},
]


class Stacks(live.TestCase):
    def test_agrees_with_current_frames(self):
        for python in support.pythons():
            with self.subTest(python.release):
                process = self.start(python.path, live.TARGETS / "stacks.py")
                self.assertEqual(self.assert_threads_agree(process)["python"], python.release)
                process.kill()

    def test_older_patch_releases_are_among_them(self):
        for release in ("3.13.0", "3.14.0"):
            self.assertIn(support.need_python(release), support.pythons())

    def test_subinterpreter(self):
        for python in support.main_pythons():
            with self.subTest(python.release):
                process = self.start(python.path, live.TARGETS / "subinterpreter.py")
                stacks = {
                    thread["interpreter"]: live.names(thread["frames"])
                    for thread in self.dump(process)["threads"]
                    if thread["frames"]
                }
                self.assertEqual(stacks, {0: ["outside", "<module>"], 1: ["inside", "<module>"]})

    def test_native_markers_are_optional(self):
        program = WAITS.replace("\nwaits()", "\nsorted([1], key=lambda _: waits())")
        for python in support.main_pythons():
            with self.subTest(python.release):
                (thread,) = self.dump(self.start(python.path, "-c", program), "--native")["threads"]
                self.assertEqual(
                    live.names(thread["frames"]), ["waits", "<lambda>", "<native>", "<module>"]
                )

    def test_busy_thread_is_read(self):
        process = self.start(support.main_pythons()[-1].path, live.TARGETS / "busy.py")
        (thread,) = self.dump(process)["threads"]
        self.assertEqual(live.names(thread["frames"])[-2:], ["spin", "<module>"])

    def test_text_is_folded_and_escaped(self):
        process = self.start(support.pythons()[0].path, live.TARGETS / "stacks.py")
        text = self.stackrace("dump", process.pid).stdout
        self.assertIn(f"\nThread {process.pid}\n", text)
        self.assertIn("    函数 (/données/ü 🐍.py:2)\n", text)
        self.assertIn("[the frame above, 2000 more times]", text)
        self.assertIn("[no Python frame]", text)
        self.assertIn('not compact \\x1b[31m"é\\x0a\\x00 (long/', text)

    def test_every_build_of_stackrace_reads_the_same(self):
        process = self.start(support.pythons()[0].path, "-c", WAITS)
        for sanitizer in ("none", "thread", "memory"):
            with self.subTest(sanitizer):
                if not (support.BUILD / f"stackrace-{sanitizer}").exists():
                    support.skip(f"this build has no {sanitizer} sanitizer")
                self.assertEqual(self.dump(process, "--sanitizer", sanitizer), self.dump(process))

    def test_leaves_the_process_unchanged(self):
        process = self.start(support.need_python("3.15").path, "-c", WAITS)
        process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, process.pid, os.WSTOPPED)
        before = read_writable_memory(process.pid)
        self.assertEqual(self.dump(process)["threads"][0]["frames"], WAITING_FRAMES)
        self.assertTrue(read_writable_memory(process.pid) == before)

    def test_generated_layout_is_accepted(self):
        python = next(filter(support.Python.has_headers, support.pythons()), None)
        layout = self.temporary_directory() / "my.layout"
        self.stackrace("layout", (python or support.skip("no headers")).path, "-o", layout)
        dump = self.dump(self.start(python.path, "-c", WAITS), "--python", layout)
        self.assertEqual(dump["threads"][0]["frames"], WAITING_FRAMES)


def read_writable_memory(pid):
    pieces = []
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
            span, rights = line.split()[:2]
            start, end = (int(address, 16) for address in span.split("-"))
            if rights.startswith("rw"):
                pieces.append(os.pread(memory.fileno(), end - start, start))
    return pieces


def find_libpython(python):
    folder, version = python.evaluate("sysconfig.get_config_vars('LIBDIR', 'LDVERSION')")
    paths = [
        Path(folder, below, f"libpython{version}.so.1.0") for below in ("", "x86_64-linux-gnu")
    ]
    return next(filter(Path.exists, paths), None)


def need_shared_pythons():
    """Not every distribution has the library: conda-forge's 3.15.1 lacks it."""
    return list(filter(find_libpython, support.main_pythons())) or support.skip("no libpython")


def settings_for_a_copy(python):
    home, libraries = python.evaluate("[sys.base_prefix, sysconfig.get_config_var('LIBDIR')]")
    return os.environ | {"PYTHONHOME": home, "LD_LIBRARY_PATH": libraries}


class Loading(live.TestCase):
    def start_embedder(self, python, *flags):
        """Runs a copy of libpython. Returns the process and the folder that has both files."""
        folder = self.temporary_directory()
        library = shutil.copy(find_libpython(python), folder)
        source, program = live.TARGETS / "embedder.c", folder / "embedder"
        compiler = support.need_program("cc")
        support.execute(
            compiler, *flags, source, library, "-Wl,-rpath,$ORIGIN", "-o", program, check=True
        )
        home = {"PYTHONHOME": python.evaluate("sys.base_prefix")}
        return self.start(program, "-c", WAITS, env=os.environ | home), folder

    def assert_found(self, dump, file_pattern):
        self.assertRegex(dump["runtime"], file_pattern)
        self.assertEqual([thread["frames"] for thread in dump["threads"]], [WAITING_FRAMES])

    def test_through_libpython(self):
        for python in need_shared_pythons():
            with self.subTest(python.release):
                process, _ = self.start_embedder(python)
                self.assert_found(self.dump(process), "stackrace é .*/libpython")

    def test_libpython_replaced_while_running(self):
        process, folder = self.start_embedder(need_shared_pythons()[0], "-no-pie")
        for path in list(folder.iterdir()):
            path.unlink()
            shutil.copy("/bin/sh", path)
        no_map_files = live.without(live.CAP_SYS_ADMIN, live.CAP_CHECKPOINT_RESTORE)
        dump = self.stackrace_json("dump", process.pid, preexec_fn=no_map_files)
        self.assert_found(dump, "/libpython")

    def test_executable_deleted_while_running(self):
        python = support.pythons()[0]
        copy = Path(shutil.copy(python.path, self.temporary_directory() / "odd\nname"))
        process = self.start(copy, "-c", WAITS, env=settings_for_a_copy(python))
        copy.unlink()
        self.assert_found(self.dump(process), "name|libpython")

    def test_files_that_only_the_process_sees(self):
        python, folder = support.pythons()[0], self.temporary_directory()
        container = [support.need_program("unshare"), "--map-root-user", "--mount"]
        if support.execute(*container, "true").returncode != 0:
            support.skip("this user may not make a mount namespace")
        script = 'mount -t tmpfs none "$1" && cp "$2" "$1/python" && exec "$1/python" -c "$3"'
        command = [*container, "sh", "-c", script, "sh", folder, python.path, WAITS]
        process = self.start(*command, env=settings_for_a_copy(python))
        self.assertEqual(list(folder.iterdir()), [])
        self.assert_found(self.dump(process), "stackrace é .*/python|libpython")

    def test_unused_libpython_is_passed_over(self):
        python, other = need_shared_pythons()[0], need_shared_pythons()[-1]
        load = f"import ctypes; ctypes.CDLL({str(find_libpython(other))!r}); "
        dump = self.dump(self.start(python.path, "-c", load + WAITS))
        self.assertEqual(dump["python"], python.release)
        self.assertEqual(dump["threads"][0]["frames"], WAITING_FRAMES)


class Refusals(live.TestCase):
    def test_not_a_pid(self):
        for word in ("abc", "0", "99999999999", ""):
            self.assert_refused("dump", word, cause="is not a process id")

    def test_dead_pid(self):
        process = self.start(sys.executable, "-c", WAITS)
        process.kill()
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        self.assert_refused("dump", process.pid, cause="has exited")
        process.wait()
        self.assert_refused("dump", process.pid, cause=f"no process has pid {process.pid}")

    def test_not_python(self):
        process = self.start("/bin/sh", "-c", "echo ready; read line")
        self.assert_refused("dump", process.pid, cause="is not Python")

    def test_no_table_of_greenlets(self):
        process = self.start(sys.executable, "-c", WAITS)
        self.assert_refused("dump", process.pid, "--greenlets", 8, cause="no table .* at 0x8")

    def test_old_version(self):
        process = self.start(support.need_python("3.10").path, "-c", WAITS)
        self.assert_refused("dump", process.pid, cause=r"unsupported Python version .*3\.10")

    def test_unknown_version(self):
        pretend = (
            "import ctypes; runtime = ctypes.c_char.in_dll(ctypes.pythonapi, '_PyRuntime'); "
            "ctypes.c_uint64.from_address(ctypes.addressof(runtime) + 8).value = 0x031400F0; "
        )
        process = self.start(support.need_python("3.13").path, "-c", pretend + WAITS)
        self.assert_refused("dump", process.pid, cause=r"unsupported .* 3\.20\.0: .*layout")

    def test_no_thread_can_be_read(self):
        """Its table of offsets says that a thread state has 8 bytes."""
        shrink = (
            "import ctypes; runtime = ctypes.c_char.in_dll(ctypes.pythonapi, '_PyRuntime'); "
            "ctypes.c_uint64.from_address(ctypes.addressof(runtime) + 152).value = 8; "
        )
        process = self.start(support.need_python("3.13").path, "-c", shrink + WAITS)
        self.assert_refused("dump", process.pid, cause="no thread of .*stackrace layout")

    def test_layout_of_a_series_with_no_traits(self):
        layout = self.temporary_directory() / "new.layout"
        for series in ("3.12", "3.15"):
            text = (support.SOURCE / f"layouts/{series}.layout").read_text()
            layout.write_text(re.sub("version 0x03..", "version 0x0314", text))
            for command in (("dump", os.getpid()), ("regress",)):
                self.assert_refused(*command, "--python", layout, cause="3.20 .*traits", code=3)

    def test_layout_of_another_version(self):
        python = support.pythons()[0]
        process = self.start(python.path, "-c", WAITS)
        other = "3.12" if python.series != "3.12" else "3.13"
        self.assert_refused("dump", process.pid, "--python", other, cause=f"is for {other}")

    def test_no_permission(self):
        undumpable = "import ctypes; ctypes.CDLL(None).prctl(4, 0, 0, 0, 0); "
        process = self.start(sys.executable, "-c", undumpable + WAITS)
        self.assert_refused(
            "dump",
            process.pid,
            cause="no permission .*sudo",
            code=3,
            preexec_fn=live.without(live.CAP_SYS_PTRACE),
        )


support.main()
