"""The layout command, and the committed layouts against the headers that they came from."""

import os

import support


def need_headers():
    found = [python for python in support.pythons() if python.has_headers()]
    return found or support.skip("no Python has its headers")


class Layout(support.TestCase):
    def test_regenerates_the_committed_layouts(self):
        committed = [path.read_text() for path in (support.SOURCE / "layouts").glob("*.layout")]
        for python in need_headers():
            with self.subTest(python.release):
                result = self.stackrace_json("layout", python.path)
                self.assertEqual(result["python"], python.release)
                self.assertRegex(result["nearest"], rf"^3\.{python.version[1]}\.")
                # Another vendor may configure the same release differently.
                if result["nearest"] == python.release and is_conda(python):
                    self.assertEqual(result["differences"], [])
                    self.assertIn(result["layout"], committed)

    def editing_compiler(self, edit):
        """Options for a run whose compiler first applies a sed command to the probe."""
        folder = self.temporary_directory()
        compiler = folder / "cc"
        compiler.write_text(
            f'#!/bin/sh\nfor word; do case $word in *.c) sed -i "{edit}" '
            '"$word";; esac; done\nexec cc "$@"\n'
        )
        compiler.chmod(0o755)
        return {"cwd": folder, "env": os.environ | {"CC": "./cc"}}

    def test_says_what_differs(self):
        options = self.editing_compiler("s/sizeof(_PyStackChunk)/64/")
        result = self.stackrace("layout", need_headers()[0].path, **options)
        self.assertIn("\nchunk.size 64\n", result.stdout)
        self.assertRegex(result.stderr, r"differs from(.|\n)* chunk\.size +32 -> 64\n")

    def test_a_probe_that_dies_gives_no_layout(self):
        options = self.editing_compiler("s/return 0;/return 1;/")
        self.assert_refused("layout", need_headers()[0].path, cause="its end", code=3, **options)

    def test_leaves_no_temporary_file(self):
        folder = self.temporary_directory()
        self.stackrace("layout", need_headers()[0].path, env=os.environ | {"TMPDIR": str(folder)})
        self.assertEqual(list(folder.iterdir()), [])

    def test_not_python(self):
        self.assert_refused("layout", "/bin/true", cause="not a working CPython")
        self.assert_refused("layout", "no-such-python", cause="no such program")

    def test_too_old(self):
        self.assert_refused("layout", support.need_python("3.10").path, cause="3.11 or later")

    def test_no_headers(self):
        python, home = support.pythons()[0], self.temporary_directory()
        (home / "lib").symlink_to(python.evaluate("sys.base_prefix") + "/lib")
        wrapper = home / "python"
        wrapper.write_text(f'#!/bin/sh\nshift\nPYTHONHOME="{home}" exec "{python.path}" "$@"\n')
        wrapper.chmod(0o755)
        self.assert_refused("layout", wrapper, cause="no headers in .*-dev", code=3)

    def test_no_compiler(self):
        python, bare = need_headers()[0], {"PATH": str(self.temporary_directory())}
        self.assert_refused("layout", python.path, cause="no C compiler", code=3, env=bare)


def is_conda(python):
    return os.path.isdir(python.evaluate("sys.base_prefix") + "/conda-meta")


support.main()
