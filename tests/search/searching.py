"""What the tests of the searches share."""

import json
import os
import re

import support

REGRESSIONS = support.SOURCE / "corpus/regressions"
WORKLOADS = support.SOURCE / "scenarios/workloads"
SLOT_CASE = "code b\ncall a times=2\nsample\nreturn times=2\ncall b\n"


def ready_case(bug):
    return REGRESSIONS / f"{bug}.case"


def identities(result):
    return sorted((finding["verdict"], finding["reason"]) for finding in result["findings"])


def without_times(text):
    return re.sub(r'(in |"seconds": |time=")[\d.e-]+', r"\1", text)


class TestCase(support.TestCase):
    def setUp(self):
        self.folder = self.temporary_directory()
        self.out = self.folder / "out"

    def write_case(self, steps, name="input.case", python="3.13"):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"stackrace case 1\npython {python}\n{steps}")
        return path

    def search(self, command, *arguments, code=0, **options):
        return self.stackrace_json(command, *arguments, "--out", self.out, code=code, **options)

    def altered(self, alteration, command, *arguments, code=0):
        """Runs a command on the core as altered_core.c changes it."""
        result = support.execute(
            support.BUILD / "tests/search/altered",
            command,
            *arguments,
            "--json",
            "--out",
            self.out,
            env=os.environ | {"ALTERATION": alteration, "STACKRACE_SKIP_CHECK": "1"},
        )
        self.assertEqual(result.returncode, code, f"{arguments}\n{result.stdout}\n{result.stderr}")
        return json.loads(result.stdout)

    def record(self, workload, *arguments, name="input.rec", python=None):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        python = python or support.main_pythons()[0]
        self.stackrace("record", "-o", path, "--", python.path, workload, *arguments)
        return path

    def bugs_with_cases(self):
        bugs = self.stackrace_json("bugs")["bugs"]
        return [bug for bug in bugs if ready_case(bug["name"]).exists()]
