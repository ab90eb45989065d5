"""JSON Schemas that confine a reply. Each has an object at its root, as some servers insist."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from asynctool_env.baselines.models.protocol import Tools


def exact_object(properties: Mapping[str, Any]) -> dict[str, Any]:
    required = list(properties)
    return {"type": "object", "properties": dict(properties), "required": required, "additionalProperties": False}


def reply_schema(key: str, schema: Mapping[str, Any], reasons: bool) -> dict[str, Any]:
    """An object that holds `schema` under `key`, after a thought if the model `reasons`."""
    definitions: dict[str, Any] = {}
    reply = exact_object({**({"thought": {"type": "string"}} if reasons else {}), key: _hoist(schema, definitions)})
    return reply | ({"$defs": definitions} if definitions else {})


def call_schema(tools: Tools, **leading: Any) -> dict[str, Any]:
    """A call of any one of `tools`, after the `leading` properties."""
    choices = []
    for tool in tools:
        name, parameters = tool["function"]["name"], tool["function"]["parameters"]
        arguments = {**parameters, "additionalProperties": False}
        choices.append(exact_object({**leading, "name": {"const": name}, "arguments": arguments}))
    return {"anyOf": choices}


def _hoist(schema: Any, definitions: dict[str, Any], scope: str = "") -> Any:
    """Move each tool's `$defs` to the root, where references look for them, under names that cannot collide."""
    if isinstance(schema, list | tuple):
        return [_hoist(item, definitions, scope) for item in schema]
    if not isinstance(schema, Mapping):
        return schema
    if "$defs" in schema:
        scope = f"d{len(definitions)}_"
        for name, definition in schema["$defs"].items():
            definitions[scope + name] = _hoist(definition, definitions, scope)
    moved = {key: _hoist(value, definitions, scope) for key, value in schema.items() if key != "$defs"}
    if isinstance(reference := moved.get("$ref"), str):
        moved["$ref"] = reference.replace("#/$defs/", f"#/$defs/{scope}")
    return moved
