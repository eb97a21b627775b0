"""Input past a stated limit is refused by name, within a cap on memory and on CPU time."""

import resource

import support

HEADER = "stackrace case 1\npython 3.13\n"
DEEP = "call a times=20000\n"


def cap():
    resource.setrlimit(resource.RLIMIT_AS, (512 << 20,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (20,) * 2)  # each takes a fraction of a second


class Limits(support.TestCase):
    def assert_refused_under_cap(self, *arguments, cause):
        plain = support.BUILD / "stackrace-none"  # a sanitizer reserves terabytes
        arguments += ("--sanitizer", "none")
        self.assert_refused(*arguments, cause=cause, executable=plain, preexec_fn=cap)

    def write(self, name, text):
        path = self.temporary_directory() / name
        path.write_text(text)
        return path

    def test_a_file_with_no_end(self):
        for *words, limit in (
            ("replay", 32 << 20),
            ("reproduce", 64 << 20),
            ("regress", "--baseline", 64 << 20),
            ("regress", "--accept", 1 << 20),
            ("regress", "--python", 256 << 10),
        ):
            with self.subTest(words):
                self.assert_refused_under_cap(*words, "/dev/zero", cause=f"limit of {limit} bytes")

    def test_a_large_recording_is_not_read(self):
        recording = self.write("large.rec", "")
        with recording.open("wb") as file:
            file.write((support.SOURCE / "tests/stability/version1/threads.rec").read_bytes())
            file.truncate((1 << 30) + 1)
        self.assert_refused_under_cap("replay", recording, cause=f"limit of {1 << 30} bytes")

    def test_a_case_that_asks_too_much(self):
        for steps, cause in (
            ("step\n" * 100_001, ":100003: .* at most 100000 steps"),
            ("call a times=20001\n", ":3: times .* to 20000"),
            ("thread 257\n", ":3: thread .* to 256"),
            (DEEP * 1000, r":\d+: .* limit on stores or memory"),
            ((DEEP + "return times=20000\n") * 1000, r":\d+: .* limit on stores or memory"),
            ("code a extra-bytes=60000\n" + DEEP, ":4: .* limit on stores or memory"),
        ):
            with self.subTest(steps[:40]):
                case = self.write("large.case", HEADER + steps)
                self.assert_refused_under_cap("replay", case, cause=cause)

    def test_a_limit_on_file_size_leaves_no_draft(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (16, 16))

        case = self.write("small.case", HEADER + "call a\n")
        output = case.with_name("output")
        for words in (("replay", "--html"), ("regress", "--junit"), ("regress", "--save-baseline")):
            with self.subTest(words):
                result = self.stackrace(
                    *words, output, case, "--sanitizer", "none", code=2, preexec_fn=limit
                )
                self.assertIn("ulimit -f", result.stderr)
                self.assertEqual(list(case.parent.iterdir()), [case])

    def test_json_that_would_swell(self):
        for text, cause in ("[" * 100_000, "depth"), ("[" + "{}," * 3_000_000, "JSON values"):
            with self.subTest(cause):
                baseline = self.write("baseline.json", text)
                self.assert_refused_under_cap("regress", "--baseline", baseline, cause=cause)


support.main()
