"""A seeded few of the random cases on which the model must agree with real CPython."""

import os
from pathlib import Path

import support

CHUNK_ENDS = Path(__file__).with_name("chunk_ends.case")


class Agreement(support.TestCase):
    def compare(self, series, *arguments):
        python = support.need_python(support.modelled_release(series))
        only = os.environ | {"STACKRACE_PYTHONS": python.path, "PATH": ""}
        result = support.execute(support.BUILD / "model_agreement", series, *arguments, env=only)
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
        self.assertRegex(result.stdout, r" 0 differ.* stores in [1-9]")

    def test_random_cases(self):
        support.need_valgrind()
        for first, series in enumerate(("3.11", "3.13", "3.14t", "3.15")):
            with self.subTest(series):
                greenlet = ["greenlet"] * (series == "3.14t")
                self.compare(series, 8 * first + 1, 8, *greenlet)

    def test_frames_in_chunks_of_their_own(self):
        support.need_valgrind()
        for series in ("3.11", "3.15"):
            with self.subTest(series):
                self.compare(series, CHUNK_ENDS)


support.main()
