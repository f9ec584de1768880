"""The keeper: a small process that starts the blocks, owns the private folder, and outlives a killed launcher.

It runs no block code, so nothing can keep it from cleaning up. It takes calls on stdin and gives events on stdout.
What blocks print goes by stderr, so that a reader who is slow with that delays no event.
When stdin closes, the blocks have been told to go or have seen the launcher vanish: it waits briefly, then kills them.
"""

import contextlib
import os
import shutil
import signal
import subprocess
import tempfile
import threading
import time
from typing import IO, Any

from rigflow.runtime import system
from rigflow.runtime.wire.calls import call, dispatch, pack, unpacker

GRACE = 2.0
"""Seconds that blocks get to close before they are killed."""
OUTPUT_BEGINS = b"rigflow keeper\n"
"""Anything on stderr before this line is Python's own."""


class Channel:
    def __init__(self, descriptor: int) -> None:
        self.lock = threading.Lock()
        self._pipe = os.fdopen(os.dup(descriptor), "wb")

    def tell(self, event: str, **arguments: Any) -> None:
        with self.lock, contextlib.suppress(OSError):  # the launcher may be gone
            self._pipe.write(pack(call(event, **arguments)))
            self._pipe.flush()


class Keeper:
    def __init__(self, folder: str, events: Channel, output: Channel) -> None:
        self._folder, self._tell, self._output = folder, events.tell, output
        self._processes: dict[str, subprocess.Popen[bytes]] = {}
        self._watchers: list[threading.Thread] = []

    def on_prepare(self, sharing: list[str]) -> None:
        memory = {name: handle for name in sharing if (handle := system.create_memory()) is not None}
        self._tell("prepared", folder=self._folder, memory=memory)

    def on_start(self, name: str, job: dict[str, Any], limits: dict[str, str], chosen: bool) -> None:
        try:
            process = system.start_python(
                "rigflow.runtime.runner.process",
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
        while time.monotonic() < deadline and any(one.returncode is None for one in self._processes.values()):
            time.sleep(0.005)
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
        pumps[1].join(0.1)  # its last words, if they are quick, come before the news of its death
        self._tell("exited", name=name, cause=system.describe_exit(code))
        for pump in pumps:
            # A pipe stays open if a descendant has escaped the group. Only a slow reader is worth waiting for.
            pump.join(0.5)
            while pump.is_alive() and self._output.lock.locked():
                pump.join(0.5)

    def _pump(self, name: str, pipe: IO[bytes], is_error: bool) -> None:
        """Pass on what a block prints, in whole lines. A slow reader slows the block, so nothing piles up."""
        rest = b""
        with pipe:
            while chunk := os.read(pipe.fileno(), 65536):
                lines, newline, rest = (rest + chunk).rpartition(b"\n")
                if len(rest) > 2**20:
                    lines, newline, rest = lines + newline + rest, b"\n", b""
                if newline:
                    self._output.tell("output", name=name, data=lines + newline, is_error=is_error)
        if rest:
            self._output.tell("output", name=name, data=rest + b"\n", is_error=is_error)


def _thread(target: Any, *arguments: Any) -> threading.Thread:
    thread = threading.Thread(target=target, args=arguments, daemon=True)
    thread.start()
    return thread


def main() -> None:
    system.tie_children_to_this_process()
    signal.signal(signal.SIGTERM, lambda *_: None)  # a shutdown sends it to all, and the keeper must be the last to go
    os.write(2, OUTPUT_BEGINS)
    folder = tempfile.mkdtemp(prefix=system.FOLDER_PREFIX)
    keeper = Keeper(folder, Channel(1), Channel(2))
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    try:
        for frame in unpacker(os.fdopen(0, "rb", buffering=0)):
            dispatch(frame, keeper)
    finally:
        keeper.end_all()
        shutil.rmtree(folder, ignore_errors=True)
    keeper.flush()
    os._exit(0)  # closing the channels would complain if the launcher has gone


if __name__ == "__main__":
    main()
