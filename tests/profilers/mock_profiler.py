"""A stand-in for a profiler that does one odd thing. Usage: mock_profiler.py ACT PID [ARGUMENT]

It reads no frames. Where it has something to say, it fails its sample with that as the message.
"""

import ctypes
import errno
import json
import os
import signal
import sys
import time

libc = ctypes.CDLL(None, use_errno=True)
PTRACE_SEIZE = 0x4206
act, pid = sys.argv[1], int(sys.argv[2])


def transfer(function, process, buffer, *spans):
    """Returns the bytes moved, or the negated errno."""
    local = (ctypes.c_size_t * 2)(ctypes.addressof(buffer), len(buffer))
    remote = (ctypes.c_size_t * (2 * len(spans)))(*(word for span in spans for word in span))
    counts = ctypes.c_ulong(1), ctypes.c_ulong(len(spans))
    result = function(process, local, counts[0], remote, counts[1], ctypes.c_ulong(0))
    return result if result >= 0 else -ctypes.get_errno()


def read(*spans):
    buffer = ctypes.create_string_buffer(sum(length for _, length in spans))
    result = transfer(libc.process_vm_readv, pid, buffer, *spans)
    return buffer.raw[:result] if result >= 0 else result


def errno_of(function, *arguments):
    try:
        function(*arguments)
    except OSError as error:
        return error.errno
    return 0


def find_mapping(permissions, path):
    """Its start, its end, and its offset in the file."""
    with open(f"/proc/{pid}/maps") as maps:
        for line in maps:
            fields = line.rstrip("\n").split(maxsplit=5)
            if fields[1] == permissions and fields[5:] == [path]:
                return [int(number, 16) for number in (*fields[0].split("-"), fields[2])]
    raise LookupError(path)


def check_reads():
    expected = read((heap, 64))
    assert len(expected) == 64
    assert any(expected)
    assert read((heap, 24), (heap + 24, 40)) == expected
    assert read((heap, 24), (8, 8), (heap, 8)) == expected[:24]
    assert read((8, 8)) == -errno.EFAULT
    folder = os.open(f"/proc/{pid}", os.O_RDONLY)
    for path in f"/proc/{pid}/mem", f"/proc/{pid}/task/{pid}/mem", "mem":
        mem = os.open(path, os.O_RDONLY, dir_fd=folder)
        assert os.pread(mem, 64, heap) == expected
        assert errno_of(os.pread, mem, 8, 8) == errno.EIO
        os.lseek(mem, heap, os.SEEK_SET)
        assert os.read(mem, 24) + os.read(mem, 8) == expected[:32]
        parts = [bytearray(8), bytearray(24)]
        assert os.readv(mem, parts) == 32
        assert b"".join(parts) == expected[32:]
        assert os.preadv(mem, parts, heap) == 32
        assert b"".join(parts) == expected[:32]


def check_writes():
    mem = os.open(f"/proc/{pid}/mem", os.O_RDWR)
    word = ctypes.create_string_buffer(b"by writev", 9)
    assert transfer(libc.process_vm_writev, pid, word, (heap, 9)) == 9
    assert os.pread(mem, 9, heap) == b"by writev"
    assert os.pwritev(mem, [b"by ", b"mem"], heap) == 6
    assert read((heap, 9)) == b"by memtev"


def check_files():
    executable = os.readlink(f"/proc/{pid}/exe")
    assert os.path.samefile(executable, sys.argv[3])
    start, end, offset = find_mapping("r-xp", executable)
    with open(f"/proc/{pid}/exe", "rb") as file:
        assert read((start, end - start)) == os.pread(file.fileno(), end - start, offset)


def act_routes():
    check_reads()
    check_writes()
    check_files()
    fail("every route agrees")


def act_meddle():
    """The bystander is a process that the test started."""
    bystander = int(sys.argv[3])
    read((heap, 8))
    os.kill(pid, 0)
    for other in pid, bystander:
        assert errno_of(os.kill, other, signal.SIGSTOP) == errno.EPERM
        assert libc.ptrace(PTRACE_SEIZE, other, None, None) == -1
    buffer = ctypes.create_string_buffer(8)
    assert transfer(libc.process_vm_readv, bystander, buffer, (heap, 8)) == -errno.EPERM
    assert errno_of(os.open, f"/proc/{bystander}/mem", os.O_RDONLY) == errno.EACCES
    fail("all was refused")


def act_rewound():
    """Its first access comes part-way through a file, and each sample must find it so."""
    maps = os.open(f"/proc/{pid}/maps", os.O_RDONLY)
    os.read(maps, 10)
    read((heap, 8))
    assert os.lseek(maps, 0, os.SEEK_CUR) == 10
    os.read(maps, 10)
    fail("the position was kept")


def act_abort():
    read((heap, 8))
    print("last words", file=sys.stderr, flush=True)
    os.abort()


def act_raise():
    read((heap, 8))
    raise IndexError("out of range")


def act_spin():
    read((heap, 8))
    while True:
        pass


def act_read_on():
    while True:
        read((heap, 8))


def act_exit():
    read((heap, 8))
    sys.exit("Error: a torn frame")


def act_babble():
    read((heap, 8))
    print("Thread 1: idle")


def act_print():
    """Prints the file "first" in that folder for its first sample, and "later" for the others."""
    folder, loops = sys.argv[3], "loop" in sys.argv
    os.write(1, b"# attached\n" * loops)
    while True:
        read((heap, 8))
        seen = errno_of(os.mkdir, f"{folder}/seen") != 0
        with open(f"{folder}/{'later' if seen else 'first'}", "rb") as file:
            os.write(1, file.read())
        if not loops or "exit" in sys.argv:
            return
        time.sleep(1)


def act_recurse():
    """Its traceback is longer than what is kept of standard error."""
    read((heap, 8))
    sys.stderr.write("Traceback (most recent call last):\n" + '  File "p.py", line 1\n' * 20000)
    sys.exit("RecursionError: too deep")


def act_attach_slowly():
    """Until serving its reads has taken stackrace longer than an unwinder may spin."""
    while True:
        for _ in range(20):
            read(*[(heap, 4096)] * 256)
        with open(f"/proc/{os.getppid()}/stat") as stat:
            ticks = sum(map(int, stat.read().rpartition(")")[2].split()[11:13]))
        if ticks > 1.5 * os.sysconf("SC_CLK_TCK"):
            break
    print("# attached", flush=True)
    while True:
        read((heap, 8))
        print(json.dumps({"threads": []}), flush=True)
        time.sleep(1)


def act_refuse():
    sys.exit("Error: unsupported Python")


def act_linger():
    """Starts a child, tells the test of both and of the stand-in, and waits."""
    child = os.fork()
    if child != 0:
        with open(sys.argv[3], "w") as fifo:
            print(pid, os.getpid(), child, file=fifo)
    time.sleep(1000)


def act_litter():
    """Leaves a child unreaped, and crashes if those of earlier samples are still about."""
    check_writes()  # so that no sample is remembered
    with open(f"/proc/{os.getppid()}/task/{os.getppid()}/children") as siblings:
        assert len(siblings.read().split()) == 4  # the stand-in, two frozen copies and this one
    child = os.fork() or os._exit(0)
    os.waitid(os.P_PID, child, os.WEXITED | os.WNOWAIT)
    with open(sys.argv[3], "a") as tally:
        print("sample", file=tally)
    print(json.dumps({"threads": []}))


def fail(message):
    print(json.dumps({"error": message}))


heap = find_mapping("rw-p", "[heap]")[0]
globals()[f"act_{act}"]()
