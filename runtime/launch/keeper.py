"""The keeper: a small process that starts the blocks, owns the private folder, and outlives a killed launcher.

It runs no block code, so nothing can keep it from cleaning up. It takes calls on stdin and gives events on stdout.
When stdin closes, the blocks have been told to go or have seen the launcher vanish: it waits briefly, then kills them.
"""

import contextlib
import os
import shutil
import subprocess
import tempfile
import threading
import time
from typing import IO, Any

from rigflow.runtime import system
from rigflow.runtime.wire.calls import call, dispatch, pack, unpacker

GRACE = 2.0
"""Seconds that blocks get to close before they are killed."""


class Keeper:
    def __init__(self, folder: str, events: IO[bytes]) -> None:
        self._folder, self._events = folder, events
        self._writing = threading.Lock()
        self._processes: dict[str, subprocess.Popen[bytes]] = {}
        self._watchers: list[threading.Thread] = []

    def on_prepare(self, sharing: list[str]) -> None:
        memory = {name: handle for name in sharing if (handle := system.create_memory()) is not None}
        self._tell("prepared", folder=self._folder, memory=memory)

    def on_start(self, name: str, job: dict[str, Any], limits: dict[str, str], chosen: bool) -> None:
        try:
            process = system.start_python(
                "rigflow.runtime.runner.life",
                list(job["memory"].values()),
                env=os.environ | limits if chosen else limits | os.environ,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
            )
        except OSError as error:
            self._tell("exited", name=name, cause=f"could not be started: {error}")
            return
        self._processes[name] = process
        self._watchers = [*filter(threading.Thread.is_alive, self._watchers), _thread(self._watch, name, process, job)]

    def on_kill(self, name: str) -> None:
        if (process := self._processes.get(name)) and process.returncode is None:
            system.kill_group(process.pid)

    def end_all(self) -> None:
        deadline = time.monotonic() + GRACE
        for watcher in self._watchers:
            watcher.join(max(deadline - time.monotonic(), 0))
        for name in self._processes:
            self.on_kill(name)
        for process in self._processes.values():
            process.wait()

    def flush(self) -> None:
        for watcher in self._watchers:
            watcher.join()

    def _watch(self, name: str, process: "subprocess.Popen[bytes]", job: dict[str, Any]) -> None:
        assert process.stdin
        self._tell("started", name=name, pid=process.pid)
        with contextlib.suppress(OSError), process.stdin:
            process.stdin.write(pack(job))
        pumps = [_thread(self._pump, name, process.stdout, False), _thread(self._pump, name, process.stderr, True)]
        code = process.wait()
        system.kill_group(process.pid)  # whatever the block started
        for pump in pumps:
            # A pipe stays open if a descendant has escaped the group. Only a slow reader is worth waiting for.
            pump.join(0.5)
            while pump.is_alive() and self._writing.locked():
                pump.join(0.5)
        self._tell("exited", name=name, cause=system.describe_exit(code))

    def _pump(self, name: str, pipe: IO[bytes], is_error: bool) -> None:
        """Pass on what a block prints, in whole lines. A slow reader slows the block, so nothing piles up."""
        rest = b""
        with pipe:
            while chunk := os.read(pipe.fileno(), 65536):
                lines, newline, rest = (rest + chunk).rpartition(b"\n")
                if len(rest) > 2**20:
                    lines, newline, rest = lines + newline + rest, b"\n", b""
                if newline:
                    self._tell("output", name=name, data=lines + newline, is_error=is_error)
        if rest:
            self._tell("output", name=name, data=rest + b"\n", is_error=is_error)

    def _tell(self, event: str, **arguments: Any) -> None:
        with self._writing, contextlib.suppress(OSError):  # the launcher may be gone
            self._events.write(pack(call(event, **arguments)))
            self._events.flush()


def _thread(target: Any, *arguments: Any) -> threading.Thread:
    thread = threading.Thread(target=target, args=arguments, daemon=True)
    thread.start()
    return thread


def main() -> None:
    system.tie_children_to_this_process()
    folder = tempfile.mkdtemp(prefix=system.FOLDER_PREFIX)
    with open(0, "rb", buffering=0) as calls, open(os.dup(1), "wb") as events:
        keeper = Keeper(folder, events)
        try:
            for frame in unpacker(calls):
                dispatch(frame, keeper)
        finally:
            keeper.end_all()
            shutil.rmtree(folder, ignore_errors=True)
        keeper.flush()
        os._exit(0)  # closing `events` would complain if the launcher has gone


if __name__ == "__main__":
    main()
