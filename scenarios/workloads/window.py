"""How a workload talks to `stackrace record`. docs/internals/recording.md describes accounts."""

import gc
import os
import signal
import sys

# Enough calls for every version to specialise the bytecode.
WARM_UP_LAPS = 100
STATUS = os.open("/proc/self/status", os.O_RDONLY)


def describe(frame):
    """The interpreter's own account of a stack, leaf first."""
    account = "stackrace account\n"
    while frame:
        code = frame.f_code
        account += f"{code.co_qualname}\t{code.co_filename}\t{frame.f_lineno or 0}\n"
        frame = frame.f_back
    return account.encode()


def give_account():
    """Has the recorder compare its truth with the caller's stack. Outside it, does nothing."""
    os.access(describe(sys._getframe(1)), os.F_OK)


def is_alone():
    """Whether the kernel has seen every other thread end. No lock can say that."""
    return b"\nThreads:\t1\n" in os.pread(STATUS, 8192, 0)


def reclaim_memory_of_ended_threads():
    """While mimalloc has such memory, the end of a thread takes 700,000 more instructions.

    It takes it over when it has several times looked for a new segment.
    """
    return len([bytes(8_000_000) for _ in range(24)])


def repeat(lap, laps):
    for _ in range(laps):
        lap()


def run_live(lap):
    print("pid", os.getpid(), flush=True)
    while True:
        lap()


def record(lap, laps=2, warm_up=WARM_UP_LAPS):
    """Warms `lap` up and runs it in the window. A number on the command line replaces `laps`, and
    "live" repeats it without end, for a profiler that is run by hand."""
    if sys.argv[1:] == ["live"]:
        run_live(lap)
    if sys.argv[1:]:
        laps = int(sys.argv[1])
    # Neither a collection nor a forced thread switch should depend on how slowly we are stepped.
    gc.disable()
    sys.setswitchinterval(1000)
    repeat(lap, warm_up)
    if "t" in sys.abiflags:
        reclaim_memory_of_ended_threads()
    account = describe(sys._getframe(1))
    signal.raise_signal(signal.SIGSTOP)
    repeat(lap, laps)
    os.access(account, os.F_OK)
    signal.raise_signal(signal.SIGSTOP)
