"""Free-threaded: a late thread calls a function in which an early one waits, so the function's
table of thread-local copies is replaced by a longer one."""

import _thread
import signal


def closed_lock():
    lock = _thread.allocate_lock()
    lock.acquire()
    return lock


def shared(started, stay):
    if stay:
        started.release()
        stay.acquire()
    return 1


def wait(started, stay):
    started.release()
    stay.acquire()


def call_late(started, go):
    wait(started, go)
    shared(None, None)
    done.release()
    never.acquire()


never, go, done, started = closed_lock(), closed_lock(), closed_lock(), closed_lock()
for function, lock in [(shared, never), *[(wait, never)] * 17, (call_late, go)]:
    _thread.start_new_thread(function, (started, lock))
    started.acquire()
signal.raise_signal(signal.SIGSTOP)
go.release()
done.acquire()
signal.raise_signal(signal.SIGSTOP)
