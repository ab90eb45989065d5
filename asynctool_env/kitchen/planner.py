"""Plans for the kitchen: a quick one, and the shortest with a proof where the budget allows.

A plan has one action a step, also for a team, as in the original's runner. Joint steps can only be quicker.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from asynctool_env.core.errors import InputError
from asynctool_env.kitchen import search
from asynctool_env.kitchen.casting import all_castings, good_casting
from asynctool_env.kitchen.chores import CASTING, IMPOSSIBLE, TALLY
from asynctool_env.kitchen.game import Kitchen
from asynctool_env.kitchen.layout import GO, IS_COOKED, IS_FRIED, NONE, PUT
from asynctool_env.kitchen.moves import Move
from asynctool_env.kitchen.search import EXACT, MAX_LENGTH

DEFAULT_BUDGET, MAX_BUDGET = 300_000, 10_000_000  # expanded states; each takes about 1 kB
_GREEDY, _QUICK_BUDGET = 8, 256

Slots = list[tuple[int, int]]


@dataclass(frozen=True, slots=True)
class Plan:
    """What the planner found. `slots` holds the (player, slot) of each step, or is None if it found no plan.

    `proven` means that no plan is shorter or, with no plan, that there is none of under 2,000 steps.
    """

    slots: tuple[tuple[int, int], ...] | None
    proven: bool

    @property
    def length(self) -> int | None:
        return None if self.slots is None else len(self.slots)

    @property
    def label(self) -> str:
        if self.slots is None:
            return "no plan exists" if self.proven else "no plan found"
        return "proven" if self.proven else "best known"

    def to_text(self) -> str:
        """The plan in one line, for storing: a letter for the player and the slot's number, step by step."""
        return " ".join(f"{'abcd'[player]}{slot}" for player, slot in self.slots or ())

    @classmethod
    def from_text(cls, text: str, proven: bool) -> Plan:
        return cls(tuple(("abcd".index(word[0]), int(word[1:])) for word in text.split()), proven)

    def moves(self, kitchen: Kitchen) -> list[Move]:
        """The plan by names, from the game that it was made for, which is left as it is."""
        trial = kitchen.copy()
        return [move for pair in self.slots or () for move in trial.play_slots([pair])[0] if move]


class _Problem:
    """One state, and the shortest plan that has been found for it so far."""

    def __init__(self, kitchen: Kitchen) -> None:
        self.records = kitchen.level.record, kitchen.state
        self.tallies = np.zeros(1, TALLY)
        self.best: Slots | None = None

    @property
    def limit(self) -> int:
        return len(self.best) if self.best else MAX_LENGTH

    def search(self, castings: np.ndarray, weight: int, budget: int, strict: bool = False) -> bool:
        found, ended = search.run(
            *self.records, castings, weight=weight, strict=strict, limit=self.limit, budget=budget
        )
        self.best = found or self.best
        return ended

    def dive(self, budget: int) -> bool:
        """Search greedily with one good casting. False if the level lacks things for any casting."""
        castings = np.zeros(1, CASTING)
        bound = good_casting(*self.records, castings, self.tallies)
        if NONE < bound < IMPOSSIBLE:
            self.search(castings, _GREEDY, budget)
        return bound != NONE

    def dive_alone(self, kitchen: Kitchen, budget: int) -> None:
        """Find a team a plan in which one player cooks and the rest keep out of the way, which is far quicker."""
        trial, slots = kitchen.copy(), Slots()
        teammates = range(1, len(kitchen.level.players))
        for player in teammates:
            slots += _empty_hands(trial, player)
        solo = _Problem(trial.copy())
        solo.records = solo.records[0].copy(), solo.records[1]
        solo.records[0]["players"] = 1
        solo.dive(budget)
        walks = [slot - GO for _, slot in solo.best or () if slot >= GO]
        for _, slot in solo.best or ():
            places = trial.state["at"][0, : len(teammates) + 1].tolist()
            if slot - GO in places[1:]:
                free = [station for station in range(len(kitchen.level.stations)) if station not in places]
                aside = max(free, key=lambda station: [*walks, station].index(station), default=0)
                slots += _play(trial, places.index(slot - GO), GO + aside)
            walks = walks[slot >= GO :]
            slots += _play(trial, 0, slot)
        if trial.solved:
            self.best = slots

    def castings(self, budget: int) -> tuple[np.ndarray, bool]:
        """The castings that might beat the best plan, and whether that is all of them."""
        castings = np.empty(min(budget, 100_000) + 1, CASTING)
        count, whole = all_castings(*self.records, castings, self.tallies, self.limit, 16 * budget)
        return castings[:count], whole

    def plan(self, proven: bool) -> Plan:
        return Plan(tuple(self.best) if self.best else None, proven)


