"""Two callers and their leaves take turns in the same frame slots. Only a calls a_leaf."""

import window


def a_leaf():
    return 1


def b_leaf():
    return 2


def a():
    return a_leaf()


def b():
    return b_leaf()


def lap():
    a()
    b()


window.record(lap, laps=3)
