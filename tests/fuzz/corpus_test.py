"""The committed seeds, and the scripts that merge and measure them."""

import itertools

import fuzzing

import support

SCRIPTS = support.SOURCE / "fuzz"


class CorpusTest(fuzzing.TestCase):
    def test_the_seeds_are_clean_under_the_sanitizers(self):
        for target, unwinder in itertools.product(fuzzing.TARGETS, ("core", "core-batched")):
            with self.subTest(target, unwinder=unwinder):
                seeds = fuzzing.CORPUS / target
                self.assertGreater(len(list(seeds.iterdir())), 10)
                result = self.run_fuzzer(
                    fuzzing.FUZZERS / target, "-runs=0", seeds, STACKRACE_UNWINDER=unwinder
                )
                self.assertEqual(result.returncode, 0, result.stderr)

    def test_the_seeds_cover_95_percent_of_the_core(self):
        result = support.execute(SCRIPTS / "coverage.sh", support.BUILD)
        if result.returncode == 3:
            support.skip(result.stderr)
        self.assertEqual(result.returncode, 0, result.stderr)
        # TOTAL, then three columns each for functions, lines and branches.
        total = result.stdout.splitlines()[-1].split()
        lines, missed = int(total[4]), int(total[5])
        self.assertGreater(lines, 500)
        self.assertLessEqual(missed / lines, 0.05, result.stdout)

    def test_merging_keeps_what_is_there_and_adds_only_new_edges(self):
        grown, merged = self.scratch / "grown", self.scratch / "merged"
        self.fuzz("race", "--empty-corpus", "--runs", 1000, "--corpus", grown)
        (merged / "race").mkdir(parents=True)
        (merged / "race/mine").write_bytes(b"\x05\x04\x00\x00")
        counts = []
        for _ in range(2):
            support.execute(SCRIPTS / "merge_corpus.sh", fuzzing.FUZZERS, merged, grown, check=True)
            counts.append(len(list((merged / "race").iterdir())))
        self.assertEqual(counts[0], counts[1])
        self.assertIn(counts[0], range(5, len(list((grown / "race").iterdir())) // 2))
        self.assertEqual((merged / "race/mine").read_bytes(), b"\x05\x04\x00\x00")


if __name__ == "__main__":
    support.main()
