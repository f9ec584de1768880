"""Where blocks run: each in a process of its own, or each in a thread of the launcher."""

import contextlib
import shutil
import subprocess
import threading
import time
from collections.abc import Callable, Mapping
from typing import Any

from rigflow.runtime import system
from rigflow.runtime.launch.keeper import GRACE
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
        self._keeper = system.start_python("rigflow.runtime.launch.keeper", stdout=subprocess.PIPE, bufsize=0)
        self._events = unpacker(self._keeper.stdout)
        self._tell("prepare", sharing=sharing)
        if (prepared := next(self._events, None)) is None:
            raise OSError(f"the keeper process {system.describe_exit(self._keeper.wait())}")
        dispatch(prepared, self)
        self._listener = threading.Thread(target=self._listen, name="keeper", daemon=True)
        self._listener.start()

    def start(self, job: Job, threads: int, *, chosen: bool) -> None:
        """Libraries get `threads` threads each. Unless the graph has `chosen` that, the user's environment wins."""
        self._tell("start", name=job.name, job=job, limits=dict.fromkeys(_THREAD_LIMITS, str(threads)), chosen=chosen)

    def kill(self, name: str) -> None:
        self._tell("kill", name=name)

    def close(self) -> None:
        """Every block has been told to exit. Returns when all are gone, and all that they printed has been shown."""
        assert self._keeper.stdin and self._keeper.stdout
        self._keeper.stdin.close()
        self._listener.join()
        if self._keeper.wait():
            self._clean_up_for_keeper()
        self._keeper.stdout.close()

    def on_prepared(self, folder: str, memory: dict[str, system.MemoryHandle]) -> None:
        self.folder, self.memory = folder, memory

    def on_started(self, name: str, pid: int) -> None:
        self.pids[name] = pid

    def on_output(self, name: str, data: bytes, is_error: bool) -> None:
        self._output(name, data.decode(errors="replace").replace("\r\n", "\n"), is_error)

    def on_exited(self, name: str, cause: str) -> None:
        self.pids.pop(name, None)
        self._post(call("exited", name=name, cause=cause))

    def _listen(self) -> None:
        for frame in self._events:
            dispatch(frame, self)
        self._post(call("keeper_gone"))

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

    def close(self) -> None:
        deadline = time.monotonic() + GRACE
        for thread in self._threads.values():
            thread.join(max(deadline - time.monotonic(), 0))
        super().close()
