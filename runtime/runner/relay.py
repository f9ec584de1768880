"""The block that the planner puts between replicas and a stream that cannot be dealt or collected as it is."""

from typing import Any

from rigflow.runtime.blocks import block
from rigflow.runtime.ports import Timed


@block
def relay(value: Timed[Any]) -> Timed[Any]:
    return value
