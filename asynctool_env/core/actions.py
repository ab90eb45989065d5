"""The five actions through which every kind of agent reaches an environment."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, slots=True)
class Call:
    """Start a tool call. It takes a tick; the result comes after the tool's latency.

    `task` may be left out when only one task offers the tool.
    """

    tool: str
    arguments: Mapping[str, Any] = field(default_factory=dict)
    task: str | None = None


@dataclass(frozen=True, slots=True)
class Wait:
    """Let `ticks` pass, or by default jump to the next result or arrival."""

    ticks: int | None = None


@dataclass(frozen=True, slots=True)
class Cancel:
    """Stop a pending call. It takes a tick, frees the slot, and the call never takes effect."""

    call_id: str


@dataclass(frozen=True, slots=True)
class Answer:
    """Give a task its one answer. It takes a tick, and nothing tells whether the answer was right."""

    task: str
    value: Any


@dataclass(frozen=True, slots=True)
class Finish:
    """End the episode. Pending calls run out; tasks that have not arrived are lost."""


@dataclass(frozen=True, slots=True)
class Unreadable:
    """What a view plays when it cannot turn an agent's output into an action: a tick passes, with this error."""

    reason: str


Action = Call | Wait | Cancel | Answer | Finish | Unreadable

_KINDS: dict[str, type[Action]] = {
    kind.__name__.lower(): kind for kind in (Call, Wait, Cancel, Answer, Finish, Unreadable)
}


def action_to_json(action: Action) -> dict[str, Any]:
    """The form in which logs store an action.

    >>> action_to_json(Wait(3))
    {'do': 'wait', 'ticks': 3}
    """
    fields = {name: getattr(action, name) for name in action.__slots__}
    return {"do": type(action).__name__.lower(), **fields}


def action_from_json(data: Mapping[str, Any]) -> Action:
    """The inverse of `action_to_json`."""
    fields = dict(data)
    return _KINDS[fields.pop("do")](**fields)
