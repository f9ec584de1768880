"""What a run does for `rigflow status`, `probe`, `set` and `stop`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from rigflow.runtime.graph.document import Node
from rigflow.runtime.graph.loader import Loader
from rigflow.runtime.graph.plan import Plan
from rigflow.runtime.graph.problems import GraphError, Where, suggest
from rigflow.runtime.launch.client import Refused
from rigflow.runtime.launch.status import RunStatus
from rigflow.runtime.launch.supervisor import Supervisor
from rigflow.runtime.wire.sockets import Line


class Steering:
    """The `on_` methods are requests, and what they return is the reply."""

    def __init__(
        self, loader: Loader, supervisor: Supervisor, status: Callable[[], RunStatus], log: Callable[[str], None]
    ) -> None:
        self.changes: list[dict[str, Any]] = []
        self._loader, self._supervisor, self._status, self._log = loader, supervisor, status, log
        self._plan = self._previous = supervisor.plan
        self._asked: dict[str, Line | None] = {}
        self._refusal: str | None = None
        self._samples: dict[str, list[Any]] = {}

    def params_of(self, block: str) -> dict[str, Any]:
        """With the changes made so far. The planner's relays have none."""
        return self._plan.blocks[block].params if block in self._plan.blocks else {}

    def keep_sample(self, name: str, port: str, time: float, text: str) -> None:
        key = f"{self._supervisor.members[name].instance.block.use.name}.{port}"
        self._samples[key] = [self._samples.get(key, [0])[0] + 1, time, text]

    def on_status(self) -> RunStatus:
        return self._status()

    def on_stop(self, abort: bool) -> None:
        self._supervisor.stop("stopped", "stopping, as asked by `rigflow stop`")
        if abort:
            self._supervisor.abort()

    def on_probe(self, port: str) -> list[Any] | None:
        """Ask for the next message on an output, and give the last one seen: its number, time and text."""
        outputs = [f"{name}.{out.name}" for name, one in self._plan.blocks.items() for out in one.description.outputs]
        port = port.partition("->")[0].strip()
        if port not in outputs:
            raise Refused(f"there is no output {port!r}{suggest(port, outputs, 'outputs')}")
        block, _, name = port.rpartition(".")
        for member in self._supervisor.members.values():
            if member.instance.block.use.name == block:
                member.order("probe", port=name)
        return self._samples.get(port)

    def on_set(self, values: dict[str, str | None], folder: str) -> list[str]:
        """Check the graph again with the new values, and apply the difference if all of it is live."""
        if self._supervisor.epoch is None:
            raise Refused("the run is still starting")
        given = {name: Node(text, Where(name, folder=Path(folder))) for name, text in values.items()}
        try:
            plan = self._loader.plan(self._plan.given | given, simulate=self._plan.simulate)
        except GraphError as error:
            raise Refused(str(error)) from None
        if self._unanswered():
            raise Refused(f"{', '.join(self._unanswered())} has yet to take the last change")
        self._previous, self._refusal = self._plan, None
        return self._move_to(plan)

    def on_verdict(self) -> list[str]:
        """The blocks that have yet to take the last change."""
        if self._refusal:
            raise Refused(self._refusal)
        return self._unanswered()

    def keep_verdict(self, name: str, refusal: str | None) -> None:
        """If one block refuses a change, the others undo it."""
        self._asked.pop(name, None)
        if refusal and not self._refusal:
            self._refusal = f"{name} refused the change: {refusal}"
            self._log(self._refusal)
            self._move_to(self._previous)

    def _move_to(self, plan: Plan) -> list[str]:
        changes = _differences(self._plan, plan)
        self._plan = plan
        for name, member in self._supervisor.members.items():
            if changed := changes.get(member.instance.block.use.name):
                member.order("set", values=changed)
                self._asked[name] = member.line
        flat = {f"{block}.{name}": value for block, changed in changes.items() for name, value in changed.items()}
        lines = [f"{name} = {value}" for name, value in flat.items()]
        if flat:
            self.changes.append({"time": round(self._status().seconds, 3), "set": flat})
            self._log(f"set {', '.join(lines)}")
        return lines

    def _unanswered(self) -> list[str]:
        """A block that has ended or restarted since it was asked owes no answer."""
        members = self._supervisor.members
        return [
            name
            for name, line in self._asked.items()
            if line and members[name].line is line and not members[name].closed
        ]


def _differences(old: Plan, new: Plan) -> dict[str, dict[str, Any]]:
    def layout(plan: Plan) -> Any:
        return plan.links, {name: block.use.keys for name, block in plan.blocks.items()}

    if layout(old) != layout(new):
        raise Refused("that would change the graph's blocks or wires, which takes a new run")
    before, after = old.resolved()["blocks"], new.resolved()["blocks"]
    changes: dict[str, dict[str, Any]] = {}
    for name, block in new.blocks.items():
        wired = any(wire.target.block == name for wire in new.graph.wires)
        for param in block.description.params:
            was, value = before[name]["with"][param.name], after[name]["with"][param.name]
            if repr(value) == repr(was):  # NaN equals nothing
                continue
            if not block.description.is_live(param, wired):
                raise Refused(f"{name}.{param.name} is not live, so it cannot change during a run")
            changes.setdefault(name, {})[param.name] = value
    return changes
