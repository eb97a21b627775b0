"""The main interpreter runs while a second one exists."""

import importlib
import signal

second = importlib.import_module("_interpreters").create()
signal.raise_signal(signal.SIGSTOP)
signal.raise_signal(signal.SIGSTOP)
