"""Only src/layout knows one version of CPython from another."""

import json
import re

import support

FOLDERS = ("bench", "fuzz", "scenarios", "scripts", "src", "tests")
ORDER = r"\s*(?:[<>]=?|[=!]=)\s*"
COMPARISON = re.compile(
    rf"minor\w*(?:\(.*\))?{ORDER}\d"  # minor >= 13
    rf"|version >> 16(?: & 0xff)?\)?{ORDER}\d"  # (version >> 16 & 0xff) == 12
    rf"|{ORDER}0x03[01][0-9a-f]"  # version >= 0x030f0000
    rf"|version\w*(?:\[[\d:]+\])?{ORDER}(?:\(3, |1\d\b)"  # sys.version_info >= (3, 12)
    r"|switch \(.*(?:minor|version)"
)


class Versions(support.TestCase):
    def test_the_pattern_knows_a_comparison(self):
        for line in (
            "if (model->minor <= 12)",
            "sr_layout_minor(&reader->layout) == 11",
            "(layout->version >> 16 & 0xff) >= 14",
            "python->version >= 0x030f0000",
            "switch (minor) {",
            "sys.version_info >= (3, 12)",
            "sys.version_info.minor < 15",
            "python.version[1] >= 13",
        ):
            self.assertRegex(line, COMPARISON)

    def test_no_code_compares_versions(self):
        """Ask sr_layout_traits or sr_layout_has. In Python, look for the feature."""
        found = [
            f"{path.relative_to(support.SOURCE)}: {line.strip()}"
            for folder in FOLDERS
            for path in (support.SOURCE / folder).rglob("*")
            if path.suffix in (".c", ".h", ".py") and not path.samefile(__file__)
            for line in path.read_text().splitlines()
            if COMPARISON.search(line)
        ]
        self.assertEqual(found, [])

    def test_a_new_release_runs_the_scenarios(self):
        program = support.BUILD / "tests/architecture/stackrace-next"
        command = (program, "scenario", "anchor-not-advanced", "--python", "3.99", "--json")
        clean = support.execute(*command)
        self.assertEqual(clean.returncode, 0, clean.stderr)
        self.assertEqual(json.loads(clean.stdout)["scenarios"][0]["python"], "3.99")
        out = self.temporary_directory()
        found = support.execute(*command, "--bug", "anchor-not-advanced", "--out", out)
        self.assertEqual(found.returncode, 1, found.stderr)


support.main()
