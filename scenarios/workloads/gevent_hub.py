"""A greenlet starts, and it and the main one sleep in gevent's hub. It needs gevent."""

import gevent
import window


def nap():
    gevent.sleep(0.001)


def lap():
    gevent.spawn(nap).join()


window.record(lap, laps=1)
