"""`rigflow schema`: a JSON Schema of graph files, with the installed blocks and their parameters."""

import json
from typing import Any

from rigflow.runtime.graph.catalog import EVERYTHING, look_up
from rigflow.runtime.graph.language import WHEN, WITH, BlockKeys, GraphKeys, ParamKeys, WireKeys
from rigflow.runtime.shapes import Field, Shape, shape_of

Schema = dict[str, Any]

_TYPES = {"none": "null", "bool": "boolean", "int": "integer", "float": "number", "str": "string", "path": "string"}
_REFERENCE: Schema = {"type": "string", "pattern": r"\$\{"}
_END = r"\s*[\w-]+\.[\w-]+\s*"


def schema_command() -> None:
    print(json.dumps(graph_schema(), indent=1))


def graph_schema() -> Schema:
    library = {entry.use: entry.description for entry in look_up([EVERYTHING]) if entry.description}
    names = [{"const": name, "description": description.doc} for name, description in library.items()]
    use = {"anyOf": [*names, {"type": "string", "pattern": r":|\.ya?ml$|\$\{"}]}
    block = _keys(BlockKeys, use=use)
    block["properties"][WITH[0]] = {"description": WITH[1], "type": ["object", "string", "null"]}
    block["properties"][WHEN[0]] = {"description": WHEN[1], "type": ["string", "boolean"]}
    block["allOf"] = [
        {
            "if": {"properties": {"use": {"const": name}}, "required": ["use"]},
            "then": {"properties": {WITH[0]: {"anyOf": [_table(description.params), _REFERENCE]}}},
        }
        for name, description in library.items()
    ]
    wire = {"type": "string", "pattern": rf"^{_END}->{_END}$|\$\{{"}
    end = {"type": "string", "pattern": f"^{_END}$"}
    ports = _named({"anyOf": [end, {"type": "array", "items": end}]})
    graph = _keys(
        GraphKeys,
        params=_named({"anyOf": [_keys(ParamKeys), {"not": {"type": "object"}}]}),
        hosts=_named({"type": "string"}),
        blocks=_named({"anyOf": [block, use]}),
        wires={"type": ["array", "null"], "items": {"anyOf": [wire, _keys(WireKeys, wire=wire)]}},
        inputs=ports,
        outputs=ports,
    )
    return {"$schema": "http://json-schema.org/draft-07/schema#", "title": "rigflow graph"} | graph


def _named(value: Schema) -> Schema:
    return {"type": ["object", "null"], "additionalProperties": value}


def _keys(cls: type, **special: Schema) -> Schema:
    schema = _table(shape_of(cls).fields)
    for name, part in special.items():
        schema["properties"][name] = {"description": schema["properties"][name]["description"]} | part
    return schema


def _table(fields: list[Field]) -> Schema:
    return {
        "type": "object",
        "properties": {field.name: _field(field) for field in fields},
        "required": [field.name for field in fields if field.required],
        "additionalProperties": False,
    }


def _field(field: Field) -> Schema:
    param = field.param
    limits = {"minimum": param.min, "exclusiveMinimum": param.above, "maximum": param.max}
    schema = {"description": param.help, "anyOf": [_shape(field.shape), _REFERENCE]}
    return schema | {word: limit for word, limit in limits.items() if limit is not None}


def _shape(shape: Shape) -> Schema:
    items = [{"anyOf": [_shape(item), _REFERENCE]} for item in shape.items]
    match shape.kind:
        case "choice":
            return {"enum": shape.choices}
        case "union":
            return {"anyOf": items}
        case "list":
            return {"anyOf": [{"type": "array", "items": items[0]}, items[0]]}
        case "tuple":
            return {"type": "array", "items": items, "minItems": len(items), "maxItems": len(items)}
        case "dict":
            return _named(items[1])
        case "record":
            return _table(shape.fields)
    return {"type": _TYPES[shape.kind]} if shape.kind in _TYPES else {}
