"""A thread starts, makes calls while the main thread makes its own, and ends."""

import _thread
import time

import window


def leaf():
    return 1


def worker(started):
    started.release()
    leaf()


def lap():
    started = _thread.allocate_lock()
    started.acquire()
    _thread.start_new_thread(worker, (started,))
    started.acquire()
    leaf()
    while _thread._count():
        time.sleep(0.001)
    # The count falls before the thread's state is freed. Its last steps need no lock of ours.
    time.sleep(0.05)


window.record(lap, laps=1, warm_up=2)
