"""The includes of src/ keep the order of the table in docs/internals/architecture.md."""

import graphlib
import re

import support

SRC = support.SOURCE / "src"
PAGE = (support.SOURCE / "docs/internals/architecture.md").read_text()
ROWS = re.findall(r"^\| `([\w/]+)`( \*)? \|", PAGE, re.M)
ORDER = [folder for folder, _ in ROWS]
LIBRARIES = r"<(jansson|zstd|xxhash|libelf|gelf|elfutils/|seccomp|Zydis/|Python)"


def folder_of(name):
    return name.rpartition("/")[0]


def headers_of(path):
    return re.findall(r'^#include "(\w+/[^"]+)"', path.read_text(), re.M)


def sources_of(folder):
    return sorted((SRC / folder).glob("*.[ch]"))


class Includes(support.TestCase):
    def assert_sees_only(self, folder, allowed):
        """`allowed` holds folders and single headers."""
        strays = [
            (path.name, header)
            for path in sources_of(folder)
            for header in headers_of(path)
            if not {header, folder_of(header)} & {folder, *allowed}
        ]
        self.assertEqual(strays, [], folder)

    def test_the_page_lists_every_folder(self):
        folders = {str(path.parent.relative_to(SRC)) for path in SRC.rglob("*.[ch]")}
        self.assertCountEqual(ORDER, folders)

    def test_a_folder_sees_only_those_above_it(self):
        for place, folder in enumerate(ORDER):
            self.assert_sees_only(folder, ORDER[:place])

    def test_no_modules_include_each_other(self):
        modules = graphlib.TopologicalSorter()
        for path in SRC.rglob("*.[ch]"):
            module = str(path.relative_to(SRC))[:-2]
            modules.add(module, *{header[:-2] for header in headers_of(path)} - {module})
        modules.prepare()  # raises CycleError, which names the circle

    def test_the_core_sees_nothing_of_the_harness(self):
        self.assert_sees_only("unwinders/core", ["layout", "bugs", "base/utf8.h"])

    def test_neither_the_oracle_nor_a_search_knows_which_bug_is_on(self):
        # These only pass the switches on to another program, or are themselves under test.
        exempt = "search/libfuzzer", "search/scenario"
        for folder in ORDER:
            is_blind = folder.startswith(("engine", "run", "search", "report"))
            if is_blind and not folder.startswith(exempt):
                self.assert_sees_only(folder, set(ORDER) - {"bugs"})

    def test_a_fuzz_target_needs_libc_alone(self):
        marked = [folder for folder, mark in ROWS if mark]
        self.assertIn("search/libfuzzer", marked)
        for folder in marked:
            self.assert_sees_only(folder, marked)
            for path in sources_of(folder):
                self.assertIsNone(re.search(LIBRARIES, path.read_text()), path)


support.main()
