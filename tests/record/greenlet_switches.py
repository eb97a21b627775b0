"""A switch to a greenlet and one back, each from above a call from C. Run, it is the workload."""

import operator
import sys
from pathlib import Path

# The last two switches are the ones in the window.
STEPS = (
    "call h; call d via=c; greenlet 2; call a via=c; call b via=c; greenlet 1"
    "; greenlet 2; greenlet 1"
)

if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).parents[2] / "scenarios/workloads"))
    import greenlet
    import window

    main = greenlet.getcurrent()

    def b():
        main.switch()

    def c():
        pass

    def a():
        while True:
            operator.call(b)
            c()  # a recording learns a frame's name when it becomes the current one

    other = greenlet.greenlet(a)

    def d():
        other.switch()

    def h():
        operator.call(d)

    window.record(h, laps=1)
