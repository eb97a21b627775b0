"""Switches to a greenlet and back, from inside a callback from C. It needs greenlet."""

import greenlet
import window

main = greenlet.getcurrent()


def key(item):
    main.switch()
    return item


def run():
    while True:
        sorted((1,), key=key)


other = greenlet.greenlet(run)


def lap():
    other.switch()


window.record(lap, laps=1)
