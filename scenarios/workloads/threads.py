"""A thread starts, makes a call and ends. Without the GIL, the main thread's call overlaps it."""

import _thread
import time

import window


def leaf():
    return 1


def worker():
    leaf()


def lap():
    _thread.start_new_thread(worker, ())
    leaf()
    # Each look costs thousands of steps, so they are few.
    alone = False
    while not alone:
        time.sleep(0.2)
        alone = window.is_alone()


window.record(lap, laps=1, warm_up=1)
