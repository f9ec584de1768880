"""Finding blocks that await only each other, and what to do about them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from rigflow.runtime.graph.reach import loops
from rigflow.runtime.runner.job import Report
from rigflow.runtime.wire.protocol import Link


@dataclass(frozen=True)
class Wait:
    """A sender waits for room on a `full` link, and a receiver for a message on an empty one."""

    link: Link
    full: bool

    @property
    def awaited(self) -> str:
        return self.link.receiver if self.full else self.link.sender

    def __str__(self) -> str:
        who, what = (self.link.sender, "room") if self.full else (self.link.receiver, "a message")
        return f"{who} waits for {what} on {self.link}"


@dataclass
class Remedy:
    widen: list[Link] = field(default_factory=list)
    """Full links that may hold more."""
    end: list[Link] = field(default_factory=list)
    """The feedback links of a loop that has drained."""
    deadlock: str = ""


def remedies(
    links: Sequence[Link], earlier: Mapping[str, Report], later: Mapping[str, Report], widened: set[Link]
) -> Iterator[Remedy]:
    """`earlier` and `later` are two rounds of reports, the second asked for after the first had come in."""
    waits = {name: _waits(report, links) for name, report in later.items() if _still(earlier.get(name), report)}
    awaited = {name: {wait.awaited for wait in found} for name, found in waits.items()}
    for knot in loops(awaited):
        inside = [wait for name in sorted(knot) for wait in waits[name]]
        closed = all(awaited[name] <= knot for name in knot)
        if closed and all(_quiet(wait.link, earlier) and _quiet(wait.link, later) for wait in inside):
            yield _remedy(knot, inside, links, later, widened)


def _still(before: Report | None, now: Report) -> bool:
    if before is None or now.state not in ("input", "credit"):
        return False
    return (before.state, before.steps, before.empty, before.full) == (now.state, now.steps, now.empty, now.full)


def _waits(report: Report, links: Sequence[Link]) -> list[Wait]:
    full = [] if report.full is None else [Wait(links[report.full], full=True)]
    return full + [Wait(links[link], full=False) for link in report.empty]


def _quiet(link: Link, reports: Mapping[str, Report]) -> bool:
    return reports[link.sender].sending[link.id].state == reports[link.receiver].receiving[link.id].state


def _remedy(
    knot: frozenset[str],
    waits: list[Wait],
    links: Sequence[Link],
    reports: Mapping[str, Report],
    widened: set[Link],
) -> Remedy:
    full = [wait.link for wait in waits if wait.full]
    if narrow := [link for link in full if link not in widened]:
        return Remedy(widen=narrow)
    entering = {link: reports[link.receiver].receiving[link.id] for link in links if link.receiver in knot}
    feedback = [wait.link for wait in waits if wait.link.feedback and not wait.full]
    unhandled = any(state.queued and not state.reused for state in entering.values())
    began = any(state.count or link.sender not in knot for link, state in entering.items())
    if feedback and began and not full and not unhandled:
        return Remedy(end=feedback)
    lines = [f"  {wait}" for wait in waits]
    advice = (
        "Give a full wire a larger `buffer` or `keep: latest`, or have its receiver take from it"
        if full
        else "A loop needs a first value: give a default to the input that its feedback wire goes to"
    )
    return Remedy(deadlock="\n".join(["deadlock: these blocks wait for each other", *lines, advice]))
