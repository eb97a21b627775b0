"""The includes of src/ keep the rules of docs/architecture.md, whose table gives the order."""

import re

import support

SRC = support.SOURCE / "src"
ORDER = re.findall(r"^\| `(\w+)` \|", (support.SOURCE / "docs/architecture.md").read_text(), re.M)
LIBRARIES = r"<(jansson|zstd|xxhash|libelf|gelf|seccomp|Zydis/|Python)"


def sources_of(folder):
    return sorted((SRC / folder).rglob("*.[ch]"))


def includes_of(folder):
    """Yields each file's name with a header that it takes from another folder."""
    for path in sources_of(folder):
        for header, home in re.findall(r'^#include "((\w+)/[^"]+)"', path.read_text(), re.M):
            if home != folder:
                yield path.name, header


class Includes(support.TestCase):
    def assert_sees_only(self, folder, allowed):
        strays = [pair for pair in includes_of(folder) if not pair[1].startswith(tuple(allowed))]
        self.assertEqual(strays, [], folder)

    def test_the_page_lists_every_folder(self):
        self.assertCountEqual(ORDER, [path.name for path in SRC.iterdir() if path.is_dir()])

    def test_a_folder_sees_only_those_above_it(self):
        for place, folder in enumerate(ORDER):
            self.assert_sees_only(folder, [f"{name}/" for name in ORDER[:place]])

    def test_the_core_sees_nothing_of_the_harness(self):
        self.assert_sees_only("unwind", ["layout/", "bugs/", "base/utf8.h"])

    def test_the_truth_and_the_verdicts_owe_nothing_to_the_core(self):
        for folder in "model", "record", "oracle":
            self.assert_sees_only(folder, [f"{name}/" for name in ORDER if name != "unwind"])

    def test_neither_the_oracle_nor_a_search_knows_which_bug_is_on(self):
        for folder in "oracle", "search", "report":
            self.assert_sees_only(folder, [f"{name}/" for name in ORDER if name != "bugs"])

    def test_a_fuzz_target_needs_libc_alone(self):
        for folder in ORDER[: ORDER.index("fuzz") + 1]:
            for path in sources_of(folder):
                self.assertIsNone(re.search(LIBRARIES, path.read_text()), path)


support.main()
