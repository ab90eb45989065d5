"""The kitchen's policy view for many episodes at once, stepped by the compiled rules."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from asynctool_env.core.compiled import jit
from asynctool_env.envs.batch import BatchEnv
from asynctool_env.envs.kitchen import chosen_suite
from asynctool_env.kitchen.files import Source
from asynctool_env.kitchen.layout import GO, IDLE, LEVEL, NONE, STATE
from asynctool_env.kitchen.matching import goal_met
from asynctool_env.kitchen.rules import act, tick
from asynctool_env.suites.kitchen_scenario import KitchenScenario
from asynctool_env.views.arrays import Arrays
from asynctool_env.views.kitchen_calls import MAX_STRIKES, MISTAKES_PER_STRIKE
from asynctool_env.views.kitchen_features import write_arrays
from asynctool_env.views.kitchen_policy import Sizes, sizes_for

#: What `KitchenEngine` keeps beside the state.
PROGRESS = np.dtype(
    [(name, np.int32) for name in ("time", "limit", "solved", "calls", "refused", "idle", "mistakes", "strikes")]
)


@jit
def _advance(
    levels: np.ndarray,
    states: np.ndarray,
    progresses: np.ndarray,
    envs: np.ndarray,
    actions: np.ndarray,
    slots_per_player: int,
    rewards: np.ndarray,
    ended: np.ndarray,
) -> None:
    for row, env in enumerate(envs):
        level, state, progress = levels[env], states[env], progresses[env]
        paid = 0.5 * progress.time / progress.limit
        player, slot = (0, actions[row]) if actions[row] < slots_per_player else divmod(actions[row], slots_per_player)
        verb = act(level, state, player, slot) if slot >= 0 and player < level.players else NONE
        progress.refused += verb == NONE
        progress.idle += verb == IDLE
        progress.calls += verb != NONE and verb != IDLE
        if verb == NONE and level.original:
            progress.mistakes = (progress.mistakes + 1) % MISTAKES_PER_STRIKE
            progress.strikes += progress.mistakes == 0
        else:
            tick(level, state)
            progress.time, progress.mistakes, progress.solved = progress.time + 1, 0, goal_met(level, state)
        ended[row] = progress.solved or progress.time == progress.limit or progress.strikes == MAX_STRIKES
        cost = 0.5 * progress.time / progress.limit
        if ended[row]:
            cost = 1 - (1 - cost) * progress.solved
        rewards[row] = paid - cost


@jit
def _observe(
    levels: np.ndarray,
    states: np.ndarray,
    progresses: np.ndarray,
    envs: np.ndarray,
    max_stations: int,
    places: np.ndarray,
    goal: np.ndarray,
    clock: np.ndarray,
    mask: np.ndarray,
) -> None:
    for row, env in enumerate(envs):
        write_arrays(levels[env], states[env], places[row], goal[row], mask[row], max_stations, 0)
        clock[row, 0] = (progresses[env].limit - progresses[env].time) / progresses[env].limit


@jit
def _copy_rows(target: np.ndarray, rows: np.ndarray, source: np.ndarray, origins: np.ndarray) -> None:
    """NumPy copies records field by field, which takes longer than a step."""
    for place, row in enumerate(rows):
        target[row] = source[origins[place]]


class KitchenSimulator:
    """The kitchen's `Simulator`. An episode in play has its own copy of its level, so the pool may change under it."""

    def __init__(self, sizes: Sizes) -> None:
        self.sizes = sizes
        self.observation_space, self.action_space = sizes.observation_space(), sizes.action_space()

    def allocate(self, num_envs: int, slots: int) -> None:
        self._games = [np.zeros(num_envs, record) for record in (LEVEL, STATE, PROGRESS)]
        self._pool = [np.zeros(slots, record) for record in (LEVEL, STATE, PROGRESS)]

    def store(self, slots: np.ndarray, scenarios: Sequence[KitchenScenario]) -> None:
        levels, states, progresses = self._pool
        for slot, scenario in zip(slots, scenarios, strict=True):
            self.sizes.check(scenario.level)
            levels[slot], states[slot] = scenario.level.record[0], scenario.level.start[0]
            progresses["limit"][slot] = scenario.time_limit

    def begin(self, envs: np.ndarray, slots: np.ndarray) -> None:
        for target, source in zip(self._games, self._pool, strict=True):
            _copy_rows(target, envs, source, slots)

    def advance(self, envs: np.ndarray, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rewards, ended = np.empty(len(envs)), np.empty(len(envs), bool)
        _advance(*self._games, envs, actions, GO + self.sizes.max_stations, rewards, ended)
        return rewards, ended

    def observe(self, envs: np.ndarray) -> Arrays:
        arrays = self.sizes.allocate(len(envs))
        outputs = arrays["places"], arrays["goal"], arrays["clock"], arrays["action_mask"]
        _observe(*self._games, envs, self.sizes.max_stations, *outputs)
        return arrays

    def outcomes(self, envs: np.ndarray) -> dict[str, Any]:
        counts = self._games[2].view(np.int32).reshape(-1, len(PROGRESS))[envs]
        time, limit, solved, calls, refused, idle, _, _ = counts.T.astype(np.float64)
        metrics = {
            "task_success": solved,
            "makespan": time,
            "weighted_time": time * solved,
            "turns": calls + refused + idle,
            "calls": calls,
            "refused_actions": refused,
            "idle_share": idle / np.maximum(time, 1),
        }
        return {"is_success": solved > 0, "score": (1 - 0.5 * time / limit) * solved, "metrics": metrics}


class KitchenBatchEnv(BatchEnv):
    """What `gym.make_vec("AsyncTool/KitchenPolicy-v0")` gives: the same observations, rewards and endings, compiled.

    It takes `level`, `domain`, `recipe` and `times` as `KitchenEnv` does, and the settings of `BatchEnv`. Its
    `metrics` leave out the Robotouille paper's.
    """

    world = "kitchen"
    default_suite = "kitchen-async"

    def __init__(
        self,
        num_envs: int = 1,
        suite: Any = None,
        *,
        level: Source | None = None,
        domain: Source | None = None,
        recipe: Any = None,
        times: Mapping[str, int] | None = None,
        **settings: Any,
    ) -> None:
        super().__init__(num_envs, chosen_suite(suite, level, domain, recipe, times), **settings)

    def _simulator(self, **settings: Any) -> KitchenSimulator:
        return KitchenSimulator(sizes_for(self.episodes))
