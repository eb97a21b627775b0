"""The set-up part of run_all.sh, with stand-ins for the package tools and CMake."""

import os
import shutil

import support

REAL_TOOLS = ("cat", "cksum", "cut", "dirname", "env", "grep", "mkdir", "uname")
PRESENT = ("clang", "llvm-symbolizer", "gcc", "g++", "ninja", "pkg-config")


class SetUp(support.TestCase):
    def run_build(self, user, missing, compiler="clang", arguments=("build",)):
        """Returns the result, and the calls of apt-get and cmake."""
        folder = self.temporary_directory()
        log = folder / "log"
        log.touch()
        scripts = dict.fromkeys(PRESENT, "") | {
            "id": f"echo {user}",
            "dpkg-query": f'case "$4" in {missing}) exit 1;; *) echo installed;; esac',
            "apt-get": f'echo "apt-get $*" >>"{log}"',
            "cmake": f'echo "cmake $*" >>"{log}"',
            "ctest": "",
            "nproc": "",
        }
        for name, script in scripts.items():
            (folder / name).write_text(f"#!/bin/sh\n{script}\n")
            (folder / name).chmod(0o755)
        for name in REAL_TOOLS:
            (folder / name).symlink_to(shutil.which(name))
        settings = {"PATH": str(folder), "STACKRACE_BUILD": str(folder / "build"), "CC": compiler}
        result = support.execute(
            support.SOURCE / "run_all.sh", *arguments, env=os.environ | settings
        )
        return result, log.read_text().splitlines()

    def assert_builds(self, calls):
        self.assertEqual(
            [call.split()[:2] for call in calls], [["cmake", "-S"], ["cmake", "--build"]]
        )

    def test_without_rights_it_prints_the_command(self):
        result, calls = self.run_build(1000, "libelf-dev|libzydis-dev")
        self.assertEqual((result.returncode, calls), (3, []))
        self.assertRegex(result.stderr, r"\A.*sudo apt-get install -y libelf-dev libzydis-dev\n\Z")

    def test_root_installs_only_what_is_missing(self):
        result, calls = self.run_build(0, "libelf-dev")
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertIn("Installing: libelf-dev\n", result.stdout)
        self.assertRegex(calls[1], r"^apt-get install( -\S+)* libelf-dev$")
        self.assert_builds(calls[2:])

    def test_a_ready_machine_needs_no_rights(self):
        result, calls = self.run_build(1000, "nothing")
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assert_builds(calls)

    def test_a_named_clang_comes_with_its_runtimes(self):
        result, _ = self.run_build(0, "libclang-rt-*", compiler="clang-19")
        self.assertIn("Installing: clang-19 libclang-rt-19-dev\n", result.stdout)

    def test_the_tests_are_built_only_on_request(self):
        for arguments, setting in (
            (["build"], "OFF"),
            (["build", "-DSTACKRACE_TESTS=ON"], "ON"),
            (["test"], "ON"),
        ):
            _, calls = self.run_build(1000, "nothing", arguments=arguments)
            self.assertRegex(calls[0], f"-DSTACKRACE_TESTS={setting}$")

    def test_bad_usage(self):
        self.assertEqual(support.execute(support.SOURCE / "run_all.sh", "tset").returncode, 2)


support.main()
