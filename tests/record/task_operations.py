"""Each task operation of the model, beside Python that does the same. Run, it is the workload.

Each is the body of a function h, with a name that asyncio has wherever the operation applies. Its
loop is the least that asyncio's tasks will run on, since a turn of the real one takes as long to
step as an operation.
"""

import asyncio
import collections
import sys
from pathlib import Path

OPERATIONS = {
    "start and finish": (
        "Task",
        "task 1; run 1; return",
        """
async def p(): pass
def h():
    start(p())
    turn()
""",
    ),
    "await a future": (
        "Task",
        "task 1 name=text; run 1; suspend; run 1; return",
        """
async def p(future): await future
def h():
    future = loop.create_future()
    start(p(future), name="job")
    turn()
    future.set_result(None)
    turn()
""",
    ),
    "await a coroutine": (
        "Task",
        "task 1; run 1; await q; suspend; run 1; return; return",
        """
async def q(future): await future
async def p(future): await q(future)
def h():
    future = loop.create_future()
    start(p(future))
    turn()
    future.set_result(None)
    turn()
""",
    ),
    "await an async generator": (
        "Task",
        "task 1; run 1; await s; suspend; run 1; return; return",
        """
async def s(future):
    await future
    return
    yield
async def p(future):
    async for _ in s(future): pass
def h():
    future = loop.create_future()
    start(p(future))
    turn()
    future.set_result(None)
    turn()
""",
    ),
    "await a task": (
        "Task",
        "task 1; run 1; task 2 coroutine=q; suspend on=task task=2; run 2; return; run 1; return",
        """
async def q(): pass
async def p(): await start(q())
def h():
    start(p())
    turn()
""",
    ),
    "gather": (
        "Task",
        "task 1; run 1; task 2 coroutine=q; task 3 coroutine=r; suspend on=gather task=2 times=2"
        "; run 2; return; run 3; return; run 1; return",
        """
async def q(): pass
async def r(): pass
async def p(): await asyncio.gather(start(q()), start(r()))
def h():
    start(p())
    turn()
""",
    ),
    "task group": (
        "Task",
        "task 1; run 1; task 2 coroutine=q parent=group; suspend; run 2; return; run 1; return",
        """
async def q(): pass
async def p(future):
    async with asyncio.TaskGroup() as group:
        group.create_task(q())
        await future
def h():
    future = loop.create_future()
    start(p(future))
    turn()
    future.set_result(None)
    turn()
""",
    ),
    "eager finish": (
        "eager_task_factory",
        "task 1 start=eager; return",
        """
async def p(): pass
def h(): start(p(), eager_start=True)
""",
    ),
    "eager suspension": (
        "eager_task_factory",
        "task 1; run 1; task 2 coroutine=q start=eager; suspend; return; run 2; return",
        """
async def q(future): await future
async def p(future): start(q(future), eager_start=True)
def h():
    future = loop.create_future()
    start(p(future))
    turn()
    future.set_result(None)
    turn()
""",
    ),
    "many tasks": (
        "Task",
        "task 1 times=5",
        """
async def p(): pass
def h():
    for _ in range(5): start(p())
""",
    ),
    "thread ends": (
        "capture_call_graph",
        "thread 2; task 1; exit",
        """
import _thread, time, window
async def p(): pass
def a(): start(p())
def h():
    _thread.start_new_thread(a, ())
    pause = 0.002
    while time.sleep(pause) or not window.is_alone(): pause = min(pause * 4, 0.5)
""",
    ),
}


def operations_of(asyncio_names):
    return {name: rest for name, (needs, *rest) in OPERATIONS.items() if needs in asyncio_names}


class Loop(asyncio.AbstractEventLoop):
    def __init__(self):
        self.ready = collections.deque()

    def get_debug(self):
        return False

    def is_running(self):
        return True

    def call_soon(self, callback, *arguments, context=None):
        self.ready.append((callback, arguments))

    def create_future(self):
        return asyncio.Future(loop=self)

    def create_task(self, coroutine, **options):
        return asyncio.Task(coroutine, loop=self, **options)

    def turn(self):
        while self.ready:
            callback, arguments = self.ready.popleft()
            callback(*arguments)
            del callback, arguments


def main():
    sys.path.insert(0, str(Path(__file__).parents[2] / "scenarios/workloads"))
    import window

    loop = Loop()
    asyncio._set_running_loop(loop)
    functions = []
    for _, source in operations_of(dir(asyncio)).values():
        space = {"asyncio": asyncio, "loop": loop, "start": loop.create_task, "turn": loop.turn}
        exec(source, space)
        functions.append(space["h"])
    scheduled = getattr(asyncio.tasks, "_scheduled_tasks", None)
    sets = [asyncio.tasks._all_tasks.data] if scheduled is None else [scheduled.data]
    sets.append(getattr(asyncio.tasks, "_eager_tasks", set()))

    def lap():
        for function in functions:
            for tasks in sets:  # when a set grows depends on all that it has ever held
                tasks.clear()
            function()
            loop.turn()

    window.record(lap, laps=1, warm_up=70)


if __name__ == "__main__":
    main()
