"""Every way to enter, leave or end a greenlet. Run with the name of one, it is a workload."""

import functools
import gc
import operator
import os
import sys
import threading
from pathlib import Path

ROOT = Path(__file__).parents[2]
PROGRAMS = {}


def program(*stacks):
    """Registers a lap. Its truth must hold each of `stacks`, named without native markers."""

    def register(function):
        PROGRAMS[function.__name__] = set(stacks)
        return function

    return register


def package_of(name):
    return "gevent" if name.startswith("gevent") else "greenlet"


def leaf():
    return 1


def park():
    greenlet.getcurrent().parent.switch()


def parked(run=park):
    child = greenlet.greenlet(run)
    child.switch()
    return child


def call_each(*functions):
    """A callable that runs no bytecode."""
    return functools.partial(list, map(operator.call, functions))


def in_c(*functions):
    """Stays in one instruction while it calls them."""
    call_each(*functions)()


def busy_c():
    """Makes some hundreds of stores."""
    return functools.partial(sorted, range(40, 0, -1))


@program("leaf", "park")
def finish():
    greenlet.greenlet(leaf).switch()
    parked().switch()


@program("in_c")
def no_bytecode():
    """As gevent's hub: between two switches, neither side runs any."""
    main = greenlet.getcurrent()
    hub = greenlet.greenlet(functools.partial(in_c, main.switch, busy_c(), main.switch, busy_c()))
    in_c(hub.switch, busy_c(), hub.switch, busy_c(), hub.switch, busy_c())


def survive():
    try:
        park()
    except KeyError:
        leaf()
    park()


@program("survive;park", "survive;leaf")
def throw_and_kill():
    child = parked(survive)
    child.throw(KeyError)
    child.throw()
    greenlet.greenlet(leaf).throw()  # it never starts


def fail():
    raise KeyError


def start_failing():
    greenlet.greenlet(fail).switch()


@program("fail", "start_failing")
def exception():
    """It ends two greenlets on its way up."""
    try:
        greenlet.greenlet(start_failing).switch()
    except KeyError:
        leaf()


@program("", "leaf")
def run_is_c():
    main = greenlet.getcurrent()
    work = busy_c()
    first = greenlet.greenlet(call_each(work, main.switch, work, leaf, work, main.switch, work))
    second = greenlet.greenlet(call_each(work, first.switch))
    in_c(first.switch, work, second.switch, work, first.switch, work, second.switch)


def start_parked():
    main = greenlet.getcurrent().parent
    grandchild = parked()
    main.switch(grandchild)


@program("start_parked", "park")
def across_parents():
    """A grandchild ends into its parent, and then one ends past a dead parent."""
    greenlet.greenlet(start_parked).switch().switch()
    child = greenlet.greenlet(start_parked)
    grandchild = child.switch()
    child.switch()
    grandchild.switch()


def hold():
    child = parked()
    return bool(child)


@program("park")
def freed_while_parked():
    """By an instruction, by a frame that is half popped, and by the collector."""
    parked()
    hold()
    ring = [parked()]
    ring.append(ring)
    del ring
    gc.collect(0)


def switching(others, work):
    yield call_each(*(step for other in others for step in (other.switch, work)))()


def delegating(others, work):
    yield from switching(others, work)


@program("switching", "delegating;switching")
def only_generators():
    """Such greenlets have no data stack."""
    main = greenlet.getcurrent()
    first, second = greenlet.greenlet(), greenlet.greenlet()
    first.run = delegating([main, second, second], busy_c()).__next__
    second.run = switching([first, first], busy_c()).__next__
    in_c(first.switch, busy_c(), first.switch, busy_c(), second.switch)


def catching():
    try:
        yield
    except KeyError:
        park()
    yield


def relaying():
    yield from catching()


@program("relaying;catching;park")
def run_is_throw():
    """throw() links the outer generator with no entry below it."""
    generator = relaying()
    next(generator)
    parked(functools.partial(generator.throw, KeyError)).switch()


