"""A switch hook that lists a process's greenlets for `stackrace dump --greenlets ADDRESS`.

Copy it into the program, and on the thread that runs the greenlets:

    print(hex(greenlet_table.Table().address))
"""

import ctypes
from typing import Any

import greenlet  # type: ignore[import-untyped]

ROW_WORDS = 3


class Table:
    """A count, then a row for each parked greenlet: its id, its parent's, and its frame.

    A reader may come at any instant. So a row never moves, and it counts only while it has a frame,
    which is written last and cleared first.
    """

    def __init__(self, capacity: int = 65536) -> None:
        self.words = (ctypes.c_uint64 * (1 + ROW_WORDS * capacity))()
        self.address = ctypes.addressof(self.words)
        self.capacity = capacity
        self.rows: dict[int, int] = {}
        self.free_rows: list[int] = []
        self.earlier_hook = greenlet.settrace(self.on_switch)

    def on_switch(self, event: str, greenlets: tuple[Any, Any]) -> None:
        origin, target = greenlets
        self.forget(id(target))
        if origin.gr_frame is not None and len(self.rows) < self.capacity:
            self.remember(origin)
        if self.earlier_hook is not None:
            self.earlier_hook(event, greenlets)

    def remember(self, parked: Any) -> None:
        start = self.free_rows.pop() if self.free_rows else 1 + ROW_WORDS * len(self.rows)
        self.rows[id(parked)] = start
        parent = 0 if parked.parent is None else id(parked.parent)
        self.words[start : start + ROW_WORDS] = [id(parked), parent, id(parked.gr_frame)]
        self.words[0] = len(self.rows) + len(self.free_rows)

    def forget(self, key: int) -> None:
        if (start := self.rows.pop(key, None)) is not None:
            self.words[start + ROW_WORDS - 1] = 0
            self.free_rows.append(start)
