"""Among much other work, one code object is freed and another takes its address."""

import gc
import json
import signal


def work():
    for i in range(30):
        json.loads(json.dumps({"key": [i, str(i)]}))
        sorted(range(8), key=lambda x: -x)


gc.freeze()  # so that a collection is short
space = {}
exec(compile("def old():\n    return 1\n", "old.py", "exec"), space)
old = space.pop("old")
spare, address = old.__code__.replace(), id(old.__code__)
signal.raise_signal(signal.SIGSTOP)
work()
old()
work()
del old
gc.collect()
made = [spare]
while id(made[-1]) != address and len(made) < 500:
    made.append(spare.replace(co_name="new", co_qualname="new"))
new = type(work)(made[-1], {})
work()
new()
work()
signal.raise_signal(signal.SIGSTOP)
