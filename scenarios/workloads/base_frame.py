"""A thread holds a thread state but runs no Python. On 3.15 its chain is only base_frame."""

import _thread
import time

import window


def leaf():
    return 1


def lap():
    leaf()


_thread.start_new_thread(time.sleep, (1000,))
while not _thread._count():
    time.sleep(0.001)
time.sleep(0.02)
window.record(lap)
