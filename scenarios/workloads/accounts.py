"""Gives the interpreter's account from inside each kind of frame, to check the recorded truth."""

import window


class Größe:
    def __init__(self):
        window.give_account()


def 鍵(item):
    window.give_account()
    return item


def inner():
    try:
        yield
    except KeyError:
        window.give_account()
    yield


def outer():
    yield from inner()


def lap():
    Größe()
    sorted(
        (1,),
        key=鍵,
    )
    generator = outer()
    next(generator)
    generator.throw(KeyError)


window.record(lap, laps=1)
