"""Reaching a run from another terminal."""

import contextlib
import os
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import zmq

from rigflow.runtime import system
from rigflow.runtime.wire.calls import call, pack, unpack
from rigflow.runtime.wire.rebuild import rebuild
from rigflow.runtime.wire.sockets import Access, Network

_CARD = "card"


@dataclass
class Card:
    """How to reach a run. It lies in the run's private folder, and goes with it."""

    graph: str
    out: str
    access: Access
    address: str

    def publish(self) -> None:
        draft = Path(self.access.folder, f"{_CARD}.part")
        draft.write_bytes(pack(self))
        os.replace(draft, draft.with_name(_CARD))


class Refused(Exception):
    """The run cannot do what was asked."""


class Gone(Exception):
    """The run has ended."""


def running() -> list[Card]:
    """This user's runs on this machine. The folder of one whose every process was killed at once is cleared away."""
    cards = []
    for path in sorted(Path(tempfile.gettempdir()).glob(f"{system.FOLDER_PREFIX}*/{_CARD}")):
        with contextlib.suppress(OSError):
            if system.is_mine(path.parent):
                cards.append(rebuild(Card, unpack(path.read_bytes())))
    alive = list(filter(_is_alive, cards)) if len(cards) > 1 else cards
    for card in cards:
        if card not in alive:
            shutil.rmtree(card.access.folder, ignore_errors=True)
    return alive


def _is_alive(card: Card) -> bool:
    with contextlib.closing(Network(card.access)) as network:
        _line, monitor = network.watched_line(card.address)
        return not monitor.poll(100)


class Client:
    def __init__(self, card: Card) -> None:
        self.card = card
        self._network = Network(card.access)
        try:
            self._inbox = self._network.inbox()
        except zmq.ZMQError:
            self._network.close()
            raise Gone from None
        self._line, self._monitor = self._network.watched_line(card.address)

    def ask(self, request: str, **arguments: Any) -> Any:
        self._line.send(call("request", reply_to=self._inbox.address, request=call(request, **arguments)))
        while (frame := self._inbox.receive(0.05)) is None:
            if self._monitor.poll(0):
                raise Gone
        refusal, result = unpack(frame)
        if refusal:
            raise Refused(refusal)
        return result

    def wait_until_gone(self) -> None:
        self._monitor.poll()

    def close(self) -> None:
        self._network.close()
