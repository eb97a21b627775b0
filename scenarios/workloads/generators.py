"""Generators are made, looped over, delegated to, thrown into, finished and closed."""

import window


def inner():
    try:
        yield 1
    except KeyError:
        yield 2
    yield 3


def outer():
    yield from inner()


def loop():
    for _ in outer():
        pass


def interrupt():
    generator = outer()
    next(generator)
    generator.throw(KeyError)
    generator.close()


def lap():
    loop()
    interrupt()


window.record(lap, laps=1)
