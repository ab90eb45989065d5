"""What a task is worth, and when an answer is right."""

from __future__ import annotations

import json
import math
import operator
from collections.abc import Iterable
from functools import reduce
from typing import Any


def added(values: Iterable[float]) -> float:
    """The sum from left to right. `sum` rounds otherwise from Python 3.12 on, and a log must replay exactly on any.

    >>> added([0.1] * 10)
    0.9999999999999999
    """
    return reduce(operator.add, values, 0)


def task_score(completed: int | None, arrival: int, deadline: int) -> float:
    """From a half to one for a task solved by its deadline, otherwise nothing.

    >>> task_score(5, 0, 10), task_score(10, 0, 10), task_score(11, 0, 10), task_score(None, 0, 10)
    (0.75, 0.5, 0.0, 0.0)
    """
    if completed is None or completed > deadline:
        return 0.0
    return 1 - 0.5 * (completed - arrival) / (deadline - arrival)


def task_cost(completed: int | None, arrival: int, deadline: int, time: int) -> float:
    """The part of its share that a task has lost by `time`, in an episode that goes on."""
    if completed is not None or time >= deadline:
        return 1 - task_score(completed, arrival, deadline)
    return 0.5 * (time - arrival) / (deadline - arrival) if time > arrival else 0.0


def same_answer(given: Any, expected: Any, tolerance: float = 0.0) -> bool:
    """Whether `given` is the expected answer, as that value or as its text. Only outer white space is forgiven.

    >>> same_answer(" 42 ", 42), same_answer("$42", 42), same_answer(42.1, "42.10"), same_answer("[1, 2]", [1, 2])
    (True, False, False, True)
    """
    if isinstance(expected, str):
        return type(given) in (str, int, float) and str(given).strip() == expected.strip()
    if isinstance(given, str):
        if type(expected) is int and not tolerance:
            return given.strip() == str(expected)
        try:
            given = json.loads(given)
        except (ValueError, RecursionError):
            return False
    return _same_data(given, expected, tolerance)


def _same_data(given: Any, expected: Any, tolerance: float) -> bool:
    if isinstance(expected, list):
        return (
            isinstance(given, list)
            and len(given) == len(expected)
            and all(_same_data(a, b, tolerance) for a, b in zip(given, expected, strict=True))
        )
    if isinstance(expected, dict):
        return (
            isinstance(given, dict)
            and given.keys() == expected.keys()
            and all(_same_data(given[key], item, tolerance) for key, item in expected.items())
        )
    if type(expected) in (int, float) and type(given) in (int, float):
        try:
            return given == expected or (tolerance > 0 and math.isclose(given, expected, rel_tol=tolerance))
        except OverflowError:
            return False
    return type(given) is type(expected) and given == expected
