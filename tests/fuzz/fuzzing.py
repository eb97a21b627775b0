"""What the tests of fuzzing share."""

import os

import support

TARGETS = sorted(path.stem for path in (support.SOURCE / "fuzz/dictionaries").glob("*.dict"))
FUZZERS = support.BUILD / "fuzz"
CORPUS = support.SOURCE / "corpus"


class TestCase(support.TestCase):
    def setUp(self):
        if not (FUZZERS / "race").exists():
            support.skip("the fuzz targets need a build made with clang")
        self.scratch = self.temporary_directory()
        self.out = self.scratch / "out"

    def fuzz(self, *arguments, code=0, **options):
        return self.stackrace_json("fuzz", *arguments, "--out", self.out, code=code, **options)

    def run_fuzzer(self, program, *arguments, **variables):
        """Runs it as an engine's user would, in the scratch folder."""
        return support.execute(program, *arguments, cwd=self.scratch, env=os.environ | variables)
