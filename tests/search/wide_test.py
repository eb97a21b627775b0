"""Mistakes that need wide cases, corrupt ones, or another patch release."""

from pathlib import Path

import searching

import support


class WideTest(searching.TestCase):
    def test_capacities_and_narrow_integers_are_found_cold(self):
        for alteration, step in (
            ("holds 32 stacks", r"times=3[123]"),
            ("narrows ids", r"first-tid=\d{5}"),
            ("holds 32 names", r"times=\d\d"),
        ):
            with self.subTest(alteration):
                search = ("fuzz", "race", "--empty-corpus", "--runs", 20_000)
                (finding,) = self.altered(alteration, *search, code=1)["findings"]
                self.assertRegex(Path(finding["case"]).read_text(), step)
                self.altered("nothing", "replay", finding["case"])

    def test_text_must_be_valid_in_a_corrupt_case_too(self):
        case = self.write_case("call a\npoke frame.previous add=8\n")
        (finding,) = self.altered("reports garbage", "replay", case, code=1)["findings"]
        self.assertEqual(
            (finding["class"], finding["reason"]), ("corrupt", "text that is not UTF-8")
        )

    def test_another_release_is_named_only_if_it_is_the_cause(self):
        for bug, named in ("offsets-compiled-in", True), ("code-address-reuse", False):
            replay = ("replay", searching.ready_case(bug), "--bug", bug, "--python", "3.14.8")
            (finding,) = self.altered("nothing", *replay, code=1)["findings"]
            self.assertEqual("was built for Python 3.14.0" in finding["cause"], named, finding)


support.main()
