"""A task gathers two others, which start and finish."""

import asyncio

import window

loop = asyncio.new_event_loop()


async def left():
    pass


async def right():
    pass


async def gatherer():
    while True:
        await asyncio.gather(left(), right())
        loop.stop()


task = loop.create_task(gatherer())
window.record(loop.run_forever, laps=1)