def _play(kitchen: Kitchen, player: int, slot: int) -> Slots:
    """Play a slot if it is allowed and the game goes on, and return what was played."""
    return [(player, slot)] if not kitchen.solved and kitchen.play_slot(player, slot) else []


def _empty_hands(kitchen: Kitchen, player: int) -> Slots:
    """Have a player put down what it holds, on an empty station if one is free."""
    state = kitchen.state[0]
    if state["holding"][player] == NONE:
        return []
    for station in (state["at"][player], *range(len(kitchen.level.stations))):
        if state["top"][station] == NONE:
            played = _play(kitchen, player, GO + int(station))
            if state["at"][player] == station:
                return played + _play(kitchen, player, PUT)
    return _play(kitchen, player, PUT)


def quick_plan(kitchen: Kitchen) -> Plan:
    """A good plan in about a millisecond. It is never labelled proven."""
    if kitchen.solved:
        return Plan((), False)
    problem = _Problem(kitchen)
    for budget in (_QUICK_BUDGET, 16 * _QUICK_BUDGET):
        if len(kitchen.level.players) > 1:
            problem.dive_alone(kitchen, budget)
        if problem.best or not problem.dive(budget) or problem.best:
            return problem.plan(False)
    problem.search(problem.castings(64 * _QUICK_BUDGET)[0], 2 * _GREEDY, 64 * _QUICK_BUDGET)
    return problem.plan(False)


def best_plan(kitchen: Kitchen, budget: int = DEFAULT_BUDGET) -> Plan:
    """The shortest plan from the game's present state that a search of `budget` states finds.

    The result depends on the state and the budget alone, never on the machine's speed.
    """
    if not 1 <= budget <= MAX_BUDGET:
        raise InputError(f"the planner's budget must be from 1 to {MAX_BUDGET} states")
    if kitchen.solved:
        return Plan((), True)
    problem = _Problem(kitchen)
    if len(kitchen.level.players) > 1:
        problem.dive_alone(kitchen, min(budget, 4 * _QUICK_BUDGET))
    if not problem.dive(min(budget, 4 * _QUICK_BUDGET)):
        return problem.plan(True)
    strict = _ticks_can_be_lost(kitchen)
    # A shorter plan in hand prunes the proof, and A* alone is slow to find one. So each round tries cheaper ways first.
    for room in sorted({min(budget, 2_000), max(1, budget // 12), budget}):
        castings, whole = problem.castings(room)
        for weight in (6, 5) if len(castings) else ():
            before = None
            while before != problem.limit:
                before = problem.limit
                problem.search(castings, weight, max(1, room // 8))
        if problem.search(castings, EXACT, room, strict) and whole:
            return problem.plan(True)
    return problem.plan(False)


def steps_to_go(kitchen: Kitchen, budget: int = DEFAULT_BUDGET) -> int | None:
    """The length of `best_plan`: 0 once the goal is reached, and None if no plan is found."""
    return best_plan(kitchen, budget).length


def _ticks_can_be_lost(kitchen: Kitchen) -> bool:
    """Whether a plan might need a timer under the original's rules."""
    level = kitchen.level
    heats = (level.record["wanted"] & (IS_COOKED | IS_FRIED)).any() or not level.record["plain"][0]
    return level.original and bool(heats or "pot1" in level.things)
