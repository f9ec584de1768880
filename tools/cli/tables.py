"""The status of a run, as tables."""

from collections import deque

from rich.console import Group
from rich.table import Column, Table
from rich.text import Text

from rigflow.runtime.launch.status import RunStatus

_COLOURS = {"failed": "red", "restarting": "red", "held": "yellow", "busy": "green", "running": "green"}


class StatusView:
    """Rates are taken over the last few statuses that it was given."""

    def __init__(self) -> None:
        self._history: deque[RunStatus] = deque(maxlen=8)

    def render(self, status: RunStatus) -> Group:
        self._history.append(status)
        earlier = self._history[0]
        blocks = Table("block", "state", box=None, pad_edge=False, header_style="dim")
        for block in status.blocks:
            state = block.state + (f" (restarts: {block.restarts})" if block.restarts else "")
            blocks.add_row(Text(block.block), Text(state, _COLOURS.get(block.state.split()[0], "")))
        numbers = [Column(name, justify="right") for name in ("received", "per second", "waiting", "dropped")]
        wires = Table("wire", *numbers, box=None, pad_edge=False, header_style="dim")
        elapsed = status.seconds - earlier.seconds
        for wire, before in zip(status.wires, earlier.wires, strict=True):
            rate = f"{(wire.received - before.received) / elapsed:,.0f}" if elapsed else ""
            waiting = wire.sent - wire.received - wire.dropped
            wires.add_row(Text(wire.wire), f"{wire.received:,}", rate, f"{waiting:,}", f"{wire.dropped:,}")
        title = Text(f"{status.graph}: {status.phase}, {status.seconds:.1f} s", "bold")
        return Group(title, blocks, "", wires) if status.wires else Group(title, blocks)
