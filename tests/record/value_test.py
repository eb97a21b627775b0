"""Each field takes in the model all the bits that it takes in a recording of ordinary work.

No two recordings are alike, so the real ranges are stored. To renew those of 3.15:

    stackrace record -o work.rec --instructions 3000000 -- python3.15 -B bench/ordinary_work.py
    record_value_ranges work.rec > tests/record/real_values/3.15.txt
"""

import support

RANGES = support.BUILD / "tests/record/record_value_ranges"
REAL = support.SOURCE / "tests/record/real_values"
ALL_LINE_TABLE_FORMS = 0xFFFF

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


def parse(text):
    rows = (line.split() for line in text.splitlines())
    return {field: (int(ones, 0), int(zeros, 0)) for field, ones, zeros in rows}


class ValueTest(support.TestCase):
    def test_ordinary_work(self):
        for build in ("3.11", "3.13t", "3.15"):
            with self.subTest(build):
                real = parse((REAL / f"{build}.txt").read_text())
                model = parse(support.execute(RANGES, build, check=True).stdout)
                self.assertEqual(real["linetable.forms"][0], ALL_LINE_TABLE_FORMS)
                gaps = [
                    field
                    for field, bits in real.items()
                    if not field.startswith(tuple(KNOWN_GAPS))
                    and any(r & ~m for r, m in zip(bits, model.get(field, (0, 0)), strict=True))
                ]
                self.assertEqual(gaps, [])


support.main()
