"""Each parser's fuzzer runs, reaches new code from its seeds, and finds nothing in a few runs."""

import re
import sys

import fuzz_parser

import support

# Traced comparisons hold addresses, which would make the runs differ.
REPEATABLE = ("-seed=1", "-runs=1000", "-use_cmp=0", "-use_memmem=0", "-reload=0")


class Parsers(support.TestCase):
    def test_each_fuzzer(self):
        if not fuzz_parser.PROGRAM.exists():
            support.skip("the fuzzers need a build made with clang")
        for parser in fuzz_parser.SEEDS:
            with self.subTest(parser):
                command = sys.executable, fuzz_parser.__file__, parser, *REPEATABLE
                result = support.execute(*command, cwd=self.temporary_directory())
                self.assertEqual(result.returncode, 0, result.stderr[-3000:])
                seeded, done = map(int, re.findall(r"(?:INITED|DONE) +cov: (\d+)", result.stderr))
                self.assertGreater(done, seeded)

    def test_the_seeds_are_where_the_script_looks(self):
        for patterns in fuzz_parser.SEEDS.values():
            for pattern in patterns:
                self.assertTrue(list(support.SOURCE.glob(pattern)), pattern)


support.main()
