"""The loop of a warm interpreter: it forks once for each program that warm.c sends.

Its arguments are a socket, "whole" or "window", and the prelude. A SIGSTOP from this process says
that the prelude has run, or that the program has ended without opening a window.
"""

import _signal  # type: ignore[import-not-found]  # signal itself would import enum
import os
import sys

socket, whole = int(sys.argv[1]), sys.argv[2] == "whole"
exec(sys.argv[3], {})
_signal.raise_signal(_signal.SIGSTOP)
# The child reads the program, so that this process is the same for every one.
while os.write(socket, b".") and os.read(socket, 1) and os.fork():
    os.wait()
    _signal.raise_signal(_signal.SIGSTOP)

with open(socket, "rb") as request:
    name, _, text = request.read(int(request.readline())).partition(b"\0")
path = os.fsdecode(name)
try:
    code = compile(text, path, "exec")
except (SyntaxError, ValueError, RecursionError, MemoryError):
    sys.excepthook(*sys.exc_info())
    os._exit(1)

driver = sys.modules["__main__"]  # which must outlive its place there
main = sys.modules["__main__"] = type(sys)("__main__")
main.__file__ = path
sys.argv[:] = [path]
if not sys.flags.safe_path:
    sys.path[0] = os.path.dirname(os.path.realpath(path))
if whole:
    _signal.raise_signal(_signal.SIGSTOP)
exec(code, vars(main))
# Finalizing would take millions of instructions.
sys.stdout.flush()
os._exit(0)
