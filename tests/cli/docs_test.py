"""The manual: its commands, its links, and the examples of --help."""

import os
import re
import shutil
import subprocess
import sys

import manual

import support

README = support.SOURCE / "README.md"
TUTORIAL = support.SOURCE / "docs/adding-an-unwinder.md"  # package_test.py runs it
# These build the whole project again, so the test of each runs it in its own way.
TESTED_ELSEWHERE = {
    "./run_all.sh": "cli/run_all_test.py",
    "fuzz/merge_corpus.sh": "fuzz/corpus_test.py",
    "fuzz/coverage.sh": "fuzz/corpus_test.py",
    "fuzz/oss-fuzz/build.sh": "fuzz/oss_fuzz_test.py",
    "$OUT/race": "fuzz/oss_fuzz_test.py",
    "scenarios/profilers/reproduce.py": "profilers/released_test.py",
    ".ci/": "../.ci/run",
}
BENCHMARK = re.compile(r"(?:python\S* )?(bench/\S+)(.*)")
# What stands in for the reader's own process, programs and profiler.
SOME_PROCESS = r'4242|"\$\(pgrep.*\)"'
WAITS = """import ctypes
ctypes.CDLL(None).prctl(0x59616D61, ctypes.c_long(-1), 0, 0, 0)  # PR_SET_PTRACER, for Yama
print(flush=True)
open(0).read()"""
OWN_FILES = {
    "myprofiler": '#!/bin/sh\nexec stackrace dump --json --sanitizer none "$3"\n',
    "programs/one.py": "import signal\nsignal.raise_signal(signal.SIGSTOP)\n",
    "crash.log": "#0 0x1 sr_load\n#1 0x2 sr_peek\n#2 0x3 sr_take\n",
    "server.py": "while True: sorted('ab')\n",
}


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


class Commands(manual.TestCase):
    def start_python(self):
        """It lasts until its input is closed, after the test."""
        command = [support.main_pythons()[-1].path, "-c", WAITS]
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.enterContext(process)
        process.stdout.readline()
        return process

    def run_with_own_files(self, commands):
        folder, pid = self.make_checkout(), str(self.start_python().pid)
        for name, text in OWN_FILES.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(text)
        (folder / "myprofiler").chmod(0o755)
        (folder / "crash-5f3a").symlink_to(min((support.SOURCE / "corpus/race").iterdir()))
        if any("old/py-spy" in command for command, _ in commands):
            (folder / "old").mkdir()
            shutil.copy(support.need_program("py-spy-0.4.0"), folder / "old/py-spy")
        ours = [
            (re.sub(SOME_PROCESS, pid, command), code)
            for command, code in commands
            if not command.startswith(tuple(TESTED_ELSEWHERE)) and not BENCHMARK.match(command)
        ]
        return self.run_commands(ours, folder)

    def test_pages(self):
        for page in manual.PAGES:
            if page != TUTORIAL:
                with self.subTest(page.name):
                    outputs = self.run_with_own_files(manual.find_commands(page))
                    if page.name == "regression-testing.md":
                        self.assertRegex("".join(outputs.values()), r"fixed .* crash: panic at")

    def test_examples_of_the_help(self):
        for name in re.findall(r"^  (\w+) ", self.stackrace("--help").stdout, re.MULTILINE):
            example = self.stackrace("help", name).stdout.split("\nExample:\n")[1]
            commands = [manual.split_command(line) for line in example.splitlines()]
            with self.subTest(name):
                self.assertTrue(self.run_with_own_files(commands))

    def test_benchmarks_have_the_options_that_are_shown(self):
        """They take minutes or hours, so they are not run."""
        commands = [command for page in manual.PAGES for command, _ in manual.find_commands(page)]
        for script, rest in (match.groups() for match in map(BENCHMARK.match, commands) if match):
            environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
            usage = support.execute(sys.executable, support.SOURCE / script, "-h", env=environment)
            self.assertEqual(usage.returncode, 0, usage.stderr)
            for word in re.findall(r" ([a-z-]+)", rest):
                self.assertIn(word, usage.stdout, script)


class Text(support.TestCase):
    def test_no_command_is_in_a_block_that_is_not_run(self):
        command = r"(?m)^(\$ |\S*/?(stackrace|example) (?!\w+ \d$)[a-z]+ |cmake |\./|bench/)"
        for page in manual.PAGES:
            for kind, text in manual.find_blocks(page):
                if kind not in manual.PROMPTS:
                    self.assertNotRegex(text, command, page.name)
        for test in TESTED_ELSEWHERE.values():
            self.assertTrue((support.SOURCE / "tests" / test).exists(), test)

    def test_links_lead_somewhere(self):
        for page in manual.PAGES:
            for name, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", page.read_text()):
                target = page.parent / (name or page.name)
                with self.subTest(f"{page.name} links to {name}#{anchor}"):
                    self.assertTrue(target.exists())
                    self.assertTrue(not anchor or anchor in anchors_of(target))

    def test_readme_lists_every_page(self):
        for page in set(manual.PAGES) - {README}:
            self.assertIn(f"({page.relative_to(support.SOURCE)})", README.read_text())


support.main()
