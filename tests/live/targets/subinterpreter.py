"""Waits for input inside a second interpreter, which first runs any code that it is given."""

import sys

try:
    import _interpreters as interpreters
except ImportError:
    import _xxsubinterpreters as interpreters

SCRIPT = """
import os
def inside():
    os.write(1, b"ready\\n"), os.read(0, 1)
inside()
"""


def outside():
    interpreters.run_string(interpreters.create(), "".join(sys.argv[1:]) + SCRIPT)


outside()
