"""The tables that say which agent is better, and how sure that is."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterable
from itertools import combinations, pairwise

from asynctool_env.evaluation.report.comparison import Comparison
from asynctool_env.evaluation.report.table import AGAINST, AGENT, CONDITION, EPISODES, SEES, Column, Row, Table
from asynctool_env.evaluation.results import METRIC, Results
from asynctool_env.evaluation.statistics import (
    mean_estimate,
    paired,
    pass_hat_k,
    score_of,
    share_difference,
    success_of,
)
from asynctool_env.evaluation.summary import metric, second_try

_MOST_K = 10  # further columns of pass^k are left to the CSV of all figures, but for the last


def leaderboard(comparison: Comparison) -> Table:
    rows: list[Row] = []
    for condition, title, results in comparison.entries():
        timed = len(results.by_episode("time_ratio")[0])
        rows.append(
            {
                CONDITION: condition.title,
                AGENT: title,
                SEES: results.description["knowledge"],
                Column("Score", "score", plotted=True): score_of(results),
                Column("Success", "percent"): success_of(results),
                Column("Tasks", "percent"): metric(results, "task_success"),
                EPISODES: len(results.episodes),
                Column("Ratio", "ratio", "Time / oracle's"): results.mean("time_ratio"),
                Column("Solved", "count", "Time / oracle's"): timed or None,
                Column("Tokens", "count"): results.tokens or None,
                Column("Lost to outages", "count"): results.errors or None,
            }
        )
    caption = (
        "Means over episodes, with 95% intervals. Success is the share of episodes, and Tasks that of tasks, solved in "
        "time. An agent that sees the plan chooses only when to call, and one that sees the scenario knows its luck "
        "too: neither is a fair rival to one that has only its observations."
    )
    return Table("leaderboard", "Leaderboard", " ".join([caption, *_cautions(comparison)]), rows)


def _cautions(comparison: Comparison) -> Iterable[str]:
    optima, uneven = Counter[str](), []
    for condition in comparison.conditions:
        entries = condition.agents.values()
        labels = [results.counts("oracle" if results.description["is_oracle"] else "reference") for results in entries]
        optima.update(max(labels, key=lambda counts: sum(counts.values())))
        if len({results.episodes.tobytes() for results in entries}) > 1:
            uneven.append(condition.title)
    several = len(comparison.conditions) > 1
    if optima:
        listed = ", ".join(f"{count:,} {label}" for label, count in optima.items())
        yield f"The oracle's schedules{', over all conditions' * several}: {listed}."
    if uneven:
        where = f" ({'; '.join(uneven)})" * several
        yield f"Agents played different numbers of episodes{where}, so compare them by their paired differences."


def neighbours(comparison: Comparison) -> Table:
    caption = (
        "Each agent minus the next one on the leaderboard, on the episodes that both played, with 95% intervals. Bold "
        "marks an interval that excludes zero; none is corrected for multiple comparisons. Time is the mean ratio of "
        "weighted completion times on the episodes that both solved."
    )
    return Table("differences", "Paired differences", caption, _pairs(comparison, pairwise))


def all_pairs(comparison: Comparison) -> Table:
    several = any(len(condition.agents) > 2 for condition in comparison.conditions)
    rows = _pairs(comparison, lambda titles: combinations(titles, 2)) if several else []
    return Table("pairs", "All pairs", "The paired differences between every two agents.", rows, folded=True)


def _pairs(comparison: Comparison, choose: Callable[[list[str]], Iterable[tuple[str, str]]]) -> list[Row]:
    rows: list[Row] = []
    for condition in comparison.conditions:
        for first, second in choose(list(condition.played)):
            difference = _difference(condition.agents[first], condition.agents[second])
            rows.append({CONDITION: condition.title, AGENT: first, AGAINST: second, **difference})
    return rows


def _difference(first: Results, second: Results) -> Row:
    scores, other_scores = paired(first, second, "score")
    successes, other_successes = paired(first, second, "success")
    solved = [results.where(results["success"] == 1) for results in (first, second)]
    times, other_times = paired(solved[0], solved[1], f"{METRIC}weighted_time")
    ratios = times[other_times > 0] / other_times[other_times > 0]
    return {
        Column("Score", "score change", plotted=True): mean_estimate(scores - other_scores, -1.0, 1.0),
        Column("Success", "points"): share_difference(successes - other_successes),
        EPISODES: len(scores),
        Column("Ratio", "ratio", "Time"): math.fsum(ratios) / len(ratios) if len(ratios) else None,
        Column("Solved", "count", "Time"): len(ratios) or None,
    }


def reliability(comparison: Comparison) -> Table:
    rows: list[Row] = []
    for condition, title, results in comparison.entries():
        if len(chances := pass_hat_k(results)) > 1:
            shown = {k: chance for k, chance in chances.items() if k < _MOST_K or k == len(chances)}
            cells = {Column(f"pass^{k}", "percent", shaded=True): chance for k, chance in shown.items()}
            rows.append({CONDITION: condition.title, AGENT: title, **cells})
    caption = "pass^k is the chance that k samples of one episode all succeed. The luck is the same in each sample."
    return Table("pass", "Reliability", caption, rows)


def second_tries(comparison: Comparison) -> Table:
    rows: list[Row] = []
    for condition, title, results in comparison.entries():
        if len(results) and (figures := second_try(results)):
            budget = {"Tries": "tries", "Turns": "turns", "Calls": "calls", "Ticks": "makespan"}
            rows.append(
                {
                    CONDITION: condition.title,
                    AGENT: title,
                    Column("First try", "percent", "Success"): success_of(results),
                    Column("Within two", "percent", "Success"): success_of(results, "success_in_two"),
                    Column("Rescued", "count"): figures["rescued"],
                    **{Column(name, "number", "Budget per episode"): figures[key] for name, key in budget.items()},
                    Column("Tokens", "count", "Budget per episode"): figures["tokens"] or None,
                }
            )
    caption = (
        "A failed episode was played once more with the same luck. Success within two tries is (first successes + "
        "rescued) / all, and the budget covers both. Every other table is about first tries."
    )
    return Table("second-try", "Second tries", caption, rows)
