"""The launcher: it runs a plan, joining the supervisor to the host, the run's folder and whoever watches."""

import contextlib
import os
import queue
import threading
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rigflow.runtime import system
from rigflow.runtime.graph.loader import Loader
from rigflow.runtime.graph.plan import Plan
from rigflow.runtime.launch.client import Card, Refused
from rigflow.runtime.launch.folder import RunFolder, versions
from rigflow.runtime.launch.hosts import Processes, Threads
from rigflow.runtime.launch.resuming import settings_of, stored
from rigflow.runtime.launch.signals import Interrupts
from rigflow.runtime.launch.status import RunStatus, WireStatus, block_status, wire_statuses
from rigflow.runtime.launch.steering import Steering
from rigflow.runtime.launch.supervisor import Status, Supervisor
from rigflow.runtime.launch.watcher import Watcher
from rigflow.runtime.runner.job import Job
from rigflow.runtime.system import clock
from rigflow.runtime.wire.calls import call, dispatch, pack, unpack
from rigflow.runtime.wire.sockets import Access, Line, Network

TICK = 0.1
"""Seconds between rounds of reports."""


@dataclass
class Outcome:
    status: Status
    out: Path
    errors: list[str]
    wires: list[WireStatus]
    seconds: float
    misused: bool
    """A block refused its settings."""
    interrupted: bool


def run(
    graph: str | os.PathLike[str],
    settings: Mapping[str, Any] | None = None,
    *,
    out: str | os.PathLike[str] | None = None,
    duration: float | None = None,
    simulate: bool = False,
    in_process: bool = False,
    resume: str | os.PathLike[str] | None = None,
    watcher: Watcher | None = None,
) -> Outcome:
    """Run a graph file to its end. Raises GraphError, having started nothing, if the graph or a setting is wrong."""
    loader = Loader.open(graph)
    earlier = settings_of(Path(resume), loader.name) if resume else {}
    plan = loader.plan(earlier | dict(settings or {}), simulate=simulate)
    folder = RunFolder(plan.name, Path(out) if out else None, Path(resume) if resume else None)
    return Launcher(loader, plan, folder, duration, watcher).run({} if in_process else None)


