"""A function whose file name is an instance of a subclass of str, which is stored apart."""

import signal


class Name(str):
    pass


def stop() -> None:
    signal.raise_signal(signal.SIGSTOP)
    signal.raise_signal(signal.SIGSTOP)


stop.__code__ = stop.__code__.replace(co_filename=Name("a/folder/with/app.py"))
stop()
