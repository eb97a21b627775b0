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
with open(socket, "rb") as requests:
    while True:
        os.write(socket, b".")
        name, _, text = requests.read(int(requests.readline())).partition(b"\0")
        path = os.fsdecode(name)
        folder = os.path.dirname(os.path.realpath(path))
        try:  # here, where the compiler has run before
            code = compile(text, path, "exec")
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            sys.excepthook(*sys.exc_info())
        else:
            child = os.fork()
            if child == 0:
                break
            os.waitpid(child, 0)
        _signal.raise_signal(_signal.SIGSTOP)

driver = sys.modules["__main__"]  # which must outlive its place there
main = sys.modules["__main__"] = type(sys)("__main__")
main.__file__ = path
sys.argv[:] = [path]
if not sys.flags.safe_path:
    sys.path[0] = folder
if whole:
    _signal.raise_signal(_signal.SIGSTOP)
exec(code, vars(main))
# Finalizing would take millions of instructions.
sys.stdout.flush()
os._exit(0)
