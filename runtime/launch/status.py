"""A run at one moment, as the status table and run.json show it."""

from collections import defaultdict
from dataclasses import dataclass

from rigflow.runtime.graph.plan import Plan
from rigflow.runtime.launch.member import Member
from rigflow.runtime.runner.job import LinkReport

_NO_NEWS = LinkReport(0, 0, [])


@dataclass
class BlockStatus:
    block: str
    state: str
    restarts: int
    pid: int | None


@dataclass
class WireStatus:
    wire: str
    sent: int = 0
    received: int = 0
    dropped: int = 0


@dataclass
class RunStatus:
    graph: str
    out: str
    phase: str
    seconds: float
    blocks: list[BlockStatus]
    wires: list[WireStatus]


def block_status(plan: Plan, member: Member, pid: int | None) -> BlockStatus:
    report, links = member.report, plan.links
    state: str = report.state
    if member.failed:
        state = "failed" if member.restart_at is None else "restarting"
    elif member.closed:
        state = "finished"
    elif report.full is not None:
        state = f"held up by {links[report.full].receiver}"
    elif state == "input":
        state = f"waits for {', '.join(dict.fromkeys(links[link].sender for link in report.empty)) or 'input'}"
    else:
        state = {"outside": "running", "opening": "starting"}.get(state, state)
    return BlockStatus(member.instance.name, state, member.restarts, pid)


def wire_statuses(plan: Plan, members: dict[str, Member]) -> list[WireStatus]:
    lanes = defaultdict(list)
    for link in plan.links:
        lanes[link.wire].append(link)
    statuses = []
    for number, wire in enumerate(plan.graph.wires):
        status, links = WireStatus(str(wire)), lanes[number]
        copies = len({link.receiver for link in links}) > 1 and not links[0].dealt  # each replica gets a held input
        for link in links[:1] if copies else links:
            sending = members[link.sender].report.sending.get(link.id, _NO_NEWS)
            receiving = members[link.receiver].report.receiving.get(link.id, _NO_NEWS)
            dropped = sending.dropped + receiving.dropped
            status.sent += max(sending.count, receiving.count + dropped)  # a killed sender's last report is old
            status.received += receiving.count
            status.dropped += dropped
        statuses.append(status)
    return statuses
