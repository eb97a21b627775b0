"""Compares what the two recorders make of one workload. bench/record.py uses this too."""

import difflib
from collections import defaultdict

from orders import CURRENT, NUMBERS, POINTERS, list_timeline, read_timeline

import support

WORKLOADS = support.SOURCE / "scenarios/workloads"
NAMES = sorted({path.stem for path in WORKLOADS.glob("*.py")} - {"window"})
PINNED = POINTERS | NUMBERS | {"thread.top", "thread.limit", "thread.anchor_seq", "chunk.unmapped"}


def can_run(python, name):
    module = {"greenlets": "greenlet", "gevent_hub": "gevent"}.get(name, "sys")
    return support.execute(python, "-c", f"import {module}").returncode == 0


def record(python, name, recorder, folder):
    path = folder / f"{name}-{recorder}.rec"
    command = ("record", "-o", path, "--recorder", recorder, "--instructions", 5_000_000)
    command += ("--timeout", support.PATIENCE_SECONDS, "--", "env", "PYTHONHASHSEED=1")
    result = support.execute(support.STACKRACE, *command, python, "-B", WORKLOADS / f"{name}.py", 1)
    assert result.returncode == 0, result.stderr
    assert "cut short" not in result.stdout, result.stdout
    return path


def is_on_c_stack(structure):
    """Such a frame is born among garbage, so when it began is a guess."""
    return structure is not None and structure.kind in ("frame", "cframe") and structure.name == "-"


def is_pinned(store):
    return store.field in CURRENT or (store.field in PINNED and not is_on_c_stack(store.structure))


def pinned_stores(path):
    """As in orders.py, a store that repeats a value is free, and so is the order of those that
    build a structure. libc copies with other instructions under Valgrind."""
    structures, stores = read_timeline(path)
    opening = min(structure.born for structure in structures)
    unseen = {s: {} for s in structures if s.born > opening and s.kind in ("frame", "thread")}
    values = {}
    for store in filter(is_pinned, stores):
        if store.field == "frame.previous" and is_on_c_stack(store.target):
            store.target = None
        if store.structure in unseen:
            unseen[store.structure][store.field] = store
        elif "anchor" in store.field or values.get((store.structure, store.field)) != store.value:
            if store.field in CURRENT | {"interpreter.threads"}:
                built = unseen.pop(store.target, {}).values()
                yield from sorted((each for each in built if each.value), key=str)
            yield store
        values[store.structure, store.field] = store.value


def describe(path, name):
    """Each strand's pinned stores and then its true stacks. The threads' turns are free."""
    lines = defaultdict(list)
    for store in pinned_stores(path):
        lines[store.strand].append(str(store))
    for line in list_timeline(path):
        if line.startswith("stack"):
            lines[int(line.split()[1])].append(line)
    if name == "threads":  # its main thread polls for as long as the other one takes
        lines[0] = list(dict.fromkeys(lines[0]))
    return [line for strand in sorted(lines) for line in lines[strand]]


def compare(python, name, folder):
    """The number of lines compared, and their differences."""
    slow, fast = (
        describe(record(python, name, each, folder), name) for each in ("stepper", "valgrind")
    )
    return len(slow), list(difflib.unified_diff(slow, fast, "stepper", "valgrind", lineterm=""))
