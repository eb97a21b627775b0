"""A recursion crosses into new data-stack chunks and comes back."""

import window


def descend(depth):
    return descend(depth - 1) if depth else 0


# Frames of 6 KB, so that two fill a chunk.
descend.__code__ = descend.__code__.replace(co_stacksize=750)


def lap():
    descend(4)


window.record(lap)
