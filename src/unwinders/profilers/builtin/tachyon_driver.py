"""Drives this interpreter's Tachyon for stackrace, by the requests of docs/profilers.md.

Usage: python tachyon_driver.py PID [native | async | async-running] [OPTION=NUMBER...]

An option goes to RemoteUnwinder. Importing json or typing would double the time to start.
"""

import _json
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# What the sampling loop of profiling.sampling counts as a failed sample. Anything else ends that
# loop, so here it ends the driver and is a crash.
FAILED_SAMPLE = (RuntimeError, UnicodeDecodeError, MemoryError, OSError)
MODULE = __import__("_remote_debugging")
# 3.14 has the unwinder alone, with fewer options and plainer results.
HAS_SAMPLER = hasattr(MODULE, "LocationInfo")
WORDS = sys.argv[2:]
quote = _json.encode_basestring_ascii


def describe_frames(frames: "list[Any]") -> str:
    parts = []
    for frame in frames:
        name = frame.funcname
        line = frame.location and frame.location.lineno if HAS_SAMPLER else frame.lineno
        if line is None and name == "<native>":
            parts.append('{"native":true}')
        elif line is not None or name != "<GC>":  # the truth does not say when the collector runs
            file = quote(frame.filename)
            parts.append(f'{{"name":{quote(name)},"file":{file},"line":{line or 0}}}')
    return f'"frames":[{",".join(parts)}]'


def describe_thread(thread: "Any") -> str:
    return f'{{"tid":{thread.thread_id},{describe_frames(thread.frame_info)}}}'


def describe_task(task: "Any") -> str:
    frames = describe_frames([frame for part in task.coroutine_stack for frame in part.call_stack])
    # A waiter's task_name is its address. Of several, the sampler too takes the lowest.
    parent = min((waiter.task_name for waiter in task.awaited_by), default=0)
    return f'{{"id":{task.task_id},"name":{quote(task.task_name)},"parent":{parent},{frames}}}'


def sample(unwinder: "Any") -> str:
    running = "async-running" in WORDS
    try:
        if running:
            result = unwinder.get_async_stack_trace()
        elif "async" in WORDS:
            result = unwinder.get_all_awaited_by()
        else:
            result = unwinder.get_stack_trace()
    except FAILED_SAMPLE as error:
        message = f"{type(error).__name__}: {error}"
        return f'{{"error":{quote(message)}}}'
    if running or "async" in WORDS:
        tasks = [task for part in result for task in part.awaited_by]
        if running:  # it lists a waiter once for each path to it, and the sampler keeps the last
            tasks = list({task.task_id: task for task in tasks}.values())
        return f'{{"tasks":[{",".join(map(describe_task, tasks))}]}}'
    threads = [thread for part in result for thread in part.threads] if HAS_SAMPLER else result
    return f'{{"threads":[{",".join(map(describe_thread, threads))}]}}'


def format_sample(unwinder: "Any") -> str:
    try:
        return sample(unwinder)
    except AttributeError as error:
        if error.obj is None:  # a race can leave a hole in a result, and end the real sampler too
            raise
        return f"Tachyon has changed: {error}"  # not JSON, so it is refused and not judged


def choose_options() -> dict[str, int]:
    options = {"all_threads": 1}
    if HAS_SAMPLER:  # as `python -m profiling.sampling attach --all-threads` sets them
        native = "native" in WORDS  # a <GC> marker would take the place of a native one
        options |= {"cache_frames": 1, "native": native, "gc": not native}
    pairs = (word.split("=") for word in WORDS if "=" in word)
    return options | {name: int(value) for name, value in pairs}


def main() -> None:
    options = choose_options()
    unwinder = None
    for request in sys.stdin.buffer:
        if request == b"attach\n":
            unwinder = MODULE.RemoteUnwinder(int(sys.argv[1]), **options)
            reply = "ready"
        else:
            reply = format_sample(unwinder)
        sys.stdout.buffer.write(reply.encode() + b"\n")
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
