"""Fuzzes for each founding bug from an empty corpus, and checks the case that comes out.

It must have at most 15 steps, come out the same from a second run, and be clean with the bug off.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
STACKRACE = Path(os.environ.get("STACKRACE_BUILD", ROOT / "build")) / "stackrace"
MOST_STEPS = 15
FOUNDING_BUGS = (
    "chunk-size-double-fetch",
    "chunk-short-read",
    "chunk-frame-straddles-end",
    "chunk-stale-previous",
    "code-address-reuse",
    "interpreter-snapshot-partial",
    "base-frame-first",
    "native-frame-first",
    "one-thread-fails-all",
    "cleared-frame-as-native",
    "anchor-not-advanced",
)


def find(*arguments: str) -> Any:
    """The first finding of a command, or None."""
    result = subprocess.run(
        [str(STACKRACE), *arguments, "--json"], capture_output=True, check=False
    )
    if result.returncode > 1:
        sys.exit(result.stderr.decode())
    return next(iter(json.loads(result.stdout)["findings"]), None)


def check(bug: str, seeds: int, runs: int, out: str) -> bool:
    steps, repeats, cleans = [], 0, 0
    for seed in range(1, seeds + 1):
        fuzz = ("fuzz", "--empty-corpus", f"--bug={bug}", f"--seed={seed}", f"--runs={runs}")
        found = find(*fuzz, "--no-confirm", f"--out={out}")
        if found is not None:
            steps.append(found["steps"])
            repeats += (find(*fuzz, "--no-confirm", f"--out={out}") or {}).get("case") == found[
                "case"
            ]
            cleans += find("replay", found["case"]) is None
    print(
        f"| `{bug}` | {len(steps)} | {', '.join(map(str, steps))} | {repeats} | {cleans} |",
        flush=True,
    )
    return all(count <= MOST_STEPS for count in steps) and repeats == cleans == len(steps)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bugs", nargs="*", default=FOUNDING_BUGS)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--runs", type=int, default=500000, help="the most for each seed")
    options = parser.parse_args()
    print("| Bug | Found | Steps | Same again | Clean when off |\n|---|--:|---|--:|--:|")
    with tempfile.TemporaryDirectory() as out:
        passed = [check(bug, options.seeds, options.runs, out) for bug in options.bugs]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
