"""The keys of a graph file. The checker and the JSON Schema both come from these classes."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from rigflow.runtime.blocks import Param

MAX_PROCESSES = 500


@dataclass
class GraphKeys:
    blocks: Annotated[Any, "The blocks, by name"]
    about: Annotated[str, "What the graph is for"] = ""
    params: Annotated[Any, "The graph's parameters, used as ${name} and given with --set"] = None
    hosts: Annotated[Any, "Names for the machines that blocks run on"] = None
    wires: Annotated[Any, "The wires, each as `block.output -> block.input`"] = None
    inputs: Annotated[Any, "As a subgraph: each input port, and the block.input or list of them that it feeds"] = None
    outputs: Annotated[Any, "As a subgraph: each output port, and the block.output that feeds it"] = None


@dataclass
class ParamKeys:
    default: Annotated[Any, "The value when none is given. Without one the parameter is required"] = None
    help: Annotated[str, "What it means"] = ""
    choices: Annotated[list[str] | None, "The only values allowed"] = None


@dataclass
class BlockKeys:
    use: Annotated[str, "A library block (field.Name), your own (file.py:name) or a subgraph (file.yaml)"]
    host: Annotated[str | None, "One of the graph's hosts"] = None
    replicas: Annotated[int, Param("Processes that share the messages; results keep their order", min=1, max=64)] = 1
    restart: Annotated[Literal["never", "on-failure"], "Whether a block that fails is started again"] = "never"
    timeout: Annotated[float | None, Param("Seconds without progress after which the block fails", above=0)] = None
    threads: Annotated[int | None, Param("Threads for BLAS, OpenCV and torch", min=1)] = None


# Two more keys of a block, which are read apart: `with` is a Python keyword, and `when` decides whether to read on.
WITH = "with", "The block's parameters"
WHEN = "when", "Leave the block and its wires out unless this holds, such as `source and not answers`"


@dataclass
class WireKeys:
    wire: Annotated[str, "block.output -> block.input"]
    keep: Annotated[Literal["all", "latest"], "Whether a slow receiver gets every message or the newest"] = "all"
    feedback: Annotated[bool, "This wire closes a loop"] = False
    buffer: Annotated[float, Param("The most that the wire may hold, in MB", min=0.001, max=65536)] = 64
