"""Warmed-up class calls, which from 3.13 run __init__ above a hidden shim frame."""

import window


class Point:
    def __init__(self, x):
        self.x = x


class Line:
    def __init__(self):
        self.start = Point(0)


def lap():
    Line()


window.record(lap)