class Launcher:
    def __init__(
        self, loader: Loader, plan: Plan, folder: RunFolder, duration: float | None, watcher: Watcher | None
    ) -> None:
        self._plan, self._folder, self._watcher = plan, folder, watcher or Watcher()
        self._supervisor = Supervisor(
            plan,
            start=self._start,
            kill=lambda name: self._host.kill(name),
            connect=lambda address: self._network.line(address),
            log=self._log,
            duration=duration,
        )
        self._steering = Steering(loader, self._supervisor, self._status, self._log)
        self._interrupts = Interrupts(lambda: self._post(b""))
        self._seconds = 0.0
        self._questions: queue.SimpleQueue[tuple[str, str] | None] = queue.SimpleQueue()
        self._posting = threading.RLock()  # a signal handler may post while this thread does
        self._doorbell: Line | None = None
        self._versions: dict[str, str] = {}

    def run(self, objects: Mapping[str, Any] | None = None) -> Outcome:
        """With `objects`, blocks run as threads, and those named in it are these objects and not imported."""
        supervisor = self._supervisor
        with contextlib.closing(self._folder), self._interrupts:
            try:
                self._supervise(objects)
            except OSError as error:
                supervisor.fail(f"the run could not go on: {error}")
            seconds = self._seconds
            wires = wire_statuses(self._plan, supervisor.members)
            self._warn_of_leftovers(wires)
            try:
                self._record(supervisor.status, seconds=round(seconds, 3))
            except OSError as error:
                supervisor.fail(f"cannot write {self._folder.path / 'run.json'}: {error.strerror}")
            for line in (*supervisor.errors, supervisor.status):
                self._folder.log(line)
        errors, out = supervisor.errors, self._folder.path
        return Outcome(supervisor.status, out, errors, wires, seconds, supervisor.misused, self._interrupts.count > 0)

    def _supervise(self, objects: Mapping[str, Any] | None) -> None:
        supervisor = self._supervisor
        system.allow_many_files()
        sharing = [name for name, instance in self._plan.instances.items() if instance.shares_memory]
        self._host = (
            Processes(sharing, self._post, self._output)
            if objects is None
            else Threads(self._post, self._output, objects)
        )
        with contextlib.ExitStack() as stack:
            self._access = Access.create(self._host.folder)
            self._network = stack.enter_context(contextlib.closing(Network(self._access)))
            stack.callback(self._hang_up)
            stack.callback(self._close_host)
            self._inbox = self._network.inbox()
            self._doorbell = self._network.line(self._inbox.address)
            if len(self._host.memory) < len(sharing) and objects is None:
                self._log("no shared memory is to be had, so large arrays travel by socket")
            if self._watcher.has_terminal:
                threading.Thread(target=self._put_questions, name="questions", daemon=True).start()
            supervisor.begin()
            Card(self._plan.name, str(self._folder.path), self._access, self._inbox.address).publish()
            self._versions = versions()
            self._record("failed", errors=["the run is still going, or its launcher was killed"])
            self._loop()
            self._seconds = self._status().seconds

    def _loop(self) -> None:
        supervisor, due = self._supervisor, clock()
        while True:
            if self._interrupts.count:
                supervisor.stop("stopped", "stopping: what is on its way is still handled. Ctrl-C again aborts")
            if self._interrupts.count > 1:
                supervisor.abort()
            if supervisor.over:
                return
            if frame := self._inbox.receive(min(due, supervisor.stop_at) - clock()):
                dispatch(frame, self, supervisor)
            if clock() >= min(due, supervisor.stop_at):
                supervisor.tick()
                self._watcher.show(self._status())
                due = clock() + TICK

    def _close_host(self) -> None:
        supervisor = self._supervisor
        before = 0 if supervisor.errors else self._interrupts.count  # one interrupt may have asked for the drain
        supervisor.dismiss()
        self._host.close(hurried=lambda: supervisor.aborted or self._interrupts.count > before)
        while self._doorbell and (frame := self._inbox.receive(0)) is not None:
            if frame and unpack(frame)[0] in ("failed", "unsafe", "log"):  # in closing
                dispatch(frame, supervisor)

    def _start(self, name: str) -> None:
        instance = self._plan.instances[name]
        journal = os.path.join(self._host.folder, f"journal-{list(self._plan.instances).index(name)}")
        keys, writers = instance.block.use.keys, {name, *(link.sender for link in instance.inputs)}
        job = Job(
            name=name,
            block=instance.block.reference,
            params=self._steering.params_of(instance.block.use.name),
            links=instance.links,
            replica=keys.replicas > 1,
            journal=journal if instance.restarts else None,
            memory={writer: handle for writer, handle in self._host.memory.items() if writer in writers},
            access=self._access,
            launcher=self._inbox.address,
            out=str(self._folder.path),
            resumed=str(self._folder.resumed) if self._folder.resumed else None,
            settings=self._plan.settings,
            terminal=self._watcher.has_terminal,
            simulate=self._plan.simulate,
        )
        share = max(1, system.cores() // len(self._plan.instances))
        self._host.start(job, keys.threads or share, chosen=keys.threads is not None)

    def _status(self) -> RunStatus:
        supervisor = self._supervisor
        epoch, members = supervisor.epoch, supervisor.members
        phase = "stopping" if supervisor.stopping else "starting" if epoch is None else "running"
        blocks = [block_status(self._plan, member, self._host.pids.get(name)) for name, member in members.items()]
        seconds = 0.0 if epoch is None else clock() - epoch
        return RunStatus(
            self._plan.name, str(self._folder.path), phase, seconds, blocks, wire_statuses(self._plan, members)
        )

    def _record(self, status: Status, **details: Any) -> None:
        members = self._supervisor.members
        record = {
            "errors": self._supervisor.errors,
            "simulated": self._plan.simulate,
            "wires": wire_statuses(self._plan, members),
            "restarts": {name: member.restarts for name, member in members.items() if member.restarts},
            "changes": self._steering.changes,
            "given": stored(self._plan.given),
            "graph": self._plan.resolved(),
            "versions": self._versions,
        }
        self._folder.write(status, **record | details)

    def _warn_of_leftovers(self, statuses: list[WireStatus]) -> None:
        for wire, status in zip(self._plan.graph.wires, statuses, strict=True):
            if status.dropped and wire.keys.keep == "all" and not self._supervisor.errors:
                self._log(f"{wire.target.block} did not use {status.dropped} of the {status.sent} messages on {wire}")

    def _log(self, text: str) -> None:
        self._folder.log(text)
        self._watcher.log(text)

    # Events

    def on_question(self, name: str, prompt: str) -> None:
        self._questions.put((name, prompt))

    def on_answered(self, name: str, text: str | None) -> None:
        self._supervisor.members[name].order("answer", text=text)

    def on_sample(self, name: str, port: str, time: float, text: str) -> None:
        self._steering.keep_sample(name, port, time, text)

    def on_changed(self, name: str, refusal: str | None) -> None:
        self._steering.keep_verdict(name, refusal)

    def on_output_closed(self) -> None:
        self._supervisor.stop("stopped", "stopping, because nothing reads the output any more")

    def on_request(self, reply_to: str, request: bytes) -> None:
        try:
            reply = [None, dispatch(request, self._steering)]
        except Refused as refusal:
            reply = [str(refusal), None]
        line = self._network.line(reply_to)
        line.send(pack(reply))
        line.close(linger=0.5)

    # In other threads

    def _post(self, frame: bytes) -> None:
        with self._posting:
            if self._doorbell:
                self._doorbell.send(frame)

    def _hang_up(self) -> None:
        self._questions.put(None)
        with self._posting:
            self._doorbell = None

    def _output(self, name: str, text: str, is_error: bool) -> None:
        self._folder.log(text, name)
        try:
            self._watcher.output(text, is_error)
        except OSError:
            self._post(call("output_closed"))

    def _put_questions(self) -> None:
        while question := self._questions.get():
            name, prompt = question
            answer = None if self._supervisor.stopping else self._watcher.ask(prompt)
            self._folder.log(f"{name} asked: {prompt}\nanswer: {answer}")
            self._post(call("answered", name=name, text=answer))
