"""Each field takes in the model all the bits that it takes in a recording of ordinary work."""

import support

RANGES = support.BUILD / "tests/record/record_value_ranges"
WORK = support.SOURCE / "bench/ordinary_work.py"
LINE_TABLE_FORMS = 16

# By the start of a field's name.
KNOWN_GAPS = {
    "frame.stacktop": "it is -1 while a frame runs, but in the model only as a coroutine suspends",
    "frame.return_offset": "only the interpreter uses it",
    "frame.function": "the model has one function and one dict of globals",
    "frame.globals": "the same",
    "frame.builtins": "the same",
    "thread.status": "nothing holds the GIL in the model",
    "type.": "the model has only the flags by which readers tell types apart",
    "task.": "a recording also shows tasks that are being made, and cancelled ones",
}


class ValueTest(support.TestCase):
    def test_ordinary_work(self):
        support.need_valgrind()
        for python in support.main_pythons()[::3]:
            with self.subTest(python.series):
                path = self.temporary_directory() / "work.rec"
                options = ("-o", path, "--instructions", 3_000_000)
                self.stackrace("record", *options, "--", python.path, "-B", WORK)
                *gaps, forms = support.execute(RANGES, path, check=True).stdout.splitlines()
                self.assertEqual(forms, f"forms in the recording: {LINE_TABLE_FORMS}")
                self.assertEqual([gap for gap in gaps if not gap.startswith(tuple(KNOWN_GAPS))], [])


support.main()
