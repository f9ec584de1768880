"""A block's life, from loading its code to being let go. Run as a module, this is a block's process."""

import contextlib
import os
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from rigflow.runtime import context, system
from rigflow.runtime.blocks import Block, Device
from rigflow.runtime.description import describe
from rigflow.runtime.errors import Aborted, Ended, ParameterError, Stopped
from rigflow.runtime.loading import explain
from rigflow.runtime.runner.classes import ClassDriver, instantiate
from rigflow.runtime.runner.functions import FunctionDriver
from rigflow.runtime.runner.job import Job
from rigflow.runtime.runner.runner import Runner
from rigflow.runtime.wire.calls import unpack
from rigflow.runtime.wire.rebuild import builder, rebuild
from rigflow.runtime.wire.sockets import Network

ORPHAN_GRACE = 1.0
"""Seconds that a block gets to close when the launcher has gone."""


class Life:
    def __init__(self, job: Job, orphaned: Callable[[], None] = lambda: None) -> None:
        self._network = Network(job.access)
        self.runner = Runner(job, self._network, orphaned)
        self._interruptible = False

    def live(self, load: Callable[[], Any]) -> None:
        runner = self.runner
        context.current.set(runner)
        runner.control.start()
        try:
            with contextlib.ExitStack() as cleanup:
                try:
                    self._interruptible = True
                    self._work(load(), cleanup)
                except Aborted:
                    pass
                except BaseException as error:
                    self._report(error)
                finally:
                    self._interruptible = False
                    self._quieten()
        except BaseException as error:
            self._report(error)
        self._linger()
        runner.control.join()
        runner.wiring.close()
        self._network.close()

    def interrupt(self) -> None:
        """In the main thread: break out of the block's code, unless it is closing."""
        if self._interruptible and self.runner.control.released.is_set():
            self._interruptible = False
            raise Aborted

    def _work(self, code: Any, cleanup: contextlib.ExitStack) -> None:
        runner, job = self.runner, self.runner.job
        description = describe(code)
        runner.open_ports(description)
        builders = {param.name: builder(param.shape) for param in description.params}

        def typed(values: dict[str, Any]) -> dict[str, Any]:
            return {name: builders[name](value) for name, value in values.items()}

        params = typed(job.params)
        block = instantiate(code, runner, params) if isinstance(code, type) else None
        driver = ClassDriver(runner, block) if block else FunctionDriver(runner, code, params)
        runner.set_parameters = lambda values: driver.set(typed(values))
        if job.journal:
            from rigflow.runtime.runner.journal import Journal

            runner.journal = Journal(runner, Path(job.journal), driver if isinstance(driver, FunctionDriver) else None)
            cleanup.callback(runner.journal.close)
        while not runner.wiring.connected:
            runner.idle()
        if runner.journal:
            runner.journal.rejoin()
        if block:
            self._start(block, cleanup)
        runner.phase = "ready"
        runner.control.tell("ready", report=runner.report())
        while runner.epoch is None:
            runner.idle()
        runner.phase = "busy"
        with contextlib.suppress(Stopped, Ended):
            driver.drive()
        runner.phase = "flushing"
        for outlet in runner.outlets:
            outlet.end()
        if runner.journal:
            runner.journal.await_safety()

    def _start(self, block: Block, cleanup: contextlib.ExitStack) -> None:
        if isinstance(block, Device) and self.runner.job.simulate:
            cleanup.enter_context(block.emulate())
        try:
            block.start()
        except BaseException:
            # It may have got as far as switching something on, or not as far as what these hooks need.
            for hook in (block.safe, block.close) if isinstance(block, Device) else (block.close,):
                with contextlib.suppress(Exception):
                    hook()
            raise
        cleanup.callback(block.close)
        if isinstance(block, Device) and "safe" in self.runner.description.hooks:
            self.runner.safety.arm(block.safe)

    def _quieten(self) -> None:
        """Before `close`: the device is safe, and the block's threads send no more."""
        runner = self.runner
        runner.stop()
        for outlet in runner.outlets:
            outlet.shut()
        with runner.wiring.credit:
            runner.wiring.credit.notify_all()
        if runner.reader:
            runner.reader.join()

    def _report(self, error: BaseException) -> None:
        runner = self.runner
        runner.phase = "failed"
        runner.safety.go_safe(again=True)
        usage = isinstance(error, ParameterError)
        runner.control.tell("report", report=runner.report())
        runner.control.tell("failed", cause=explain(error), usage=usage, final=usage or not runner.restartable)

    def _linger(self) -> None:
        """Stay until the run ends: what the block sent may still be on its way, and its inputs may not have ended."""
        runner = self.runner
        receivers = runner.wiring.receivers.values()
        if runner.phase != "failed":
            runner.phase = "finished"
            runner.control.tell("closed")
            for receiver in receivers:
                receiver.abandon()
        reported = False
        while not runner.control.released.is_set():
            try:
                runner.run_deferred()
                if runner.phase == "finished" and not reported and all(receiver.closed for receiver in receivers):
                    reported = True
                    runner.control.tell("finished", report=runner.report())
                runner.idle()
            except Aborted:
                pass
            except BaseException as error:
                runner.phase = "failed"
                runner.control.tell("failed", cause=explain(error), usage=False, final=True)


def main() -> None:
    job = rebuild(Job, unpack(sys.stdin.buffer.read()))
    sys.stdout.reconfigure(line_buffering=True, encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    sys.stderr.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    sys.breakpointhook = _no_debugger

    def die_soon() -> None:
        timer = threading.Timer(ORPHAN_GRACE, system.kill_group, [os.getpid()])
        timer.daemon = True
        timer.start()

    life = Life(job, die_soon)
    life.runner.interrupt = system.main_thread_interrupter(life.interrupt)
    life.live(job.block.load)


def _no_debugger(*arguments: Any, **options: Any) -> None:
    print("breakpoint() is ignored, as this block has no terminal: run with --in-process", file=sys.stderr)


if __name__ == "__main__":
    main()
