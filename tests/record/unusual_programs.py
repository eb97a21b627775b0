"""What CPython's own tests do and the workloads do not. Run with a name, it is a workload."""

import asyncio
import contextlib
import sys
import tokenize
from pathlib import Path

NAMES = ("stale_entry", "task_closes_generator", "stale_generator", "entry_before_generator")


def stale_entry():
    """On 3.12 an unfilled cframe holds the address of the caller's last entry frame."""
    with tokenize.open(__file__) as file:
        file.readlines()


async def closing():
    try:
        yield
    finally:
        await asyncio.sleep(0)


async def abandon():
    generator = closing()
    await generator.asend(None)


def task_closes_generator():
    """The loop makes a task of aclose(), which is no coroutine."""
    loop.run_until_complete(abandon())
    loop.run_until_complete(asyncio.sleep(0))


async def stubborn():
    try:  # noqa: SIM105
        yield
    except GeneratorExit:
        pass
    yield


async def fail_to_close():
    generator = stubborn()
    await generator.asend(None)
    with contextlib.suppress(RuntimeError):
        await generator.aclose()


def stale_generator():
    """On 3.12 a new entry frame still leads to the frame of a coroutine that has finished."""
    loop.run_until_complete(fail_to_close())
    loop.run_until_complete(asyncio.sleep(0))


async def counting():
    yield 1
    yield 2


def entry_before_generator():
    """On 3.12 a cframe leads to its entry frame a few stores before the generator is linked."""
    generator = counting()
    for _ in range(3):
        with contextlib.suppress(StopIteration, StopAsyncIteration):
            generator.__anext__().__next__()


if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).parents[2] / "scenarios/workloads"))
    import window

    loop = asyncio.new_event_loop()
    loop.set_exception_handler(lambda *_: None)
    window.record(globals()[sys.argv.pop(1)], laps=1)
