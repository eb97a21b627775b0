"""A TaskGroup has one task, which from 3.12 starts eagerly. It suspends once and finishes."""

import asyncio

import window

loop = asyncio.new_event_loop()
loop.set_task_factory(getattr(asyncio, "eager_task_factory", None))


async def member():
    await asyncio.sleep(0)


async def leader():
    while True:
        async with asyncio.TaskGroup() as group:
            group.create_task(member())
        loop.stop()


task = loop.create_task(leader())
window.record(loop.run_forever, laps=1)
