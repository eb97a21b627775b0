"""C calls back into Python, so entry frames come and go: a sort key, and next()."""

import window


def f(item):
    return item


def count():
    while True:
        yield 1


gen = count()


def lap():
    sorted((2, 1), key=f)
    next(gen)


window.record(lap)
