import os
import shutil
import sys

import support


class Doctor(support.TestCase):
    def survey(self, **settings):
        result = self.stackrace_json("doctor", env=os.environ | settings)
        return {check["name"]: check for check in result["checks"]}, result["pythons"]

    def test_finds_what_is_here(self):
        checks, pythons = self.survey()
        for name in ("asan+ubsan", "unsanitized", "tsan", "process_vm_readv", "ptrace", "python"):
            self.assertTrue(checks[name]["ok"], checks[name])
        self.assertIn("rr", checks)
        self.assertCountEqual(
            [(python["version"], python["supported"]) for python in pythons],
            [(each.release, each.series in support.MAIN_BUILDS) for each in support.all_pythons()],
        )

    def test_names_the_cure_for_what_is_not(self):
        empty = str(self.temporary_directory())
        checks, pythons = self.survey(PATH=empty, STACKRACE_PYTHONS="", STACKRACE_RR="rr")
        self.assertEqual(pythons, [])
        for name in ("clang", "py-spy", "austin", "pystack", "python", "rr"):
            self.assertFalse(checks[name]["ok"])
            self.assertIn("install", checks[name]["detail"])

    def test_lists_an_interpreter_once(self):
        folder = self.temporary_directory()
        for name in ("python3", "python3.11", "python3-config"):
            (folder / name).symlink_to(sys.executable)
        checks, pythons = self.survey(
            PATH=str(folder), STACKRACE_PYTHONS=f":/none:{sys.executable}"
        )
        self.assertEqual([python["path"] for python in pythons], [sys.executable])
        self.assertFalse(checks["STACKRACE_PYTHONS"]["ok"])
        self.assertIn("/none", checks["STACKRACE_PYTHONS"]["detail"])

    def test_a_python_on_which_dump_fails_is_not_ok(self):
        """It answers as a supported Python does, and is a shell for everything else."""
        impostor = self.temporary_directory() / "python3"
        answer = "import sys; sys.executable = sys.argv[1]; exec(sys.argv[2])"
        impostor.write_text(
            f'#!/bin/sh\n[ "$1" = -E ] && exec "{sys.executable}" -c "{answer}" "$0" "$3"\n'
            "kill -STOP $$\n"
        )
        impostor.chmod(0o755)
        checks, (python,) = self.survey(PATH="/none", STACKRACE_PYTHONS=str(impostor))
        self.assertFalse(python["supported"] or checks["python"]["ok"])
        self.assertRegex(python["detail"], "dump fails: .*not Python")

    def test_a_missing_build_is_a_lack(self):
        alone = shutil.copy(support.STACKRACE, self.temporary_directory())
        result = support.execute(alone, "doctor", env={"PATH": "/none"})
        self.assertEqual(result.returncode, 3)
        self.assertRegex(result.stdout, r"unsanitized +no +stackrace-none is not built")


support.main()
