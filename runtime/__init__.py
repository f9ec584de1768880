"""Everything that a block's author needs."""

from rigflow.runtime import context
from rigflow.runtime.blocks import Block, Device, Param, block
from rigflow.runtime.errors import BlockError, CommandFailed, Ended, ParameterError, Stopped
from rigflow.runtime.ports import Commander, Commands, Held, Input, Output, Timed, optional

__all__ = [
    "Block",
    "BlockError",
    "CommandFailed",
    "Commander",
    "Commands",
    "Device",
    "Ended",
    "Held",
    "Input",
    "Output",
    "Param",
    "ParameterError",
    "Stopped",
    "Timed",
    "block",
    "context",
    "optional",
]
