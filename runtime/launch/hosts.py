"""Where blocks run: each in a process of its own, or each in a thread of the launcher."""

import contextlib
import itertools
import shutil
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from rigflow.runtime import system
from rigflow.runtime.launch.keeper import GRACE, OUTPUT_BEGINS
from rigflow.runtime.runner.job import Job
from rigflow.runtime.wire.calls import call, dispatch, pack, unpacker

_THREAD_LIMITS = (
    *("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"),
    *("NUMEXPR_NUM_THREADS", "NUMBA_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"),
)


class Processes:
    """The launcher's side of the keeper. It posts `exited` and `keeper_gone`, and hands on what blocks print."""

    def __init__(
        self, sharing: list[str], post: Callable[[bytes], None], output: Callable[[str, str, bool], None]
    ) -> None:
        self.folder = ""
        self.memory: dict[str, system.MemoryHandle] = {}
        self.pids: dict[str, int] = {}
        self._post, self._output = post, output
        pipes: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        self._keeper = system.start_python("rigflow.runtime.launch.keeper", bufsize=0, **pipes)
        assert self._keeper.stderr
        complaints = b"".join(itertools.takewhile(OUTPUT_BEGINS.__ne__, self._keeper.stderr))
        events = unpacker(self._keeper.stdout)
        self._tell("prepare", sharing=sharing)
        if (prepared := next(events, None)) is None:
            complaints += self._keeper.stderr.read()
            cause = system.describe_exit(self._keeper.wait())
            raise OSError(f"the keeper process {cause}\n{complaints.decode(errors='replace')}".strip())
        dispatch(prepared, self)
        self._listeners = [self._listen(events, call("keeper_gone")), self._listen(unpacker(self._keeper.stderr), b"")]

    def start(self, job: Job, threads: int, *, chosen: bool) -> None:
        """Libraries get `threads` threads each. Unless the graph has `chosen` that, the user's environment wins."""
        self._tell("start", name=job.name, job=job, limits=dict.fromkeys(_THREAD_LIMITS, str(threads)), chosen=chosen)

    def kill(self, name: str) -> None:
        self._tell("kill", name=name)

    def close(self, hurried: Callable[[], bool]) -> None:
        """Every block has been told to exit. Waits until all are gone and, unless `hurried`, their output is shown."""
        assert self._keeper.stdin and self._keeper.stdout and self._keeper.stderr
        self._keeper.stdin.close()
        deadline = time.monotonic() + GRACE + 1
        for listener in self._listeners:
            while listener.is_alive():
                listener.join(0.1)
                if hurried() and time.monotonic() > deadline:
                    self._keeper.kill()
                    break
        if self._keeper.wait():
            self._clean_up_for_keeper()
        if not any(listener.is_alive() for listener in self._listeners):
            self._keeper.stdout.close()
            self._keeper.stderr.close()

    def on_prepared(self, folder: str, memory: dict[str, system.MemoryHandle]) -> None:
        self.folder, self.memory = folder, memory

    def on_started(self, name: str, pid: int) -> None:
        self.pids[name] = pid

    def on_output(self, name: str, data: bytes, is_error: bool) -> None:
        self._output(name, data.decode(errors="replace").replace("\r\n", "\n"), is_error)

    def on_exited(self, name: str, cause: str) -> None:
        self.pids.pop(name, None)
        self._post(call("exited", name=name, cause=cause))

    def _listen(self, frames: Iterator[bytes], last: bytes) -> threading.Thread:
        def listen() -> None:
            for frame in frames:
                dispatch(frame, self)
            self._post(last)

        thread = threading.Thread(target=listen, name="keeper", daemon=True)
        thread.start()
        return thread

    def _clean_up_for_keeper(self) -> None:
        time.sleep(GRACE / 4)  # to close in; they are not this process's children, so they cannot be waited for
        for pid in self.pids.values():
            system.kill_group(pid)
        shutil.rmtree(self.folder, ignore_errors=True)

    def _tell(self, order: str, **arguments: Any) -> None:
        assert self._keeper.stdin
        data = memoryview(pack(call(order, **arguments)))
        with contextlib.suppress(OSError):  # the listener reports a keeper that has gone
            while data:
                data = data[self._keeper.stdin.write(data) :]


class Threads(Processes):
    """The same runners in the launcher's own process, where a debugger sees them. The keeper keeps only the folder."""

    def __init__(
        self, post: Callable[[bytes], None], output: Callable[[str, str, bool], None], objects: Mapping[str, Any]
    ) -> None:
        super().__init__([], post, output)
        self._objects = objects
        self._threads: dict[str, threading.Thread] = {}

    def start(self, job: Job, threads: int, *, chosen: bool) -> None:
        from rigflow.runtime.runner.life import Life

        def live() -> None:
            try:
                Life(job).live(lambda: self._objects.get(job.name) or job.block.load())
            finally:
                self.on_exited(job.name, "ended")

        self._threads[job.name] = threading.Thread(target=live, name=job.name, daemon=True)
        self._threads[job.name].start()

    def kill(self, name: str) -> None:
        """A thread cannot be killed. It has been told to exit, and ends with the process at the latest."""

    def close(self, hurried: Callable[[], bool]) -> None:
        deadline = time.monotonic() + GRACE
        for thread in self._threads.values():
            thread.join(max(deadline - time.monotonic(), 0))
        super().close(hurried)
