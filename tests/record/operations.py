"""Each operation of the model, beside Python that does the same. Run, it is the workload.

Each is the body of a function h. The names are those of the model's functions and generators.
"""

import sys
from pathlib import Path

WARM_UP = 30
OPERATIONS = {
    "inline call": (
        "call a; return",
        """
def a(): pass
def h(): a()
""",
    ),
    "generic call": (
        "call a via=generic; return",
        """
def a(*, keyword=1): pass
def h(): a()
""",
    ),
    "call from C": (
        "call a via=c; return",
        """
import operator
def a(): pass
def h(): operator.call(a)
""",
    ),
    "constructor": (
        "call a via=constructor; return",
        """
def a(self): pass
class Thing: __init__ = a
def h(): Thing()
""",
    ),
    "finalizer": (
        "call a; return finalizer=c; return",
        """
def c(self): pass
class Mortal: __del__ = c
def a(mortal): pass
def h(): a(Mortal())
""",
    ),
    "exception": (
        "call a; call c; raise frames=2",
        """
def c(): raise KeyError
def a(): c()
def h():
    try: a()
    except KeyError: pass
""",
    ),
    "failed binding": (
        "miscall a",
        """
def a(): pass
def h():
    try: a(1)
    except TypeError: pass
""",
    ),
    "chunk crossing": (
        "call b; call b; call b; call b; call b; return times=5",
        """
def b(depth):
    if depth: b(depth - 1)
b.__code__ = b.__code__.replace(co_stacksize=750)
def h(): b(4)
""",
    ),
    "next": (
        "create w; resume w; yield; resume w; return",
        """
def w(): yield
def h():
    generator = w()
    next(generator)
    next(generator, None)
""",
    ),
    "loop": (
        "create w; resume w via=loop; yield; resume w via=loop; return",
        """
def w(): yield
def h():
    for _ in w(): pass
""",
    ),
    "yield from": (
        "create w; resume w; create x; resume x via=delegate; yield; resume w; return; return",
        """
def x(): yield
def w(): yield from x()
def h():
    generator = w()
    next(generator)
    next(generator, None)
""",
    ),
    "throw and close": (
        "create w; resume w; create x; resume x via=delegate; yield; throw w; yield; close w",
        """
def x():
    try: yield
    except KeyError: pass
    yield
def w(): yield from x()
def h():
    generator = w()
    next(generator)
    generator.throw(KeyError)
    generator.close()
""",
    ),
    "throw to a method": (
        "create w; resume w; yield; throw w method=a; return; resume w; return",
        """
import itertools
def a(self, error): pass
class Delegate(itertools.islice): throw = a
def w(): yield from Delegate((1,), 1)
def h():
    generator = w()
    next(generator)
    generator.throw(KeyError)
    next(generator, None)
""",
    ),
    "close before the start": (
        "create w; close w",
        """
def w(): yield
def h(): w().close()
""",
    ),
    # A free-threaded build frees code only in a collection, which is too long to step through. But
    # the collector gives garbage an ordinary count before it runs finalizers, and one revives it.
    "code free": (
        "code e; call e via=generic; return; free e",
        """
import gc, types
def e(*, keyword): pass
revived = []
class Cycle:
    def __del__(self): revived.append(vars(self).pop("function"))
for _ in range(WARM_UP + 1):
    cycle = Cycle()
    cycle.itself, cycle.function = cycle, types.FunctionType(e.__code__.replace(), globals())
del cycle
gc.collect()
def h():
    function = revived.pop()
    function(keyword=1)
    del function
""",
    ),
    "thread": (
        "thread 2; call a; return; exit",
        """
import _thread, time, window
def a(): pass
def h():
    _thread.start_new_thread(a, ())
    pause = 0.002
    while True:
        time.sleep(pause)
        pause = min(pause * 4, 0.5)
        if b"\\nThreads:\\t1\\n" in window.os.pread(window.STATUS, 8192, 0): break
""",
    ),
    # The states were made earlier, and a newer one stays.
    "end of an older thread": (
        "thread 4; exit",
        """
import ctypes
api = ctypes.pythonapi
api.PyInterpreterState_Get.restype = api.PyThreadState_New.restype = ctypes.c_void_p
interpreter = ctypes.c_void_p(api.PyInterpreterState_Get())
*states, newer = (ctypes.c_void_p(api.PyThreadState_New(interpreter)) for _ in range(WARM_UP + 2))
def h():
    state = states.pop()
    api.PyThreadState_Clear(state)
    api.PyThreadState_Delete(state)
""",
    ),
    # What Py_NewInterpreter and Py_EndInterpreter do to the lists, without their imports.
    "interpreters": (
        "thread 2 interpreter=1; thread 3 interpreter=2; thread 1; "
        "end-interpreter 1; end-interpreter 2",
        """
import ctypes
api = ctypes.CDLL(None)
api.PyInterpreterState_New.restype = ctypes.c_void_p
def h():
    interpreters = []
    for _ in range(2):
        interpreters.append(ctypes.c_void_p(api.PyInterpreterState_New()))
        api.PyThreadState_New(interpreters[-1])
    for interpreter in interpreters:
        api.PyInterpreterState_Delete(interpreter)
""",
    ),
}

if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).parents[2] / "scenarios/workloads"))
    import window

    spaces = [{"WARM_UP": WARM_UP} for _ in OPERATIONS]
    for space, (_, source) in zip(spaces, OPERATIONS.values(), strict=True):
        exec(source, space)
    operations = [space["h"] for space in spaces]

    def lap():
        for operation in operations:
            operation()

    window.record(lap, laps=1, warm_up=WARM_UP)
