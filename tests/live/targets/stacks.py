"""Parks a thread in each kind of stack, then tells what the interpreter itself sees.

Each line on standard input is answered by one line of JSON: the stacks of the other threads.
"""

import _thread
import ctypes
import functools
import json
import sys
import threading
import time

gate = _thread.allocate_lock()
arrived = []


def park():
    # One line, so that a thread that has arrived is on it whether or not it has blocked yet.
    return arrived.append(None), gate.acquire()


def recurse(depth):
    return recurse(depth - 1) if depth else park()


def ping(depth):
    return pong(depth - 1) if depth else park()


def pong(depth):
    a = b = c = d = depth  # a frame of another size
    return ping(min(a, b, c, d))


def inner_generator():
    yield 1
    try:
        yield park()
    except KeyError:
        park()


def outer_generator():
    yield from inner_generator()


def generators():
    for _ in (value for value in outer_generator()):
        pass


def thrown_into():
    def waits():
        try:
            yield
        except KeyError:
            park()

    def delegates():
        yield from waits()

    generator = delegates()
    next(generator)
    generator.throw(KeyError())


async def asynchronous_generator():
    yield park()


async def coroutine():
    async for _ in asynchronous_generator():
        pass


def callbacks():
    def by_reduce(total, item):
        return min([item], key=lambda _: park())

    sorted([1], key=lambda item: functools.reduce(by_reduce, [item, item]))


def foreign_callback():
    ctypes.CFUNCTYPE(None)(lambda: park())()


class Warm:
    def __init__(self, stay):
        if stay:
            park()

    class Nested:
        @property
        def attribute(self):
            return self[0]

        def __getitem__(self, index):
            return [park() for _ in "x"]


def warmed_constructor():
    for turn in range(5001):
        Warm(turn == 5000)


class Finalized:
    def __del__(self):
        park()


def finalizer():
    def dies():
        _local = Finalized()

    dies()


def handler():
    try:
        raise ValueError
    except ValueError:
        return max(
            1,
            recurse(
                1,
            ),
        )


def define(source, name, filename):
    namespace = {"park": park, "recurse": recurse}
    exec(compile(source, filename, "exec"), namespace)
    return namespace[name]


def unusual_names():
    class Text(str):
        pass

    source = "def café(): 函数()\ndef 函数(): 𠀀()\ndef 𠀀(): odd()\ndef odd(): park()"
    first = define(source, "café", "/données/ü 🐍.py")
    odd = first.__globals__["odd"]
    odd.__code__ = odd.__code__.replace(
        co_qualname=Text('not compact \x1b[31m"é\n\0'), co_filename="long/" * 2000
    )
    first()


def large_function():
    assignments = "".join(f"    v{i} = len(str({i}))\n" for i in range(3000))
    define("\n" * 70000 + f"def large():\n{assignments}    recurse(2)", "large", "large.py")()


STORIES = [
    lambda: recurse(2000),
    lambda: ping(1000),
    generators,
    thrown_into,
    lambda: coroutine().send(None),
    callbacks,
    foreign_callback,
    warmed_constructor,
    lambda: Warm.Nested().attribute,
    finalizer,
    handler,
    unusual_names,
    large_function,
    *(functools.partial(recurse, depth) for depth in range(50)),
]


def describe(frame):
    while frame:
        code = frame.f_code
        yield {"name": code.co_qualname, "file": code.co_filename, "line": frame.f_lineno or 0}
        frame = frame.f_back


def main():
    sys.setrecursionlimit(10000)
    gate.acquire()
    threads = [threading.Thread(target=story, daemon=True) for story in STORIES]
    for thread in threads:
        thread.start()
    _thread.start_new_thread(time.sleep, (1000,))  # has a thread state, but runs no Python
    while len(arrived) < len(threads) or _thread._count() <= len(threads):
        time.sleep(0.01)
    print("ready", flush=True)
    for _ in sys.stdin:
        frames = sys._current_frames()
        stacks = {thread.native_id: list(describe(frames[thread.ident])) for thread in threads}
        print(json.dumps(stacks), flush=True)


main()
