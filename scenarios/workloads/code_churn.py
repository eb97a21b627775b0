"""Code is made, run and freed, so the next takes its address, and its names' addresses too.

Free-threaded builds free code only in a collection, which is too long to step through.
"""

import itertools
import types

import window


def template():
    return 1


numbers = itertools.count()


def lap():
    name = f"churned_{next(numbers) % 10}"
    code = template.__code__.replace(co_name=name, co_qualname=name)
    types.FunctionType(code, globals())()


window.record(lap)
