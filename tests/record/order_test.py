"""Holds the model's order of stores to that of the real interpreters, operation by operation."""

import difflib
import re

import operations
from operations import OPERATIONS
from orders import Order, read_timeline

import support

# As large as operations.py makes b.
PRELUDE = "code b extra-bytes=5970; call g"


def orders_in(path):
    """The lines of each operation, from the last time that it ran."""
    structures, stores = read_timeline(path)
    frames = [s for s in structures if s.kind == "frame" and s.name == "h"][-len(OPERATIONS) :]
    orders = [Order(frame, stores).lines for frame in frames]
    return dict(zip(OPERATIONS, orders, strict=True))


def without_states(lines):
    return [re.sub(r"state = \d+", "state", line) for line in lines]


class OrderTest(support.TestCase):
    def run_model(self, series):
        # Twice, as the workload warms up: that leaves a cached chunk, for one.
        lap = [f"call h via=generic; {steps}; return" for steps, _ in OPERATIONS.values()]
        laps = ["thread 4; thread 5; thread 1", *lap, "thread 4; thread 6; thread 1", *lap]
        path = self.temporary_directory() / "operations.case"
        lines = "; ".join(["stackrace case 1", f"python {series}", PRELUDE, *laps])
        path.write_text(lines.replace("; ", "\n"))
        return orders_in(path)

    def run_interpreter(self, python):
        path = self.temporary_directory() / "operations.rec"
        command = ("--instructions", 2000000, "--timeout", support.PATIENCE_SECONDS)
        # Its turns are fixed, and so is the garbage on a new thread's C stack.
        command += ("--recorder", "stepper")
        command += ("--", python.path, "-B", operations.__file__)
        self.assertEqual(self.stackrace_json("record", "-o", path, *command)["ending"], "signal")
        return orders_in(path)

    def compare(self, series):
        # Patch releases differ, in how they close generators and cache chunks for example.
        python = support.need_python(support.modelled_release(series))
        modelled, real = self.run_model(series), self.run_interpreter(python)
        # A case cannot say, when a generator yields, that it will turn out to be delegating.
        for orders in (modelled, real):
            orders["throw to a method"] = without_states(orders["throw to a method"])
        for name, lines in real.items():
            with self.subTest(series=series, operation=name):
                self.assertGreaterEqual(len(lines), 2 if "older" in name else 3)
                difference = difflib.unified_diff(
                    modelled[name], lines, "model", "real", lineterm=""
                )
                self.assertTrue(modelled[name] == lines, "\n" + "\n".join(difference))

    def test_every_build(self):
        for series in support.MAIN_BUILDS:
            with self.subTest(series=series):
                self.compare(series)


if __name__ == "__main__":
    support.main()
