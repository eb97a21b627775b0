"""Reduces a timeline to the order of the stores that an unwinder can see.

Stores to a structure that nothing points to yet cannot be seen, so their order is dropped: they
become one sorted line, just before the store that publishes the structure. Every other store to
one of FIELDS keeps its place, unless it repeats the field's value.
"""

import re
from dataclasses import dataclass

import support

LIST_STORES = support.BUILD / "tests/record/record_list_stores"

CURRENT = {"thread.current_frame", "cframe.current_frame", "thread.cframe"}
# These show what they point to,
POINTERS = CURRENT | {
    *("frame.previous", "cframe.previous", "thread.anchor?", "thread.anchor"),
    *("thread.chunk", "thread.cached_chunk", "chunk.previous"),
    *("interpreter.threads", "thread.next", "thread.prev", "thread.interpreter"),
    *("runtime.interpreters", "interpreter.next"),
}
# these their value,
NUMBERS = {"frame.owner", "frame.is_entry", "generator.state"}
# and these only that they were written.
FIELDS = (
    POINTERS
    | NUMBERS
    | {
        *("frame.executable", "frame.instruction", "frame.tlbc_index"),
        *("thread.top", "thread.limit", "chunk.length", "chunk.top", "chunk.unmapped"),
        *("thread.anchor_seq", "thread.native_id", "thread.pthread"),
        *("interpreter.code_generation", "object.refcount"),
        *("runtime.next_id", "interpreter.id", "interpreter.runtime"),
    }
)
PUBLISHERS = {
    "thread": {"interpreter.threads"},
    "chunk": {"thread.chunk"},
    "frame": CURRENT | {"interpreter.threads"},
    "cframe": CURRENT | {"interpreter.threads"},
    "generator": CURRENT,
}
NULL_REFERENCE = 1
FOREVER = 2**32 - 1


@dataclass(eq=False)
class Structure:
    kind: str
    born: int
    died: int
    name: str

    def __str__(self):
        return self.kind if self.name == "-" else f"{self.kind} {self.name}"


@dataclass
class Store:
    instant: int
    structure: Structure
    field: str
    value: int
    target: Structure | None
    strand: int | None = None

    def __str__(self):
        text = f"{self.structure}: {self.field.partition('.')[2]}"
        if self.field in POINTERS:
            return f"{text} = {self.target if self.value else 0}"
        if self.field == "frame.executable" and self.value == NULL_REFERENCE:
            return f"{text} = 0"
        return f"{text} = {self.value}" if self.field in NUMBERS else text


def unlisted_deaths(structures, stores):
    """A free-threaded code dies by a store to its shared count, which is no field of a layout."""
    listed = {s.structure for s in stores if s.field == "object.refcount" and s.value == 0}
    return [
        Store(code.died, code, "object.refcount", 0, None)
        for code in structures
        if code.kind == "code" and code.died != FOREVER and code not in listed
    ]


def list_timeline(path):
    listing = support.execute(LIST_STORES, path)
    assert listing.returncode == 0, listing.stderr
    return listing.stdout.splitlines()


def read_timeline(path):
    """The structures and the stores of a case or a recording."""
    structures, stores = {}, []
    for line in list_timeline(path):
        if line.startswith("object"):
            _, index, kind, born, died, name = line.split(maxsplit=5)
            structures[index] = Structure(kind, int(born), int(died), name)
        elif line.startswith("store"):
            _, instant, index, field, value, target, strand = line.split()
            stores.append(
                Store(
                    int(instant),
                    structures[index],
                    field,
                    int(value),
                    structures.get(target),
                    int(strand),
                )
            )
    stores = sorted(unlisted_deaths(structures.values(), stores) + stores, key=lambda s: s.instant)
    # A recording learns a frame's code when it is linked. The model numbers remade code.
    linked = {store.target for store in stores if store.field in CURRENT}
    generators = {s.name for s in structures.values() if s.kind == "generator"}
    for structure in structures.values():
        nameless = (
            structure.kind == "frame"
            and structure not in linked
            and structure.name not in generators
        )
        structure.name = "-" if nameless else re.sub(r"_\d+$", "", structure.name)
    return list(structures.values()), stores


def stores_above(frame, stores):
    """Those between the frame's call and its return, but for the ones to the frame itself."""
    during = [store for store in stores if frame.born < store.instant <= frame.died]
    current = [i for i, store in enumerate(during) if store.field in CURRENT]
    first = next(i for i in current if during[i].target is frame)
    return [store for store in during[first + 1 : current[-1]] if store.structure is not frame]


class Order:
    """The visible stores of the operation that runs above a frame, as `lines`."""

    def __init__(self, frame, stores):
        self.lines = []
        self.since = frame.born
        self.values = {}
        self.unpublished = {}
        self.published_until = dict.fromkeys(PUBLISHERS, frame.born)
        self.head = self.unlisted = None
        self.freed = set()
        self.instant = None
        during = stores_above(frame, stores)
        threads = [store.structure for store in during if store.structure.kind == "thread"]
        self.thread_births = {thread.born for thread in threads}
        self.ending = next((thread for thread in threads if thread.died <= frame.died), None)
        for store in during:
            if self.is_visible(store):
                self.add(store)
            self.values[store.structure, store.field] = store.value
        self.publish(PUBLISHERS)

    def is_visible(self, store):
        structure, field = store.structure, store.field
        fresh = structure.born > self.since
        # What is written over an unlisted thread state depends on the allocator.
        if field not in FIELDS or structure is self.unlisted:
            return False
        if field == "object.refcount" and structure.kind == "generator" and store.value == 0:
            self.freed.add(structure.name)
        if structure.name in self.freed:  # the model frees a generator as soon as it ends
            return False
        if field == "object.refcount":  # dealloc may revive it for a moment
            return structure.kind == "code" and store.value == 0 and str(store) not in self.lines
        if field == "frame.instruction":  # after the first, it is the program running
            return fresh and (structure, field) not in self.values
        if field == "chunk.unmapped" or (field.startswith("thread.anchor") and store.value):
            return True
        root = structure.kind == "cframe" and structure.born in self.thread_births
        zeroed = fresh and (root or structure.kind in ("interpreter", "thread", "chunk"))
        return self.values.get((structure, field), 0 if zeroed else None) != store.value

    def add(self, store):
        structure = store.structure
        cleared = str(store).endswith("executable = 0")
        if (
            structure.born > self.published_until.get(structure.kind, structure.born)
            and not cleared
        ):
            self.unpublished.setdefault(structure, {})[store.field] = store
            return
        kinds = [kind for kind, fields in PUBLISHERS.items() if store.field in fields]
        self.publish([structure.kind] if cleared else kinds)
        self.published_until |= dict.fromkeys(kinds, store.instant)
        self.lines.append(("  and " if store.instant == self.instant else "") + str(store))
        self.instant = store.instant
        if store.field == "interpreter.threads":
            self.unlisted = self.head
            self.head = store.target
        elif store.field == "thread.next" and structure.born <= self.since:
            self.unlisted = self.ending

    def publish(self, kinds):
        for structure in sorted((s for s in self.unpublished if s.kind in kinds), key=str):
            fills = (
                str(store).partition(": ")[2] for store in self.unpublished.pop(structure).values()
            )
            self.lines.append(f"{structure} is built: {', '.join(sorted(fills))}")
