"""However the unwinder dies, that is a finding, and the search goes on."""

import searching
from searching import identities

import support

THREE_FRAMES = "call a\ncall b\nsample\ncall c\n"


class Isolation(searching.TestCase):
    def test_names_each_kind_of_death(self):
        case = self.write_case(THREE_FRAMES)
        for alteration, sanitizer, pattern in (
            ("segv", "address", r"(SEGV|store to null pointer.*) in write_through_null < "),
            ("segv", "none", r"SEGV in write_through_null < "),
            ("aborts", "address", r"ABRT in give_up < "),
            ("aborts", "none", r"ABRT in give_up < "),
            ("recurses", "address", r"stack-overflow in recurse < recurse"),
            ("recurses", "none", r"SEGV in recurse < recurse"),
            ("overflows", "address", r"heap-buffer-overflow in read_into_small_buffer < "),
            ("exits", "none", r"exit status 0$"),
        ):
            with self.subTest(alteration=alteration, sanitizer=sanitizer):
                result = self.altered(alteration, "replay", case, "--sanitizer", sanitizer, code=1)
                [(verdict, reason)] = identities(result)
                self.assertEqual(verdict, "crash")
                self.assertRegex(reason, f"^{pattern}")

    def test_a_spin_is_a_hang(self):
        result = self.altered("spins", "replay", self.write_case(THREE_FRAMES), code=1)
        self.assertEqual(identities(result)[0][0], "hang")

    def test_exploring_goes_on_after_each_crash(self):
        case = self.write_case(THREE_FRAMES + "call d\n")
        arguments = ("explore", case, "--advances=0", "--no-faults", "--caches=cold")
        clean = self.altered("", *arguments)
        crashing = self.altered("overflows", *arguments, code=1)
        self.assertTrue(crashing["finished"])
        self.assertGreaterEqual(crashing["executions"], clean["executions"] - 1)
        [finding] = crashing["findings"]
        self.assertGreater(finding["hits"], 1)
        self.assertEqual(finding["hits"], crashing["verdicts"]["crash"])
        self.assertEqual(finding["steps"], 1)


if __name__ == "__main__":
    support.main()
