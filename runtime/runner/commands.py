"""Commands: carried out at most once, never after their deadline, and always answered for.

A command travels as [deadline, body]. Its id is its sequence number, and the reply comes back as [outcome, result].
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from rigflow.runtime.description import Port
from rigflow.runtime.errors import BlockError, CommandFailed, Stopped
from rigflow.runtime.ports import Commander
from rigflow.runtime.runner.inlets import Inlet
from rigflow.runtime.runner.outlets import Outlet
from rigflow.runtime.wire.codec import Decoder, Encoder
from rigflow.runtime.wire.protocol import Message, Sender
from rigflow.runtime.wire.rebuild import WrongType, builder

if TYPE_CHECKING:
    from rigflow.runtime.runner.runner import Runner

REPLY_GRACE = 0.1
"""Seconds that a reply may take after the deadline, so that "expired" is not mistaken for "unknown"."""


class CommandOutlet(Outlet, Commander[Any, Any]):
    def __init__(self, runner: "Runner", port: Port, senders: list[Sender]) -> None:
        super().__init__(runner, port, senders, own_time=False)
        assert port.reply
        self._build = builder(port.reply)

    def call(self, command: Any, *, timeout: float) -> Any:
        runner, (sender,) = self._runner, self.senders
        if not runner.on_main_thread():
            raise BlockError("commands are sent from `run`, `tick` or a handler, not from another thread")
        if runner.stopping:
            raise Stopped
        if sender.backlog:
            raise CommandFailed(f"{sender.link}: earlier commands have not been taken", "expired")
        deadline = runner.now() + timeout
        number = sender.sent + 1
        self.post([deadline, command])
        while number not in sender.replies and runner.now() < deadline + REPLY_GRACE:
            if runner.stopping:
                raise Stopped
            runner.wait_until(deadline + REPLY_GRACE)
        runner.wiring.drain()
        if number not in sender.replies:
            raise CommandFailed(f"{sender.link}: no reply within {timeout} s, so the outcome is unknown", "unknown")
        outcome, result = Decoder().decode(*sender.replies.pop(number))
        if outcome != "done":
            raise Stopped if runner.stopping or result is None else CommandFailed(f"{sender.link}: {result}", outcome)
        try:
            return self._build(result)
        except WrongType as error:
            raise BlockError(f"in the reply on {sender.link}: {error}") from None


def carry_out(runner: "Runner", inlet: Inlet, message: Message, handler: Callable[[Any], Any]) -> None:
    link = inlet.link
    deadline, body = inlet.decode(message)
    command = inlet.build(body, message.time)
    reply: list[Any]
    if runner.safety.latched:
        reply = ["expired", None]
    elif (late := runner.now() - deadline) > 0:
        reply = ["expired", f"the command was not carried out, as its turn came {late:.3f} s after its deadline"]
    else:
        try:
            reply = ["done", handler(command)]
        except CommandFailed as failure:
            reply = [failure.outcome, str(failure)]
        runner.safety.reaffirm()
    link.reply(message.seq, Encoder().encode(reply))
