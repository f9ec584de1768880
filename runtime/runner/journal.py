"""What lets a block restart: a file, outside its process, that says how far it got.

A stateless block restarts exactly. It acknowledges an input only when the results are safe downstream, so its next
life gets the same inputs again, sends the same results under the same numbers, and the receivers drop what they
already have. Any other block acknowledges as it goes, and its next life starts empty, after a gap.
"""

import struct
import zlib
from collections import deque
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from rigflow.runtime.errors import BlockError
from rigflow.runtime.runner.functions import FunctionDriver
from rigflow.runtime.runner.inlets import Inlet
from rigflow.runtime.wire.calls import pack, unpack
from rigflow.runtime.wire.protocol import GAP, LOST, Sender
from rigflow.runtime.wire.rebuild import rebuild

if TYPE_CHECKING:
    from rigflow.runtime.runner.runner import Runner

ATTEMPTS = 3
"""A message that has killed the block this often is given up."""
GIVE_UPS_IN_A_ROW = 3
"""At this many, the fault is in the block and not in the messages."""

_HEAD = struct.Struct("<II")


class Mark(NamedTuple):
    """How far one link has got."""

    seq: int
    messages: int
    dropped: int


@dataclass
class Checkpoint:
    """The state between two firings."""

    taken: list[Mark]
    sent: list[Mark]
    collecting: list[int]
    dealing: list[int]
    held: list[Any]
    seeded: bool
    give_ups: int


class Journal:
    def __init__(self, runner: "Runner", path: Path, function: FunctionDriver | None) -> None:
        self._runner, self._function = runner, function
        self._receivers = list(runner.wiring.receivers.values())
        self._senders = list(runner.wiring.senders.values())
        self._feeds = [feed for inlet in runner.inlets for feed in inlet.feeds]
        self._dealers = [dealer for outlet in runner.outlets for dealer in outlet.dealers]
        self._exact = bool(self._receivers) and (function is not None or runner.job.replica)
        self.awaited: Sender | None = None
        """The link whose acknowledgement holds up this block's own."""
        self._pending: deque[Checkpoint] = deque()
        self._kills: dict[str, int] = {}
        self._suspect: str | None = None
        self._give_ups = 0
        self._restarted = path.exists()
        if self._restarted:
            self._restore(path.read_bytes())
        self._file = path.open("r+b" if self._restarted else "wb", buffering=0)
        self._committed = self._snapshot()
        self._write()

    def rejoin(self) -> None:
        """Every link is connected again, and the block has started."""
        if not self._restarted:
            return
        with self._runner.wiring.lock:
            for sender in self._senders:
                if sender.link.latest or not self._exact:
                    sender.catch_up()
        if not self._exact:
            self._runner.mark_outputs(GAP, f"{self._runner.job.name} restarted")

    def admit(self, inlet: Inlet) -> bool:
        """Note which message is about to be handled. False if it has been given up instead."""
        self._suspect = f"message {inlet.link.taken} on {inlet.link.link}"
        if self._kills.get(self._suspect, 0) < ATTEMPTS:
            self._write()
            self._give_ups = 0
            return True
        runner, reason = self._runner, f"gave up on {self._suspect}, which killed it {ATTEMPTS} times"
        self._give_ups += 1
        if self._give_ups >= GIVE_UPS_IN_A_ROW:
            runner.restartable = False
            raise BlockError(f"{reason}, as did the {GIVE_UPS_IN_A_ROW - 1} messages before it")
        runner.control.tell("log", text=reason)
        inlet.link.disown()
        with runner.wiring.lock:
            for sender in self._senders:
                sender.catch_up()  # past whatever the message gave before it killed the block
        runner.mark_outputs(LOST if self._exact else GAP, f"{runner.job.name} {reason}")
        return False

    def settle(self) -> None:
        """Between firings: commit, and acknowledge, as far as the results are safe."""
        gave_up = self._suspect is not None and self._give_ups > 0
        survived, self._suspect = self._suspect is not None, None
        newest = self._pending[-1] if self._pending else self._committed
        if any(end.taken > mark.seq for end, mark in zip(self._receivers, newest.taken, strict=True)):
            self._pending.append(self._snapshot())
        while gave_up and any(end.backlog or end.received < end.sent for end in self._senders):
            self._runner.wait_until(self._runner.now() + 0.01)
        before = self._committed
        # Giving up must not be repeated, since it would skip the results of later messages too.
        while self._pending and (gave_up or not self._unsafe(self._pending[0])):
            self._committed = self._pending.popleft()
        self.awaited = self._unsafe(self._pending[0]) if self._pending else None
        if survived or self._committed is not before:
            self._write()
            for end, mark in zip(self._receivers, self._committed.taken, strict=True):
                end.settle(mark.seq)

    def await_safety(self) -> None:
        """The block has ended. It may let go of its inputs only once every result is safe."""
        self.settle()
        while self.awaited:
            self._runner.idle()
            self.settle()

    def close(self) -> None:
        self._file.close()

    def _unsafe(self, checkpoint: Checkpoint) -> Sender | None:
        """A link on which a result from before `checkpoint` could still be lost."""
        for end, mark in zip(self._senders, checkpoint.sent, strict=True):
            if self._exact and not end.link.latest and (end.done if end.link.restartable else end.received) < mark.seq:
                return end
        return None

    def _snapshot(self) -> Checkpoint:
        held = [holder.message for holder in self._function.holders] if self._function else []
        return Checkpoint(
            taken=[Mark(end.taken, end.count, end.dropped) for end in self._receivers],
            sent=[Mark(end.sent + len(end.backlog), end.count, end.dropped) for end in self._senders],
            collecting=[feed.lanes.index(feed.lane) for feed in self._feeds],
            dealing=[dealer.turn for dealer in self._dealers],
            held=[message and [message.time, message.body, list(map(bytes, message.attached))] for message in held],
            seeded=bool(self._function and self._function.seeded),
            give_ups=self._give_ups,
        )

    def _write(self) -> None:
        record = pack([self._committed, self._suspect, self._kills])
        self._file.seek(0)
        self._file.write(_HEAD.pack(len(record), zlib.crc32(record)) + record)

    def _restore(self, data: bytes) -> None:
        if not data:
            return
        length, checksum = _HEAD.unpack_from(data)
        record = data[_HEAD.size : _HEAD.size + length]
        if zlib.crc32(record) != checksum:
            self._runner.restartable = False
            raise BlockError("it died while writing its journal, so it cannot restart without loss")
        saved, suspect, self._kills = unpack(record)
        if suspect:
            self._kills[suspect] = self._kills.get(suspect, 0) + 1
        checkpoint = rebuild(Checkpoint, saved)
        self._give_ups = checkpoint.give_ups
        for receiver, (taken, count, dropped) in zip(self._receivers, checkpoint.taken, strict=True):
            receiver.resume(taken)
            receiver.count, receiver.dropped = count, dropped
        for sender, (sent, count, dropped) in zip(self._senders, checkpoint.sent, strict=True):
            sender.sent = sent if self._exact and not sender.link.latest else 0
            sender.count, sender.dropped = count, dropped
        for feed, turn in zip(self._feeds, checkpoint.collecting, strict=True):
            feed.lane = feed.lanes[turn]
        for dealer, turn in zip(self._dealers, checkpoint.dealing, strict=True):
            dealer.turn = turn
        if self._function:
            for holder, held in zip(self._function.holders, checkpoint.held, strict=True):
                if held:
                    holder.restore(*held)
            if not checkpoint.seeded:
                self._function.seeded.clear()
