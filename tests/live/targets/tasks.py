"""Parks over 1,000 asyncio tasks, then tells what asyncio itself sees. It may be given "uvloop".

Each line on standard input is answered by one line of JSON: each task's name and await chain.
"""

import asyncio
import gc
import json
import sys
import threading
import types


async def forever():
    await asyncio.get_running_loop().create_future()


async def nested(depth):
    await (nested(depth - 1) if depth else forever())


async def produces():
    yield await forever()


async def consumes():
    async for _ in produces():
        pass


@types.coroutine
def generator_based():
    yield from asyncio.get_running_loop().create_future()


async def awaits(awaitable):
    await awaitable


def spawn(coroutine, name):
    return asyncio.create_task(coroutine, name=name)


async def gathers():
    await asyncio.gather(spawn(forever(), "gathered 1"), spawn(nested(1), "gathered 2"))


async def groups():
    async with asyncio.TaskGroup() as group:
        group.create_task(forever(), name="grouped 1")
        group.create_task(nested(1), name="grouped 2")


async def awaits_named(name):
    await next(task for task in asyncio.all_tasks() if task.get_name() == name)


async def busy(started):
    asyncio.current_task().set_name("busy")
    await spawn(blocks(started), "blocked")


async def blocks(started):
    await blocks_inside(started)


async def blocks_inside(started):
    sorted([0], key=lambda _: (started.release(), threading.Event().wait()))


async def finishes():
    pass


async def populate(started):
    tasks = [asyncio.create_task(nested(index % 7)) for index in range(1000)]
    tasks += [
        spawn(nested(300), "deep"),
        spawn(consumes(), "tâche 任务 🐍"),
        spawn(awaits(generator_based()), "generator"),
        spawn(asyncio.sleep(1e6), "sleeper"),
        spawn(awaits(spawn(forever(), "child")), "parent"),
        spawn(gathers(), "gatherer"),
        spawn(groups(), "group"),
        spawn(awaits_named("ring 2"), "ring 1"),
        spawn(awaits_named("ring 1"), "ring 2"),
        spawn(finishes(), "finished"),
    ]
    if hasattr(asyncio, "eager_task_factory"):
        loop = asyncio.get_running_loop()
        tasks.append(asyncio.Task(nested(2), loop=loop, name="eager", eager_start=True))
    await settle(started)


async def elsewhere(started):
    _task = spawn(nested(2), "on another thread")
    await settle(started)


async def settle(started):
    for _ in range(5):
        await asyncio.sleep(0)
    asyncio.get_running_loop().call_soon(started.release)
    await forever()


def follow(awaited):
    """Root first. The object that drives an asynchronous generator has no attribute for it."""
    while awaited is not None:
        if type(awaited).__name__ == "async_generator_asend":
            awaited = gc.get_referents(awaited)[0]
        for kind, link in (("cr", "await"), ("ag", "await"), ("gi", "yieldfrom")):
            if frame := getattr(awaited, f"{kind}_frame", None):
                code = frame.f_code
                yield {"name": code.co_qualname, "file": code.co_filename, "line": frame.f_lineno}
                awaited = getattr(awaited, f"{kind}_{link}")
                break
        else:
            return


def main():
    run = __import__(sys.argv[1]).run if len(sys.argv) > 1 else asyncio.run
    started = threading.Semaphore(0)
    for story in (populate, elsewhere, busy):
        threading.Thread(target=run, args=[story(started)], daemon=True).start()
        started.acquire()
    print("ready", flush=True)
    for _ in sys.stdin:
        # On free-threaded 3.14.0 to 3.14.3, all_tasks misses another thread's eager task.
        tasks = [x for x in gc.get_objects() if type(x) is asyncio.Task and not x.done()]
        chains = {task.get_name(): list(follow(task.get_coro()))[::-1] for task in tasks}
        print(json.dumps(chains), flush=True)


main()
