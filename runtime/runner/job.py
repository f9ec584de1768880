"""What a runner is given, and what it reports."""

from dataclasses import dataclass, field
from typing import Any, Literal

from rigflow.runtime.loading import Reference
from rigflow.runtime.wire.protocol import Link
from rigflow.runtime.wire.sockets import Access


@dataclass
class Job:
    name: str
    block: Reference
    params: dict[str, Any]
    links: list[Link]
    replica: bool
    journal: str | None
    """The file that outlives this process, if the block restarts on failure."""
    memory: dict[str, int | str]
    """The shared memory of this block and of those that send to it."""
    access: Access
    launcher: str
    out: str
    resumed: str | None
    settings: dict[str, Any]
    terminal: bool
    simulate: bool


State = Literal["starting", "opening", "ready", "busy", "input", "credit", "outside", "flushing", "finished", "failed"]
"""`input`, `credit` and `outside` say what a block awaits. `outside` is a clock, a device or a person."""


@dataclass
class LinkReport:
    count: int
    dropped: int
    state: list[float]
    queued: int = 0
    closed: bool = False
    reused: bool = False


@dataclass
class Report:
    state: State = "starting"
    steps: int = 0
    """Grows whenever the block takes or sends a message."""
    empty: list[int] = field(default_factory=list)
    """The links on which it awaits a message."""
    full: int | None = None
    """The link on which it awaits credit."""
    sending: dict[int, LinkReport] = field(default_factory=dict)
    receiving: dict[int, LinkReport] = field(default_factory=dict)
