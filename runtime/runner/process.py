"""A block's process: the job comes on stdin, and signals, a vanished launcher and `breakpoint()` are seen to."""

import os
import signal
import sys
import threading
from typing import Any

from rigflow.runtime import context, system
from rigflow.runtime.runner.job import Job
from rigflow.runtime.runner.life import Life
from rigflow.runtime.runner.runner import Runner
from rigflow.runtime.wire.calls import unpack
from rigflow.runtime.wire.rebuild import rebuild

ORPHAN_SECONDS = 1.5
"""How long a block gets to close when the launcher has gone."""
SHUTDOWN_SECONDS = 0.5
"""How long the launcher's Stop may take to follow a SIGTERM that went to every process, as a shutdown's does."""


def main() -> None:
    job = rebuild(Job, unpack(sys.stdin.buffer.read()))
    sys.stdout.reconfigure(line_buffering=True, encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    sys.stderr.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    sys.breakpointhook = _no_debugger
    life = Life(job, _die_soon)
    runner = context.sole = life.runner
    runner.interrupt = system.main_thread_interrupter(life.interrupt)
    signal.signal(signal.SIGTERM, lambda *_: threading.Thread(target=_terminated, args=[runner], daemon=True).start())
    system.reset_in_forks(signal.SIGTERM)  # which is how multiprocessing ends its workers
    life.live(job.block.load)


def _die_soon() -> None:
    timer = threading.Timer(ORPHAN_SECONDS, system.kill_group, [os.getpid()])
    timer.daemon = True
    timer.start()


def _terminated(runner: Runner) -> None:
    runner.safety.go_safe_once()
    if not runner.control.stop_ordered.wait(SHUTDOWN_SECONDS):
        runner.control.tell("failed", cause="it was sent SIGTERM", usage=False, final=False)


def _no_debugger(*arguments: Any, **options: Any) -> None:
    print("breakpoint() is ignored, as this block has no terminal: run with --in-process", file=sys.stderr)


if __name__ == "__main__":
    main()