def descend(depth):
    return operator.call(descend, depth - 1) if depth else park()


# Two of its frames do not fit in one chunk.
descend.__code__ = descend.__code__.replace(co_stacksize=1100)


@program("descend;descend;descend;park")
def several_chunks():
    first, second = (parked(functools.partial(descend, 2)) for _ in range(2))
    in_c(first.switch, busy_c(), second.switch, busy_c())


class Parking:
    def __init__(self):
        park()

    def __del__(self):
        park()


def construct():
    Parking()


@program("construct;Parking.__init__;park", "construct;Parking.__del__;park")
def in_special_methods():
    child = parked(construct)
    in_c(child.switch, busy_c(), child.switch, busy_c())


def park_and_work():
    sys._getframe()
    busy_c()()
    park()


def call_both_ways():
    operator.call(park_and_work)
    park_and_work()


def frame_object_reused():
    """A limit in docs/internals/core.md. The second call gets the first's frame object."""
    child = parked(call_both_ways)
    child.switch()
    child.switch()


def hook(event, greenlets):
    leaf()


@program("hook;leaf", "in_c;hook;leaf", "park;hook;leaf")
def under_a_hook():
    greenlet.settrace(hook)
    no_bytecode()
    parked().throw()
    greenlet.settrace(None)


def in_thread(left):
    no_bytecode()
    left.append(parked())


@program("in_c", "park")
def other_thread():
    """The thread ends with a greenlet parked, which this one then frees."""
    left = []
    thread = threading.Thread(target=in_thread, args=[left])
    thread.start()
    parked().switch()
    thread.join()
    left.clear()


def list_and_park(left):
    greenlet.settrace(table.on_switch)
    left.append(parked())


@program("park")
def left_in_a_table():
    """A hook lists a greenlet, and is not told when its thread ends and it is freed."""
    os.access(f"stackrace account\ngreenlets {table.address}\n", os.F_OK)
    left = []
    thread = threading.Thread(target=list_and_park, args=[left])
    thread.start()
    thread.join()
    left.clear()
    busy_c()()
    for key in list(table.rows):
        table.forget(key)


def await_only(awaitable):
    return greenlet.getcurrent().parent.switch(awaitable)


async def spawn(function):
    """How SQLAlchemy runs blocking code in a task."""
    child = greenlet.greenlet(function)
    awaitable = child.switch(asyncio.sleep(0))
    child.switch(await awaitable)


@program("await_only", "spawn")
def in_a_task():
    loop.run_until_complete(spawn(await_only))


@program("Hub.run")
def gevent_sleep():
    gevent.sleep(0.001)


def nap():
    gevent.sleep(0)
    leaf()


@program("nap;sleep", "nap;leaf")
def gevent_join():
    gevent.joinall([gevent.spawn(nap), gevent.spawn(nap)])


def wait(event):
    event.wait()


@program("wait")
def gevent_kill():
    child = gevent.spawn(wait, gevent.event.Event())
    gevent.sleep(0)
    child.kill()
    with gevent.Timeout(0.001, False):
        wait(gevent.event.Event())


def echo(end):
    end.send(end.recv(1))


@program("echo")
def gevent_socket():
    near, far = gevent.socket.socketpair()
    child = gevent.spawn(echo, far)
    gevent.sleep(0)
    near.send(b"x")
    near.recv(1)
    child.join()
    near.close()
    far.close()


if __name__ == "__main__":
    sys.path[:0] = [str(ROOT / "scenarios/workloads"), str(ROOT / "scripts")]
    import greenlet
    import window

    name = sys.argv.pop(1)
    if package_of(name) == "gevent":
        import gevent.event
        import gevent.socket
    elif name == "left_in_a_table":
        import greenlet_table

        table = greenlet_table.Table(capacity=2)
        greenlet.settrace(None)
    elif name == "in_a_task":
        import asyncio

        loop = asyncio.new_event_loop()
    gc.freeze()  # greenlet searches every object when a thread ends
    window.record(globals()[name], laps=1)
