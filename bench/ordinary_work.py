"""What bench/record.py records: json and re in one thread, and an asyncio loop in another."""

import asyncio
import json
import re
import signal
import threading

ADDRESS = re.compile(r"(\w+)@(\w+)\.org")
USERS = [{"id": n, "mail": f"user{n}@example.org", "tags": ["a", "b"]} for n in range(10)]


def parse() -> list[str]:
    users = json.loads(json.dumps(USERS))
    return sorted(ADDRESS.sub(r"\2:\1", user["mail"]) for user in users)


def parse_for_ever() -> None:
    while True:
        parse()


async def serve(requests: asyncio.Queue[int]) -> None:
    await requests.get()
    await asyncio.sleep(0)
    parse()


async def serve_some() -> None:
    requests: asyncio.Queue[int] = asyncio.Queue()
    handlers = [asyncio.create_task(serve(requests)) for _ in range(4)]
    for number in range(len(handlers)):
        await requests.put(number)
    await asyncio.gather(*handlers)


async def main() -> None:
    for _ in range(20):
        await serve_some()
    threading.Thread(target=parse_for_ever, daemon=True).start()
    signal.raise_signal(signal.SIGSTOP)
    while True:
        await serve_some()


asyncio.run(main())
