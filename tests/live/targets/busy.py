"""Calls a, a_leaf, b and b_leaf without rest. Any other nesting of them is impossible."""


def a_leaf():
    pass


def b_leaf():
    pass


def a():
    a_leaf()


def b():
    b_leaf()


def spin():
    print("ready", flush=True)
    while True:
        a()
        b()


spin()
