#!/usr/bin/env python3
"""Usage: fuzz_parser.py PARSER [LIBFUZZER-FLAG...]

Fuzzes one of our parsers, starting from the repository's own files of that kind. An input that
fails is saved in the working directory, and `fuzz_parser.py PARSER FILE` runs it again.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("STACKRACE_BUILD", SOURCE / "build"), "tests/parsers/parser_fuzzer")
SEEDS = {
    "case": ("corpus/regressions/*.case", "tests/**/*.case"),
    "recording": ("tests/stability/version1/*.rec",),
    "layout": ("layouts/*.layout", "tests/stability/version1/*.layout"),
    "crash-log": ("tests/search/logs/*",),
    "baseline": ("tests/search/baseline.json", "tests/stability/version1/baseline.json"),
    "accepted": ("tests/stability/version1/accepted.txt", "example/accepted.txt"),
    "profiler-output": ("tests/parsers/outputs/*",),
    "profiler-file": (
        "src/unwinders/profilers/builtin/*.profiler",
        "tests/stability/version1/*.profiler",
    ),
}


def main(parser="", *arguments):
    if parser not in SEEDS:
        print(f"{__doc__}\nThe parsers: {', '.join(SEEDS)}", file=sys.stderr)
        return 2
    settings = os.environ | {"STACKRACE_PARSER": parser}
    with tempfile.TemporaryDirectory() as corpus:
        for pattern in SEEDS[parser]:
            for seed in SOURCE.glob(pattern):
                shutil.copy(seed, corpus)
        replays = any(os.path.isfile(word) for word in arguments)
        return subprocess.call([PROGRAM, *arguments, *[corpus] * (not replays)], env=settings)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
