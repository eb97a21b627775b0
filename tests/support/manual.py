"""Runs the commands of the manual's pages as a reader would, and checks each one's exit code.

A command is a line of a ```sh block, or a line after "$ " in a ```console block. It must exit 0,
unless it ends with "# exits N". A page's commands share a folder, and `cd` and `export` carry over.
"""

import os
import re
import time

import support

PAGES = [*sorted(support.SOURCE.glob("*.md")), *sorted(support.SOURCE.glob("docs/**/*.md"))]
PROMPTS = {"sh": "", "console": "$ "}
SEARCH = re.compile(r"\S*(?:stackrace|example|in-process) (fuzz|explore|regress|reproduce)\b")
KEEP_STATE = 'code=$?; { declare -px; echo "cd ${PWD@Q}"; } >~/state; exit $code'


def find_blocks(page):
    """Each one's language and text."""
    return re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.M | re.DOTALL)


def split_command(line):
    """The command without its comment, and its exit code."""
    command, _, comment = line.partition(" # ")
    code = re.match(r"exits (\d)", comment)
    return command.strip(), int(code[1]) if code else 0


def find_commands(page):
    return [
        split_command(line.removeprefix(PROMPTS[kind]))
        for kind, text in find_blocks(page)
        if kind in PROMPTS
        for line in text.splitlines()
        if line.strip() and line.startswith(PROMPTS[kind])
    ]


def shorten(command, code):
    """A search that should find something runs until it does. Any other is cut short."""
    if command == "stackrace doctor":  # it takes seconds for each Python
        return "STACKRACE_PYTHONS= " + command
    if " --free" in command and not code:
        return command + " --samples 10"
    search = SEARCH.match(command)
    if not search:
        return command
    options = {
        "fuzz": "--no-confirm --runs " + ("1000000" if code else "300"),
        "explore": "--first" if code else "--seconds 1",
        "regress": "--effort 0",
        "reproduce": "--no-confirm --seconds 250",
    }[search[1]]
    if search[1] == "explore" and not code and "--seconds" not in command:
        options = ""  # the page shows how it ends
    if "--unwinder py-spy" in command and not re.search(r"--python|\.rec", command):
        options += " --python 3.13"  # each one takes seconds to start
    if command.endswith(" regress") or " regress --" in command:
        command += " corpus/regressions"  # without the fuzzers' inputs
    return re.sub(r" --seconds \d+| --keep-going", "", command) + " " + options


class TestCase(support.TestCase):
    def make_checkout(self):
        """What a reader has after ./run_all.sh build, in a folder that may be written to."""
        folder = self.temporary_directory()
        (folder / "build").symlink_to(support.BUILD)
        for path in support.SOURCE.iterdir():
            if path.is_dir() and path.name not in ("build", "findings"):
                (folder / path.name).symlink_to(path)
        return folder

    def make_home(self, commands):
        """With each Python that the commands name. The one on PATH may be too old, or a shim."""
        home = self.temporary_directory("stackrace-")  # pkg-config's quoting mangles accents
        (home / "state").touch()
        (home / "bin").mkdir()
        (home / "bin/stackrace").symlink_to(support.STACKRACE)
        text = " ".join(command for command, _ in commands)
        newest = max(support.pythons(), key=lambda each: (not each.free_threaded, each.version))
        if " python3 " in text:
            (home / "bin/python3").symlink_to(newest.path)
        for series in set(re.findall(r"python ?(3\.\d+t?)", text)):
            (home / f"bin/python{series}").symlink_to(support.need_python(series).path)
        return home

    def run_commands(self, commands, folder):
        """Gives the output of each, by command."""
        home = self.make_home(commands)
        path = f"{home / 'bin'}:{os.environ['PATH']}"
        # Unoptimised, since compiling is most of what the tutorials cost.
        environment = os.environ | {"HOME": str(home), "PATH": path, "CMAKE_BUILD_TYPE": "Debug"}
        environment.setdefault("RUSTUP_HOME", os.path.expanduser("~/.rustup"))  # has the compiler
        outputs = {}
        for command, code in commands:
            line = shorten(command, code)
            script = f". ~/state\n{line}\n{KEEP_STATE}"
            started = time.monotonic()
            result = support.execute("bash", "-c", script, cwd=folder, env=environment)
            print(f"{time.monotonic() - started:5.1f} s  {line}", flush=True)
            if result.returncode == 3 and "--rr" in line:
                print(f"SKIP {line}: {result.stderr}")
                continue
            if result.returncode == 3:
                support.skip(result.stderr)
            self.assertEqual(result.returncode, code, f"{line}\n{result.stdout}\n{result.stderr}")
            self.assertNotIn("LeakSanitizer", result.stderr, line)
            outputs[command] = result.stdout
        return outputs
