"""Drives this interpreter's Tachyon for stackrace, by the requests of docs/profilers.md.

Usage: python tachyon_driver.py PID [native | async]
"""

import importlib.util
import json
import os
import sys
from typing import Any

# What the sampling loop of profiling.sampling counts as a failed sample. Anything else ends that
# loop, so here it ends the driver and is a crash.
FAILED_SAMPLE = (RuntimeError, UnicodeDecodeError, MemoryError, OSError)
# 3.14 has the unwinder alone, with plainer results.
HAS_SAMPLER = importlib.util.find_spec("profiling") is not None


def describe_frame(frame: Any) -> dict[str, object]:
    if not HAS_SAMPLER:
        return {"name": frame.funcname, "file": frame.filename, "line": frame.lineno}
    if frame.location is None and frame.funcname == "<native>":
        return {"native": True}
    line = frame.location and frame.location.lineno
    return {"name": frame.funcname, "file": frame.filename, "line": line}


def describe_thread(thread: Any) -> dict[str, object]:
    return {"tid": thread.thread_id, "frames": [describe_frame(f) for f in thread.frame_info]}


def describe_task(task: Any) -> dict[str, object]:
    frames = [describe_frame(f) for part in task.coroutine_stack for f in part.call_stack]
    # A waiter's task_name is its address. Of several, the sampler too takes the lowest.
    parent = min((waiter.task_name for waiter in task.awaited_by), default=None)
    return {"id": task.task_id, "name": task.task_name, "parent": parent, "frames": frames}


def sample(unwinder: Any, tasks: bool) -> dict[str, object]:
    try:
        result = unwinder.get_all_awaited_by() if tasks else unwinder.get_stack_trace()
    except FAILED_SAMPLE as error:
        return {"error": f"{type(error).__name__}: {error}"}
    if tasks:
        return {"tasks": [describe_task(task) for part in result for task in part.awaited_by]}
    threads = [thread for part in result for thread in part.threads] if HAS_SAMPLER else result
    return {"threads": [describe_thread(thread) for thread in threads]}


def format_sample(unwinder: Any, tasks: bool) -> str:
    try:
        return json.dumps(sample(unwinder, tasks))
    except AttributeError as error:
        if error.obj is None:  # a race can leave a hole in a result, and end the real sampler too
            raise
        return f"Tachyon has changed: {error}"  # not JSON, so it is refused and not judged


def main() -> None:
    module = importlib.import_module("_remote_debugging")
    pid = int(sys.argv[1])
    options = {"all_threads": True}
    if HAS_SAMPLER:  # as `python -m profiling.sampling attach --all-threads` sets them
        options |= {"cache_frames": True, "native": "native" in sys.argv[2:]}
    unwinder = None
    for request in sys.stdin.buffer:
        if request == b"attach\n":
            unwinder = module.RemoteUnwinder(pid, **options)
            reply = b"ready\n"
        else:
            reply = format_sample(unwinder, "async" in sys.argv[2:]).encode() + b"\n"
        while reply:
            reply = reply[os.write(1, reply) :]


if __name__ == "__main__":
    main()
