"""Runs the manual's stackrace commands, a page's in order: those of each ```sh block, and those
after a prompt in a block with no language. It also runs the examples of --help, and those on a live
process or a profiler."""

import os
import re
import subprocess

import support

DOCS = support.SOURCE / "docs"
PAGES = [support.SOURCE / "README.md", *sorted(DOCS.glob("*.md"))]
COMMAND = re.compile(r"(?:\$ )?((?:\w+=\S+ )*)(?:\./)?(?:build/)?stackrace (\S+)(.*)")
# What stands in for the reader's own process and profiler.
SOME_PROCESS = r' (\d+|"\$\(.*\)")'
WAITS = """import ctypes
ctypes.CDLL(None).prctl(0x59616D61, ctypes.c_long(-1), 0, 0, 0)  # PR_SET_PTRACER, for Yama
print(flush=True)
open(0).read()"""
MY_PROFILER = '#!/bin/sh\nexec "${0%/*}/build/stackrace-none" dump --json --sanitizer none "$3"\n'


def find_blocks(page):
    """Each one's language and text."""
    return re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.M | re.DOTALL)


def commands_in(text, prompt=""):
    """Each one's settings, command name, and the rest of its line."""
    lines = [line for line in text.replace("\\\n", "").splitlines() if line.startswith(prompt)]
    matches = [COMMAND.fullmatch(line.strip()) for line in lines]
    # "stackrace profiler 1" is the first line of a file.
    return [match.groups() for match in matches if match and match[2] != "profiler"]


def find_commands(page):
    prompts = {"sh": "", "": "$ "}
    blocks = [(text, prompts[kind]) for kind, text in find_blocks(page) if kind in prompts]
    return [command for block in blocks for command in commands_in(*block)]


def expected_codes(name, rest):
    """The core is clean. A bug shows, unless it takes a search that the test cuts short."""
    if "--rr" in rest:
        return 1, 3
    if (
        "--bug" in rest
        and name in ("confirm", "replay", "scenario", "shrink")
        and "--free" not in rest
    ):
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

    def link_pythons(self, commands, folder):
        """Each that the commands name. The one on PATH may be too old, or a shim that fails."""
        newest = max(
            support.pythons(), key=lambda python: (not python.free_threaded, python.version)
        )
        words = {word for _, _, rest in commands for word in rest.split()}
        for word in words:
            if match := re.fullmatch(r"python(3|3\.\d+t?)", word):
                python = newest if match[1] == "3" else support.need_python(match[1])
                (folder / word).symlink_to(python.path)

    def run_commands(self, source, commands, folder):
        """All or none, since one may need another's file. Returns how many there are."""
        with self.subTest(source):
            self.link_pythons(commands, folder)
            self.run_briefly(source, commands, folder)
        return len(commands)

    def run_briefly(self, source, commands, folder):
        """Searches are cut short."""
        path = os.pathsep.join([str(folder), os.environ["PATH"]])
        for prefix, name, rest in commands:
            if name != "confirm" and "--seconds" in self.stackrace("help", name).stdout:
                rest = " --seconds 1" + re.sub(r" --seconds[ =]\d+", "", rest)
            if name in ("fuzz", "reproduce"):
                rest = " --no-confirm" + rest
            if name == "regress" and "--effort" not in rest:
                rest = " --effort 1" + rest
            if name == "regress" and "corpus" not in rest:
                rest = " corpus/regressions" + rest
            if name == "doctor":  # it takes seconds for each Python
                prefix = "STACKRACE_PYTHONS= " + prefix
            if name == "scenario" and "--free" in rest and "--rr" not in rest:
                rest = " --samples 10" + re.sub(r" --samples[ =]\d+", "", rest)
            if name == "dump":
                rest = re.sub(SOME_PROCESS, f" {self.start_python().pid}", rest)
            line = f"{prefix}build/stackrace {name}{rest}"
            with self.subTest(f"{source}: {line}"):
                result = support.execute(
                    "bash", "-c", line, cwd=folder, env=os.environ | {"PATH": path}
                )
                if result.returncode == 3 and "--rr" not in line:
                    support.skip(result.stderr)
                self.assertIn(result.returncode, expected_codes(name, rest), result.stderr)
                self.assertNotIn("LeakSanitizer", result.stderr * ("--bug" not in line))

    def start_python(self):
        """It lasts until its input is closed, after the test."""
        command = [support.main_pythons()[-1].path, "-c", WAITS]
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.enterContext(process)
        process.stdout.readline()
        return process

    def test_commands_run(self):
        counts = [
            self.run_commands(page.name, find_commands(page), self.make_checkout())
            for page in PAGES
        ]
        self.assertGreater(sum(counts), 3)

    def test_commands_on_the_reader_s_own_programs_run(self):
        for name in "live.md", "profilers.md":
            folder = self.make_checkout()
            (folder / "myprofiler").write_text(MY_PROFILER)
            (folder / "myprofiler").chmod(0o755)
            blocks = [text for kind, text in find_blocks(DOCS / name) if kind == "text"]
            commands = [each for each in commands_in("".join(blocks)) if "…" not in each[2]]
            self.assertGreater(self.run_commands(name, commands, folder), 0)

    def test_examples_of_the_help_run(self):
        for name in re.findall(r"^  (\w+) ", self.stackrace("--help").stdout, re.MULTILINE):
            folder = self.make_checkout()
            (folder / "server.py").write_text("while True: sorted('ab')\n")
            (folder / "crash-5f3a").symlink_to(min((support.SOURCE / "corpus/race").iterdir()))
            (folder / "crash.log").symlink_to(support.SOURCE / "tests/search/logs/asan.log")
            example = self.stackrace("help", name).stdout.split("\nExample:\n")[1]
            self.assertGreater(self.run_commands("help", commands_in(example), folder), 0)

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
