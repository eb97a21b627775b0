"""Holds the model's tasks and greenlets to the real ones, operation by operation."""

import difflib
import re

import greenlet_switches
import task_operations
from orders import read_timeline

import support

LIST_TASK_CHANGES = support.BUILD / "tests/record/record_list_task_changes"
WITH_GREENLET = ("3.11", "3.12", "3.13", "3.14", "3.14t")
CONTROL = {f"thread.{field}" for field in ("cframe", "current_frame", "chunk", "top", "limit")}


def changes_in(path):
    """The lines of each call of h."""
    listing = support.execute(LIST_TASK_CHANGES, path)
    assert listing.returncode == 0, listing.stderr
    rows = [line.split(maxsplit=1) for line in listing.stdout.splitlines()]
    calls = [map(int, rest.split()) for head, rest in rows if head == "h"]
    changes = [(int(head), rest) for head, rest in rows if head != "h"]
    return [[line for now, line in changes if first < now <= last] for first, last in calls]


def with_frees_last(lines):
    """When a finished task is freed is up to whatever refers to it. How it is freed is not."""
    text = "".join(f"{line}\n" for line in lines)
    free = re.compile(r"^(task_\w)\.dying = 1\n(?:.*\n)*?\1\.name = 0\n", re.MULTILINE)
    frees = sorted(match[0] for match in free.finditer(text))
    return (free.sub("", text) + "".join(frees)).splitlines()


def describe_switch_store(store):
    if store.field in CONTROL:
        return store.field
    if store.field != "frame.previous" or store.structure.name not in ("a", "b", "d"):
        return None
    named = store.target is not None and store.target.name in ("a", "h")
    return f"{store.structure.name}.previous = " + (
        "0" if store.value == 0 else store.target.name if named else "entry"
    )


def switches_in(path, ends_with=None):
    """The lines of the last two switches. Each begins by giving the leaf a frame object."""
    switches, lines, instant = [], [], None
    for store in read_timeline(path)[1]:
        if store.field == "frame.frame_obj" and store.value and store.structure.name in ("b", "d"):
            switches.append(lines := [])
        elif line := describe_switch_store(store):
            lines.append("  and " * (store.instant == instant) + line)
            instant = store.instant
            if line == ends_with:
                lines = []
    return switches[-2:]


class TaskOrderTest(support.TestCase):
    def write_case(self, series, steps):
        path = self.temporary_directory() / "operation.case"
        path.write_text(f"stackrace case 1; python {series}; {steps}".replace("; ", "\n"))
        return path

    def record(self, python, workload):
        path = self.temporary_directory() / "operations.rec"
        command = ("--instructions", 2000000, "--timeout", support.PATIENCE_SECONDS)
        command += ("--", python.path, "-B", workload.__file__)
        self.assertEqual(self.stackrace_json("record", "-o", path, *command)["ending"], "signal")
        return path

    def assert_same(self, modelled, real):
        self.assertGreaterEqual(len(real), 4)
        difference = difflib.unified_diff(modelled, real, "model", "real", lineterm="")
        self.assertTrue(modelled == real, "\n" + "\n".join(difference))

    def compare_tasks(self, series):
        python = support.need_python(support.modelled_release(series))
        operations = task_operations.operations_of(python.evaluate("dir(__import__('asyncio'))"))
        recording = self.record(python, task_operations)
        for (name, (steps, _)), real in zip(operations.items(), changes_in(recording), strict=True):
            with self.subTest(series=series, operation=name):
                case = self.write_case(series, f"loop asyncio; call h; {steps}; return")
                (modelled,) = changes_in(case)
                self.assert_same(with_frees_last(modelled), with_frees_last(real))

    def compare_switches(self, series):
        python = support.need_python(support.modelled_release(series))
        if not python.has_module("greenlet"):
            support.skip(f"Python {series} has no greenlet")
        real = switches_in(self.record(python, greenlet_switches), ends_with="thread.limit")
        modelled = switches_in(self.write_case(series, greenlet_switches.STEPS))
        self.assertEqual((len(modelled), len(real)), (2, 2))
        for ours, theirs in zip(modelled, real, strict=True):
            self.assert_same(ours, theirs)

    def test_tasks_on_every_build(self):
        for series in support.MAIN_BUILDS:
            with self.subTest(series=series):
                self.compare_tasks(series)

    def test_a_greenlet_switch(self):
        for series in WITH_GREENLET:
            with self.subTest(series=series):
                self.compare_switches(series)


if __name__ == "__main__":
    support.main()
