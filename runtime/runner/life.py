"""A block's life, from loading its code to being let go."""

import contextlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from rigflow.runtime import context
from rigflow.runtime.blocks import Block, Device
from rigflow.runtime.description import describe
from rigflow.runtime.errors import Aborted, Ended, ParameterError, Stopped
from rigflow.runtime.loading import explain
from rigflow.runtime.runner.classes import ClassDriver, instantiate
from rigflow.runtime.runner.functions import FunctionDriver
from rigflow.runtime.runner.job import Job
from rigflow.runtime.runner.runner import Runner
from rigflow.runtime.wire.rebuild import builder
from rigflow.runtime.wire.sockets import Network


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
                    runner.phase = "failed"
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
        driver = FunctionDriver(runner, code, params) if block is None else ClassDriver(runner, block)
        runner.set_parameters = lambda values: driver.set(typed(values))
        if job.journal:
            from rigflow.runtime.runner.journal import Journal

            runner.journal = Journal(runner, Path(job.journal), driver if isinstance(driver, FunctionDriver) else None)
            cleanup.callback(runner.journal.close)
        while not runner.wiring.connected:
            runner.idle()
        if runner.journal:
            runner.journal.rejoin()
        if block is not None:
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
        runner = self.runner
        runner.phase = "opening"
        if isinstance(block, Device) and runner.job.simulate:
            cleanup.enter_context(block.emulate())
        try:
            block.start()
        except BaseException:
            # It may have got as far as switching something on, or not as far as what these hooks need.
            try:
                if isinstance(block, Device):
                    block.safe()
            except Exception as error:
                runner.control.tell("log", text=f"after its start had failed, so did safe(): {error!r}")
            with contextlib.suppress(Exception):
                block.close()
            raise
        cleanup.callback(block.close)
        if isinstance(block, Device) and "safe" in runner.description.hooks:
            runner.safety.arm(block.safe)

    def _quieten(self) -> None:
        """Before `close`: the device is safe, and the block's threads send no more."""
        runner = self.runner
        runner.safety.go_safe()
        runner.stop()
        for outlet in runner.outlets:
            outlet.shut()
        with runner.wiring.credit:
            runner.wiring.credit.notify_all()
        if runner.reader:
            runner.reader.join()
            runner.safety.reaffirm()

    def _report(self, error: BaseException) -> None:
        runner = self.runner
        runner.phase = "failed"
        runner.safety.go_safe()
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
                if runner.phase == "finished" and not reported and all(receiver.closed for receiver in receivers):
                    reported = True
                    runner.control.tell("finished", report=runner.report())
                runner.idle()
            except Aborted:
                pass
            except BaseException as error:
                runner.phase = "failed"
                runner.control.tell("failed", cause=explain(error), usage=False, final=True)
