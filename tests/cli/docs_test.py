"""Runs the manual's stackrace commands, a page's in order: those of each ```sh block, and those
after a prompt in a block with no language."""

import os
import re

import support

PAGES = [support.SOURCE / "README.md", *sorted((support.SOURCE / "docs").glob("*.md"))]
COMMAND = re.compile(r"(?:\$ )?((?:\w+=\S+ )*)(?:\./)?(?:build/)?stackrace (\S+)(.*)")


def find_commands(page):
    """Yields each one's settings, command name, and the rest of its line."""
    for language, block in re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.M | re.DOTALL):
        for line in block.replace("\\\n", "").splitlines():
            runs = language == "sh" or (language == "" and line.startswith("$ "))
            if runs and (match := COMMAND.fullmatch(line)):
                yield match.groups()


def expected_codes(name, rest):
    """The core is clean. A bug shows, unless it takes a search that the test cuts short."""
    if "--rr" in rest:
        return 1, 3
    if "--bug" in rest and name in ("replay", "scenario", "shrink") and "--free" not in rest:
        return (1,)
    return (0, 1) if re.search("--(bug|unwinder|strict|advances)", rest) else (0,)


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


class Manual(support.TestCase):
    def make_checkout(self):
        """What a reader has after ./run_all.sh build, in a folder that may be written to."""
        folder = self.temporary_directory()
        (folder / "build").symlink_to(support.BUILD)
        for path in support.SOURCE.iterdir():
            if path.is_dir() and path.name not in ("build", "findings"):
                (folder / path.name).symlink_to(path)
        return folder

    def test_commands_run(self):
        folders = [os.path.dirname(python.path) for python in reversed(support.main_pythons())]
        settings = os.environ | {"PATH": os.pathsep.join([*folders, os.environ["PATH"]])}
        count = 0
        for page in PAGES:
            folder = self.make_checkout()
            for prefix, name, rest in find_commands(page):
                count += 1
                if "--seconds" in self.stackrace("help", name).stdout:
                    rest = " --seconds 1" + re.sub(r" --seconds[ =]\d+", "", rest)
                if name == "regress" and "--effort" not in rest:
                    rest = " --effort 1" + rest
                line = f"{prefix}build/stackrace {name}{rest}"
                with self.subTest(f"{page.name}: {line}"):
                    result = support.execute("bash", "-c", line, cwd=folder, env=settings)
                    if result.returncode == 3 and "--rr" not in line:
                        support.skip(result.stderr)
                    self.assertIn(result.returncode, expected_codes(name, rest), result.stderr)
                    self.assertNotIn("LeakSanitizer", result.stderr * ("--bug" not in line))
        self.assertGreater(count, 3)

    def test_links_lead_somewhere(self):
        for page in PAGES:
            for name, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", page.read_text()):
                target = page.parent / (name or page.name)
                self.assertTrue(target.exists(), f"{page.name} links to {name}")
                if anchor:
                    self.assertIn(anchor, anchors_of(target), f"{page.name} links to {name}")

    def test_readme_lists_every_page(self):
        for page in PAGES[1:]:
            self.assertIn(f"(docs/{page.name})", PAGES[0].read_text())


support.main()
