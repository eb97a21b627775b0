"""A function whose name is not ASCII."""

import signal


def café() -> None:
    signal.raise_signal(signal.SIGSTOP)
    signal.raise_signal(signal.SIGSTOP)


café()
