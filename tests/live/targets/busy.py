"""Calls a, a_leaf, b and b_leaf without rest. Any other nesting of them is impossible."""


def a_leaf():
    return sum(range(50))


def b_leaf():
    return sum(range(50))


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
