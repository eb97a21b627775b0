"""Drives this interpreter's Tachyon for stackrace, by the requests of docs/profilers.md.

Usage: python tachyon_driver.py PID [native]
"""

import importlib
import json
import os
import sys
from typing import Any

# What the sampling loop of profiling.sampling counts as a failed sample. Anything else ends that
# loop, so here it ends the driver and is a crash.
FAILED_SAMPLE = (RuntimeError, UnicodeDecodeError, MemoryError, OSError)
HAS_SAMPLER = sys.version_info >= (3, 15)  # 3.14 has the unwinder alone, with plainer results


def describe_frame(frame: Any) -> dict[str, object]:
    if not HAS_SAMPLER:
        return {"name": frame.funcname, "file": frame.filename, "line": frame.lineno}
    if frame.location is None and frame.funcname == "<native>":
        return {"native": True}
    line = frame.location and frame.location.lineno
    return {"name": frame.funcname, "file": frame.filename, "line": line}


def sample(unwinder: Any) -> dict[str, object]:
    try:
        result = unwinder.get_stack_trace()
    except FAILED_SAMPLE as error:
        return {"error": f"{type(error).__name__}: {error}"}
    threads = [thread for part in result for thread in part.threads] if HAS_SAMPLER else result
    return {
        "threads": [
            {"tid": thread.thread_id, "frames": [describe_frame(f) for f in thread.frame_info]}
            for thread in threads
        ]
    }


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
            reply = json.dumps(sample(unwinder)).encode() + b"\n"
        while reply:
            reply = reply[os.write(1, reply) :]


if __name__ == "__main__":
    main()
