"""Two asyncio tasks take turns, each through a chain of awaits."""

import asyncio

import window


async def pause():
    await asyncio.sleep(0)


async def ping():
    while True:
        await pause()


async def pong():
    while True:
        await pause()


loop = asyncio.new_event_loop()
tasks = [loop.create_task(ping(), name="ping"), loop.create_task(pong(), name="pong")]


def lap():
    loop.stop()
    loop.run_forever()


window.record(lap, laps=1)
