"""The engine's record of one call."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from asynctool_env.core.hazards import Hazard

# How a call stands or ended.
PENDING = "pending"
OK = "ok"
ERROR = "error"  # the tool ran and refused
FAULT = "fault"  # a hazard kept it from running
REFUSED = "refused"  # the action could not be carried out, so it never started
CANCELLED = "cancelled"
LOST = "lost"  # due after the time limit


@dataclass(slots=True, eq=False)
class CallRecord:
    id: str
    task: str | None  # None only in a refused action
    tool: str | None
    arguments: Any  # validated; as given, if refused
    start: int  # the tick at which the agent acted
    end: int  # when it is due, or was cancelled or lost
    status: str = PENDING
    value: Any = None  # what the agent got back
    service: str | None = None
    expected: float = 0
    key: int = 0  # of its random draws; 0 where nothing is random
    hazard: Hazard | None = None

    def copy(self) -> CallRecord:
        return CallRecord(*[getattr(self, name) for name in self.__slots__])
