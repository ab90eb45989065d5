"""The kitchen's policy view: the shapes of its arrays and the meaning of its actions.

| Key | Type and shape | Holds |
|---|---|---|
| `places` | int8 (max_stations + max_players, 56) | a row for each station, then for each player's hands |
| `goal` | int8 (max_parts, 22) | a row for each item, container and water that the goal names |
| `clock` | float32 (1,) | the share of the step limit that is left |
| `action_mask` | int8 (actions,) | 1 for the legal actions |

Unused rows are zero. `kitchen_features.PLACE_COLUMNS` and `GOAL_COLUMNS` name the columns. Each player has a block of
`4 + max_stations` actions: wait, take, put, use, and then a walk to each station.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from gymnasium import spaces

from asynctool_env.core.compiled import jit, subroutine
from asynctool_env.core.errors import InputError
from asynctool_env.kitchen.game import Kitchen
from asynctool_env.kitchen.generator import USUAL_STATIONS
from asynctool_env.kitchen.layout import A_THING, A_WATER, GO, MAX_PLAYERS, MAX_STATIONS, MAX_VARIABLES
from asynctool_env.kitchen.level import MAX_TIME, Level
from asynctool_env.views.kitchen_features import GOAL_COLUMNS, PLACE_COLUMNS, write_arrays

Arrays = dict[str, np.ndarray]


@subroutine
def _erase(array: np.ndarray) -> None:
    for index in range(array.size):
        array.flat[index] = 0


@jit
def write_batch(
    levels: np.ndarray,
    level_of: np.ndarray,
    states: np.ndarray,
    places: np.ndarray,
    goal: np.ndarray,
    mask: np.ndarray,
    max_stations: int,
    viewer: int,
) -> None:
    """Overwrite the arrays of many games. Game i has `states[i]` and `levels[level_of[i]]`."""
    for game in range(len(states)):
        _erase(places[game])
        _erase(goal[game])
        _erase(mask[game])
        write_arrays(levels[level_of[game]], states[game], places[game], goal[game], mask[game], max_stations, viewer)


_FIRST_LEVEL = np.zeros(1, np.int64)


def _sizes(level: Level) -> dict[str, int]:
    record = level.record[0]
    sorts = record["sort"][: record["variables"]].tolist()
    parts = sorts.count(A_THING) + sorts.count(A_WATER)
    return {"max_stations": len(level.stations), "max_players": len(level.players), "max_parts": parts}


@dataclass(frozen=True, slots=True)
class KitchenArrays:
    """The sizes of the view. The defaults hold every built-in level for one player."""

    max_stations: int = USUAL_STATIONS
    max_players: int = 1
    max_parts: int = 12

    def __post_init__(self) -> None:
        for name, most in (("max_stations", MAX_STATIONS), ("max_players", MAX_PLAYERS), ("max_parts", MAX_VARIABLES)):
            if type(getattr(self, name)) is not int or not 1 <= getattr(self, name) <= most:
                raise InputError(f"{name} must be a whole number from 1 to {most}")

    @classmethod
    def fitting(cls, levels: Iterable[Level]) -> KitchenArrays:
        """The default sizes, raised as far as these levels need."""
        sizes = {name: getattr(cls(), name) for name in cls.__slots__}
        for level in levels:
            sizes = {name: max(size, sizes[name]) for name, size in _sizes(level).items()}
        return cls(**sizes)

    def check(self, level: Level) -> None:
        """Refuse a level that is too large. Call it before `write_batch`, which does not check."""
        for name, size in _sizes(level).items():
            if size > getattr(self, name):
                raise InputError(
                    f"this level has {size} {name[4:]} and the policy view has room for {getattr(self, name)}: "
                    f"raise {name}= to {size} or more"
                )

    @property
    def actions(self) -> int:
        return self.max_players * (GO + self.max_stations)

    def action_space(self) -> spaces.Discrete:
        return spaces.Discrete(self.actions)

    def observation_space(self) -> spaces.Dict:
        shapes = {key: array.shape[1:] for key, array in self.allocate(0).items()}
        return spaces.Dict(
            places=spaces.Box(0, MAX_TIME, shapes["places"], np.int8),
            goal=spaces.Box(0, MAX_VARIABLES, shapes["goal"], np.int8),
            clock=spaces.Box(0, 1, shapes["clock"], np.float32),
            action_mask=spaces.Box(0, 1, shapes["action_mask"], np.int8),
        )

    def decode(self, action: int) -> tuple[int, int]:
        """The player and the slot of an action."""
        return divmod(int(action), GO + self.max_stations)

    def encode(self, player: int, slot: int) -> int:
        return player * (GO + self.max_stations) + slot

    def allocate(self, games: int) -> Arrays:
        """Arrays for `write_batch`, with a first axis of length `games`."""
        return {
            "places": np.zeros((games, self.max_stations + self.max_players, len(PLACE_COLUMNS)), np.int8),
            "goal": np.zeros((games, self.max_parts, len(GOAL_COLUMNS)), np.int8),
            "clock": np.zeros((games, 1), np.float32),
            "action_mask": np.zeros((games, self.actions), np.int8),
        }

    def observe(self, kitchen: Kitchen, limit: int, viewer: int = 0) -> Arrays:
        """Fresh arrays for one game. Players are numbered from `viewer` on, in the arrays and in the mask."""
        self.check(kitchen.level)
        if not 0 <= viewer < len(kitchen.level.players):
            raise InputError(f"this level has no player {viewer}")
        arrays = self.allocate(1)
        outputs = arrays["places"], arrays["goal"], arrays["action_mask"]
        write_batch(kitchen.level.record, _FIRST_LEVEL, kitchen.state, *outputs, self.max_stations, viewer)
        arrays["clock"][0, 0] = max(0, limit - kitchen.time) / limit
        return {key: array[0] for key, array in arrays.items()}
