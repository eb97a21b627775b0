"""A task starts, is awaited and finishes. No generator is in any await chain."""

import asyncio
import gc
import signal


async def child() -> None:
    loop = asyncio.get_running_loop()
    future = loop.create_future()
    loop.call_soon(future.set_result, None)
    await future


async def parent() -> None:
    await asyncio.create_task(child())


async def main() -> None:
    gc.disable()
    for _ in range(100):
        await parent()
    signal.raise_signal(signal.SIGSTOP)
    await parent()
    signal.raise_signal(signal.SIGSTOP)


asyncio.run(main())
