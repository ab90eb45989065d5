"""One split of one suite, with the user's overrides: what an environment, a pool or a run draws from."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

from asynctool_env.core.draws import MASK, mix
from asynctool_env.core.errors import InputError, unknown
from asynctool_env.suites.catalogue import find_suite
from asynctool_env.suites.overrides import Overrides
from asynctool_env.suites.suite import FixedSuite, Optimum, Suite
from asynctool_env.toolkits.catalogue import NAMES, book

SPLITS = ("train", "test")
#: Episodes of an endless split are drawn from below this number. Those from it upwards are free for validation.
TRAIN_RANGE = 2**48


class Episodes:
    """Numbered scenarios. `overrides` are `latency`, `time_limit`, `hazards` and `hints`."""

    def __init__(self, suite: Any, split: str = "train", toolkits: Sequence[Any] = (), **overrides: Any) -> None:
        if split not in SPLITS:
            raise InputError(unknown("split", split, SPLITS))
        for name in overrides.keys() - Overrides.__dataclass_fields__:
            raise InputError(unknown("setting", name, ["suite", "split", *Overrides.__dataclass_fields__]))
        self.suite, self.split = find_suite(suite, toolkits), split
        self.overrides = Overrides(**overrides)
        self.size = self.suite.size(split)  # None if endless
        if isinstance(self.overrides.latency, dict) and self.suite.world == "tools":
            known = _tool_names(self.suite)
            for name in sorted(self.overrides.latency.keys() - known):
                raise InputError(f"latency: {unknown('tool', name, sorted(known)).rpartition(';')[0]}")

    def __deepcopy__(self, memo: Any) -> Episodes:
        return self

    def __getitem__(self, index: int) -> Any:
        try:
            index = operator.index(index)
        except TypeError:
            raise InputError(f"an episode is picked by a whole number, not by {index!r}") from None
        if index < 0 or (self.size is not None and index >= self.size):
            numbers = "0 upwards" if self.size is None else f"0 to {self.size - 1}"
            raise InputError(f"there is no episode {index}: those of {self.suite.name} {self.split} run from {numbers}")
        return self.overrides.apply(self.suite.episode(self.split, index))

    def draw(self, seed: int, count: int = 0) -> int:
        """The number of the episode that follows `count` others after `reset(seed=seed)`."""
        return mix(mix(0, seed & MASK), count) % (self.size or TRAIN_RANGE)

    def optimum(self, index: int) -> Optimum | None:
        """The stored optimum of an episode, if there is one that still holds."""
        return self.suite.optimum(index) if self.split == "test" and self.overrides.keeps_optima else None

    def describe(self) -> dict[str, Any]:
        """What a log says about the episodes. Two runs played the same ones if these are equal."""
        suite = self.suite
        return {
            "suite": suite.name,
            "world": suite.world,
            "version": suite.version,
            "split": self.split,
            "digest": suite.digest,
            "overrides": self.overrides.to_dict(),
        }


def _tool_names(suite: Suite) -> set[str]:
    """The tools that a suite can offer, without their spares."""
    if not isinstance(suite, FixedSuite):
        return {tool for name in NAMES for tool in book(name).toolkit.specs({})}
    return {tool for scenario in suite.scenarios for task in scenario.tasks for tool in task.tools.keys() - task.spares}
