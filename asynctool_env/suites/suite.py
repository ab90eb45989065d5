"""What every suite offers: numbered episodes in a train and a test split."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple

from asynctool_env.core.data import canonical
from asynctool_env.core.draws import Dice

FROZEN = Path(__file__).with_name("frozen")


class Optimum(NamedTuple):
    """The oracle's result on one episode."""

    label: str  # "proven", "best known", "hindsight" or "plan-following"
    score: float
    weighted_time: float  # the weighted sum of completion minus arrival, over the tasks it solves
    moves: list[Any]  # from which the world's oracle plays it again, without a solver


def digest_of(scenarios: Iterable[Any]) -> str:
    digest = hashlib.sha256()
    for scenario in scenarios:
        digest.update(canonical(scenario.to_dict()).encode() + b"\n")
    return digest.hexdigest()


@dataclass(frozen=True, eq=False)
class FixedSuite:
    """Episodes from a file or another project's data. There is nothing to hold out, so both splits are all of them."""

    name: str
    scenarios: Sequence[Any]
    world: str = "tools"
    version: int = 1

    def __deepcopy__(self, memo: Any) -> FixedSuite:
        return self

    @cached_property
    def digest(self) -> str:
        return digest_of(self.scenarios)

    def size(self, split: str) -> int | None:
        return len(self.scenarios)

    def episode(self, split: str, index: int) -> Any:
        return self.scenarios[index]

    def optimum(self, index: int) -> Optimum | None:
        return None


@dataclass(frozen=True)
class GeneratedSuite:
    """An endless train split and a frozen test split, which is generated again and checked against its digest.

    `compose(dice, index)` makes an episode. The index lets it balance the test split; all else comes from the dice.
    """

    name: str
    compose: Callable[[Dice, int], Any]
    test_size: int
    world: str = "tools"
    version: int = 1

    @property
    def store(self) -> Path:
        """The file with the test split's digest and optima."""
        return FROZEN / f"{self.name}-v{self.version}.json"

    @property
    def digest(self) -> str:
        return str(_stored(self)["digest"])

    def size(self, split: str) -> int | None:
        return self.test_size if split == "test" else None

    def generate(self, split: str, index: int) -> Any:
        return self.compose(Dice(f"{self.name} v{self.version} {split} {index}"), index)

    def episode(self, split: str, index: int) -> Any:
        return _test_split(self)[index] if split == "test" else self.generate(split, index)

    def optimum(self, index: int) -> Optimum | None:
        """The stored optimum of a test episode, if the suite has them."""
        optima = _stored(self).get("optima")
        return Optimum(*optima[index]) if optima else None

    def freeze(self, optima: Sequence[Optimum] = ()) -> None:
        """Store the test split's digest, and its optima if given. A released version is never frozen again."""
        digest = digest_of(self.generate("test", index) for index in range(self.test_size))
        rows = ",\n".join(canonical(list(optimum)) for optimum in optima)
        self.store.write_text(f'{{"digest": "{digest}", "optima": [\n{rows}\n]}}\n', encoding="utf-8")
        _stored.cache_clear()


Suite = FixedSuite | GeneratedSuite


@cache
def _stored(suite: GeneratedSuite) -> dict[str, Any]:
    return json.loads(suite.store.read_text(encoding="utf-8"))


@cache
def _test_split(suite: GeneratedSuite) -> list[Any]:
    scenarios = [suite.generate("test", index) for index in range(suite.test_size)]
    if digest_of(scenarios) != suite.digest:
        raise RuntimeError(
            f"the test split of {suite.name!r} differs from its stored digest, so its scores would not be comparable: "
            "undo any change to the built-in toolkits or generators, or install the package again"
        )
    return scenarios
