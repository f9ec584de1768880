"""Everything that differs between Linux, macOS and Windows. Standard library only, since the keeper uses it.

With RIGFLOW_PORTABLE=1 in the environment, Linux takes the fallbacks too: loopback TCP and file-backed memory.
"""

import contextlib
import mmap
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any

MemoryHandle = int | str
"""An inherited file descriptor or, on Windows, the random tag of a pagefile mapping."""

clock = time.perf_counter
"""Monotonic, fine-grained, and the same in every process of a machine."""

give_way: Callable[[], None] = getattr(os, "sched_yield", lambda: time.sleep(0))

MEMORY_BYTES = 256 * 2**20
FOLDER_PREFIX = "rigflow-run-"
_LONGEST_SOCKET_FOLDER = 80
_kept_open: list[object] = []


def _portable() -> bool:
    return os.environ.get("RIGFLOW_PORTABLE") == "1"


def has_socket_files(folder: str) -> bool:
    return sys.platform != "win32" and not _portable() and len(os.fsencode(folder)) <= _LONGEST_SOCKET_FOLDER


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def is_mine(path: os.PathLike[str]) -> bool:
    return sys.platform == "win32" or os.stat(path).st_uid == os.getuid()


def create_memory() -> MemoryHandle | None:
    """Memory with no name in the file system, which the system frees with its last user. None if there is none."""
    try:
        if sys.platform == "win32":
            tag = os.urandom(16).hex()
            _kept_open.append(mmap.mmap(-1, MEMORY_BYTES, tag))
            return tag
        if sys.platform == "linux" and not _portable():
            descriptor = os.memfd_create("rigflow")
        else:
            with tempfile.TemporaryFile() as file:
                descriptor = os.dup(file.fileno())
        os.ftruncate(descriptor, MEMORY_BYTES)
    except OSError:
        return None
    return descriptor


def map_memory(handle: MemoryHandle, *, writable: bool) -> mmap.mmap:
    access = mmap.ACCESS_WRITE if writable else mmap.ACCESS_READ
    if sys.platform == "win32":
        return mmap.mmap(-1, MEMORY_BYTES, str(handle), access)
    return mmap.mmap(int(handle), MEMORY_BYTES, access=access)


def reserve_memory(handle: MemoryHandle, offset: int, size: int) -> bool:
    """Claim pages before writing to them: a write to a page that the system cannot supply would be a SIGBUS."""
    try:
        if sys.platform == "linux":
            os.posix_fallocate(int(handle), offset, size)
    except OSError:
        return False
    return True


def start_python(module: str, memory: Sequence[MemoryHandle] = (), **options: Any) -> "subprocess.Popen[bytes]":
    """Run `module` in a fresh interpreter, in a process group of its own, where the terminal's Ctrl-C cannot reach."""
    if sys.platform == "win32":
        options["creationflags"] = subprocess.CREATE_NEW_PROCESS_GROUP
    else:
        options.update(start_new_session=True, pass_fds=memory)
    return subprocess.Popen([sys.executable, "-P", "-m", module], stdin=subprocess.PIPE, **options)


def kill_group(pid: int) -> None:
    """Kill a process from `start_python`, and whatever it started."""
    with contextlib.suppress(OSError):
        if sys.platform == "win32":
            subprocess.run(["taskkill", "/F", "/T", "/PID", str(pid)], capture_output=True)
        else:
            os.killpg(pid, signal.SIGKILL)


def tie_children_to_this_process() -> None:
    """On Windows, join a Job Object that kills every descendant when this process goes."""
    if sys.platform == "win32":
        import ctypes
        import struct

        kernel = ctypes.windll.kernel32
        kernel.CreateJobObjectW.restype = kernel.GetCurrentProcess.restype = ctypes.c_void_p
        job = ctypes.c_void_p(kernel.CreateJobObjectW(None, None))
        kill_on_close, extended_limits = 0x2000, 9
        limits = ctypes.create_string_buffer(struct.pack("16xI", kill_on_close), 144 if sys.maxsize > 2**32 else 112)
        kernel.SetInformationJobObject(job, extended_limits, limits, len(limits))
        kernel.AssignProcessToJobObject(job, ctypes.c_void_p(kernel.GetCurrentProcess()))


def allow_many_files() -> None:
    """Each block costs a few descriptors, and macOS allows 256 until asked for more."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        with contextlib.suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 8192 if hard < 0 else min(hard, 8192)), hard))


def stop_signals() -> list[signal.Signals]:
    return [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]


def main_thread_interrupter(handler: Callable[[], None]) -> Callable[[], None]:
    """A function that any thread can call to have `handler` run in the main thread, even out of a sleep."""
    signal.signal(signal.SIGINT, lambda *_: handler())
    if sys.platform == "win32":
        return lambda: signal.raise_signal(signal.SIGINT)
    main = threading.get_ident()
    return lambda: signal.pthread_kill(main, signal.SIGINT)


def reset_in_forks(number: signal.Signals) -> None:
    """Keep this process's handler of a signal from a child that a block forks."""
    if sys.platform != "win32":
        os.register_at_fork(after_in_child=lambda: signal.signal(number, signal.SIG_DFL))


def describe_exit(code: int) -> str:
    if code >= 0:
        return f"exited with status {code}"
    with contextlib.suppress(ValueError):
        number = signal.Signals(-code)
        hint = ", perhaps for lack of memory" if number.name == "SIGKILL" else f" ({signal.strsignal(number)})"
        return f"was killed by {number.name}{hint}"
    return f"was killed by signal {-code}"
