"""The decisions of a run: when it starts, who is told to stop, what restarts, and how it ends.

The `on_` methods are events, from blocks and from the host.
"""

import math
from collections.abc import Callable
from typing import Any, Literal

from rigflow.runtime.graph.plan import Plan
from rigflow.runtime.launch.member import Member
from rigflow.runtime.launch.stuck import remedies
from rigflow.runtime.runner.job import Report
from rigflow.runtime.system import clock
from rigflow.runtime.wire.protocol import Link
from rigflow.runtime.wire.rebuild import rebuild
from rigflow.runtime.wire.sockets import Line

FAILURE_SECONDS = 3.0
"""After a failure, how long the other blocks get to handle what is already on its way."""
LOOP_SECONDS = 5.0
"""After Stop, how long a loop may go on turning once all that came from outside has been taken."""
EXIT_SECONDS = 2.0
"""How long a failed block gets to close before it is killed, to be restarted."""
FRUITLESS_RESTARTS = 5

Status = Literal["done", "failed", "stopped"]


class Supervisor:
    def __init__(
        self,
        plan: Plan,
        *,
        start: Callable[[str], None],
        kill: Callable[[str], None],
        connect: Callable[[str], Line],
        log: Callable[[str], None],
        duration: float | None,
    ) -> None:
        self.plan = plan
        self.members = {name: Member(instance) for name, instance in plan.instances.items()}
        self.epoch: float | None = None
        self.errors: list[str] = []
        self.misused = False
        """The first failure was one of usage."""
        self.over = self.aborted = False
        self._start, self._kill, self._connect, self._log = start, kill, connect, log
        self._duration = duration
        self._ending: Status | None = None
        self._give_up_at: float | None = None
        self._last_tick = clock()
        self._rounds: tuple[dict[str, Report], dict[str, Report]] = ({}, {})
        self._widened: set[Link] = set()
        self._loop_deadlines: dict[frozenset[str], float] = {}

    @property
    def status(self) -> Status:
        return "failed" if self.errors else self._ending or "done"

    @property
    def stopping(self) -> bool:
        return self._ending is not None

    @property
    def stop_at(self) -> float:
        """When the run's duration is up."""
        return (
            math.inf if self.epoch is None or self._duration is None or self.stopping else self.epoch + self._duration
        )

    def begin(self) -> None:
        for member in self.members.values():
            self._launch(member)

    def stop(self, status: Status, reason: str = "") -> None:
        """Make devices safe, stop the sources, and let the rest drain."""
        if self._ending is None:
            self._ending = status
            for member in self.members.values():
                member.stand("stop")
            if reason:
                self._log(reason)
        if self.epoch is None and status != "failed":
            self.over = True

    def abort(self) -> None:
        self._ending, self.over, self.aborted = "stopped", True, True

    def fail(self, cause: str, *, usage: bool = False) -> None:
        if not self.errors:
            self.misused, self._give_up_at = usage, clock() + FAILURE_SECONDS
        self.errors.append(cause)
        self.stop("failed")

    def dismiss(self) -> None:
        """The run is over: let every block go."""
        for name, member in self.members.items():
            member.order("exit")
            if not member.line:
                self._kill(name)

    # Events

    def on_register(self, name: str, data: str, control: str) -> None:
        member = self.members[name]
        member.line, member.address = self._connect(control), data
        peers = {end for link in member.instance.links for end in (link.sender, link.receiver)}
        member.order("peers", addresses={peer: self.members[peer].address for peer in peers})
        for frame in member.standing:
            member.line.send(frame)

    def on_ready(self, name: str, report: Any) -> None:
        member = self.members[name]
        member.ready = True
        member.update(rebuild(Report, report))
        if self.epoch is not None:
            member.order("go", epoch=self.epoch)
        elif not self.stopping and all(other.ready for other in self.members.values()):
            self.epoch = clock()
            for other in self.members.values():
                other.order("go", epoch=self.epoch)
            self._log("running")

    def on_report(self, name: str, report: Any) -> None:
        member = self.members[name]
        if member.line:
            member.polled = False
            member.update(rebuild(Report, report))
            self._rounds[1][name] = member.report

    def on_closed(self, name: str) -> None:
        members = self.members
        if members[name].failed:  # too late: it is being restarted
            return
        members[name].closed = True
        sources = [member for member in members.values() if member.instance.ends_timers]
        if members[name] in sources and all(source.closed for source in sources):
            for member in members.values():
                member.stand("sources_ended")
        for sender in {members[link.sender].instance.name for link in members[name].instance.inputs}:
            instance = members[sender].instance
            if not instance.inputs and all(members[link.receiver].closed for link in instance.outputs):
                members[sender].stand("stop")  # nobody listens to it any more

    def on_finished(self, name: str, report: Any) -> None:
        self.on_report(name, report)
        self.members[name].finished = self.members[name].closed
        self.over |= all(member.finished for member in self.members.values())

    def on_failed(self, name: str, cause: str, usage: bool, final: bool) -> None:
        member = self.members[name]
        if member.alive and not member.failed:
            self._lose(member, f"block {name!r} failed: {cause}", usage=usage, final=final or self.over)

    def on_unsafe(self, name: str, cause: str) -> None:
        if (error := f"the device {name!r} may not be safe, because its safe() failed: {cause}") not in self.errors:
            self.fail(error)

    def on_exited(self, name: str, cause: str) -> None:
        member = self.members[name]
        member.bury(clock())
        if not member.failed:
            self._lose(member, f"block {name!r} {cause}")

    def on_keeper_gone(self) -> None:
        self.fail("the keeper process, which starts and ends the blocks, was killed")
        self.over = True

    def on_end_run(self, name: str) -> None:
        self.stop("done", f"{name} ends the run")

    def on_log(self, name: str, text: str) -> None:
        self._log(f"{name}: {text}")

    # The clock

    def tick(self) -> None:
        now = clock()
        # The cap keeps a laptop's sleep, or a Ctrl-Z, from counting against the blocks.
        elapsed, self._last_tick = min(now - self._last_tick, 1.0), now
        if now >= self.stop_at:
            self.stop("done", f"stopping after {self._duration:g} s")
        for name, member in self.members.items():
            if member.restart_at is not None and not member.alive and now >= member.restart_at:
                self._launch(member)
            elif now >= member.kill_at + EXIT_SECONDS:
                member.kill_at = math.inf
                self.fail(f"block {name!r} cannot restart, as it is hung in a thread: run it without --in-process")
            elif now >= member.kill_at:
                self._kill(name)
            elif not member.failed and (missed := member.overdue(elapsed, stopping=self.stopping)):
                self._lose(member, f"block {name!r} {missed}", final=self.stopping)
        earlier, later = self._rounds
        self._rounds = (later, {})
        if self._give_up_at is not None:
            self.over |= now >= self._give_up_at or self._at_rest(earlier, later)
        else:
            self._unstick(earlier, later)
        if self.stopping:
            self._end_turning_loops(now)
        for member in self.members.values():
            if member.line and not member.polled and not member.finished:
                member.polled = True
                member.order("report")

    def _launch(self, member: Member) -> None:
        member.alive, member.failed, member.restart_at, member.born = True, False, None, clock()
        self._start(member.instance.name)

    def _lose(self, member: Member, cause: str, *, usage: bool = False, final: bool = False) -> None:
        member.failed = True
        if final or self.errors or self.epoch is None or member.closed or not member.instance.restarts:
            self.fail(cause, usage=usage)
        elif member.fruitless >= FRUITLESS_RESTARTS:
            self.fail(f"after {member.fruitless} restarts that got no further, {cause}")
        else:
            self._log(f"restarting, because {cause}")
            member.restart_at = clock() + 0.1 * member.fruitless**2
            member.restarts += 1
            member.fruitless += 1
            member.order("exit")
            member.kill_at = clock() + EXIT_SECONDS if member.alive else math.inf

    def _at_rest(self, earlier: dict[str, Report], later: dict[str, Report]) -> bool:
        """After a failure: whether waiting longer could bring anything."""

        def rests(name: str, member: Member) -> bool:
            if member.failed or member.finished:
                return True
            waiting = name in later and later[name].state in ("ready", "input", "credit", "finished")
            stranded = self.epoch is None and any(
                self.members[end].failed and not self.members[end].address
                for link in member.instance.links
                for end in (link.sender, link.receiver)
            )
            return stranded or (waiting and earlier.get(name) == later[name])

        return all(rests(name, member) for name, member in self.members.items())

    def _unstick(self, earlier: dict[str, Report], later: dict[str, Report]) -> None:
        for remedy in remedies(self.plan.links, earlier, later, self._widened):
            self._rounds = ({}, {})
            self._widened.update(remedy.widen)
            for link in remedy.widen:
                self.members[link.sender].stand("widen", link=link.id)
            for link in remedy.end:
                self.members[link.receiver].stand("end_link", link=link.id, lossy=False)
            if remedy.deadlock:
                self.fail(remedy.deadlock)

    def _end_turning_loops(self, now: float) -> None:
        """A loop that keeps itself going is a source, and Stop must end it too."""
        for loop in self.plan.loops:
            links = [link for link in self.plan.links if link.receiver in loop]
            outside = [link for link in links if not link.looped]
            states = [self.members[link.receiver].report.receiving.get(link.id) for link in outside]
            if all(state and state.closed and (state.reused or not state.queued) for state in states):
                deadline = self._loop_deadlines.setdefault(loop, now + (LOOP_SECONDS if outside else 0))
                for link in links:
                    if link.feedback and now >= deadline:
                        self.members[link.receiver].stand("end_link", link=link.id, lossy=bool(outside))
