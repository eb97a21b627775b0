"""Tasks with awkward parents are made, renamed and cancelled, and asyncio gives its account."""

import asyncio
import gc
import os
import sys
import types

import window

PARENTS = {"shared": "waiter", "renamed": "main", "member": "main", "teller": "main"}

loop = asyncio.new_event_loop()
accounts = []


def parked_frames(awaited):
    while awaited is not None:
        if type(awaited).__name__ == "async_generator_asend":
            awaited = gc.get_referents(awaited)[0]
        prefix = {types.CoroutineType: "cr", types.AsyncGeneratorType: "ag"}.get(type(awaited))
        if prefix is None:
            return
        yield getattr(awaited, f"{prefix}_frame")
        awaited = getattr(awaited, f"{prefix}_await")


def describe(task, caller):
    if task is asyncio.current_task():
        frames = [caller]
        while frames[-1] is not task.get_coro().cr_frame:
            frames.append(frames[-1].f_back)
    else:
        frames = reversed(list(parked_frames(task.get_coro())))
    lines = (f"{f.f_code.co_qualname}\t{f.f_code.co_filename}\t{f.f_lineno}\n" for f in frames)
    return f"{task.get_name()}\t{PARENTS.get(task.get_name(), '')}\n{''.join(lines)}"


def give_account():
    """Every lap comes here with the same tasks, so the slow part is done once."""
    if not accounts:
        caller = sys._getframe(1)
        tasks = sorted(describe(task, caller) for task in asyncio.all_tasks())
        accounts.append(f"stackrace account\ntasks\n{''.join(tasks)}".encode())
    os.access(accounts[0], os.F_OK)


async def wait_for(awaitable):
    await awaitable


async def items(future):
    yield await future


async def iterate(future):
    async for _ in items(future):
        pass


def tell():
    give_account()


async def teller(gate, member):
    tell()
    member.cancel()
    gate.set_result(None)


async def main():
    while True:
        gate = loop.create_future()
        shared = loop.create_task(wait_for(gate), name="shared")
        waiters = [loop.create_task(wait_for(shared), name="waiter") for _ in range(2)]
        renamed = loop.create_task(iterate(gate))
        renamed.set_name("renamed")
        renamed.add_done_callback(id)  # so gather's is not the first
        async with asyncio.TaskGroup() as group:
            member = group.create_task(wait_for(loop.create_future()), name="member")
            telling = loop.create_task(teller(gate, member), name="teller")
            await asyncio.gather(renamed, member, telling, return_exceptions=True)
        del waiters
        loop.stop()


task = loop.create_task(main(), name="main")
window.record(loop.run_forever, laps=1)
