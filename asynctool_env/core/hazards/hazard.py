"""A hazard as data."""

from __future__ import annotations

import math
from dataclasses import dataclass, fields
from typing import Any

ANY_TOOL = "*"


@dataclass(frozen=True, slots=True)
class Hazard:
    """One way in which a task's tool misbehaves.

    Each call to `tool` is struck with `probability`, until `first_n` struck calls have returned; a `persistent`
    hazard never wears out.
    """

    type: str
    form: str
    tool: str = ANY_TOOL
    field: str | None = None
    probability: float = 1.0
    first_n: int = 1
    persistent: bool = False

    @property
    def changes_content(self) -> bool:
        """Whether a call can come back with something other than its true result or a failure."""
        return self.type != "execution"

    @property
    def threshold(self) -> int:
        """A call is struck when the upper 32 bits of its draw are below this."""
        return round(self.probability * 2**32)

    def to_dict(self) -> dict[str, Any]:
        return {f.name: value for f in fields(self) if (value := getattr(self, f.name)) != f.default}


def timeout_ticks(expected: float) -> int:
    """How long a call hangs before it times out, whatever latency it drew."""
    return 3 * math.ceil(expected) + 5
