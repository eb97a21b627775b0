"""An exception unwinds two frames, a call fails to bind, and a finalizer runs on a return."""

import window


class Mortal:
    def __del__(self):
        pass


def thrower():
    raise KeyError


def middle():
    thrower()


def holder():
    mortal = Mortal()
    return mortal is None


def lap():
    try:
        middle()
    except KeyError:
        holder()
    try:
        holder(1)
    except TypeError:
        return


window.record(lap, laps=1)
