"""The tables that follow each agent across conditions. Their rows are on the episodes that all agents played."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from statistics import fmean
from typing import Any

from asynctool_env.evaluation.report.comparison import Comparison, Condition, shared_episodes, value_text
from asynctool_env.evaluation.report.table import AGENT, CONDITION, EPISODES, SEES, Column, Row, Table
from asynctool_env.evaluation.results import TAG, Results, natural_order
from asynctool_env.evaluation.statistics import mean_estimate, score_of, success_of

_KNOWLEDGE = ("observations", "plan", "scenario")
#: Suites that are another's setting with more tasks, and so go on its axis.
_CONTINUES = {"paper4": "paper"}
_MEASURES: dict[tuple[str, str], Callable[[Results], Any]] = {
    ("Success", "percent"): success_of,
    ("Score", "score"): score_of,
    ("Time / oracle's", "ratio"): lambda results: mean_estimate(results.by_episode("time_ratio")[1]),
}

Series = dict[str, dict[str, Results]]  # by agent, then by its place on an axis


def agents_in_order(comparison: Comparison) -> dict[str, str]:
    """What each agent sees, by title. Those that see most come first, and then those that stay nearest the lead."""
    sees, gaps = {}, dict[str, list[float]]()
    for condition in comparison.conditions:
        scores = {title: results.mean("score") or 0 for title, results in condition.played.items()}
        for title, score in scores.items():
            sees[title] = condition.agents[title].description["knowledge"]
            gaps.setdefault(title, []).append(max(scores.values()) - score)
    rank = {knowledge: -place for place, knowledge in enumerate(_KNOWLEDGE)}
    return dict(sorted(sees.items(), key=lambda pair: (rank.get(pair[1], 1), fmean(gaps[pair[0]]))))


def success_everywhere(comparison: Comparison) -> Table:
    caption = (
        "The percentage of episodes in which every task was solved in time. Each column is on the n episodes that its "
        "agents all played; the leaderboard has all episodes, and intervals. An agent that sees the plan chooses only "
        "when to call, and one that sees the scenario knows its luck too."
    )
    return Table("success", "Success in each condition", caption, _overview(comparison, "success", "percent"))


def score_everywhere(comparison: Comparison) -> Table:
    caption = "On the same episodes. A score is relative to its episode's time limit, so compare within a column."
    return Table("score", "Score in each condition", caption, _overview(comparison, "score", "score"))


def _overview(comparison: Comparison, figure: str, kind: str) -> list[Row]:
    if len(comparison.conditions) < 2:
        return []
    rows: dict[str, dict[Column, Any]] = {
        title: {AGENT: title, SEES: sees} for title, sees in agents_in_order(comparison).items()
    }
    for condition in comparison.conditions:
        played = condition.played
        shared = shared_episodes(list(played.values()))
        heading, group = condition.title_without("suite"), condition.traits.get("suite", "")
        column = Column(heading, kind, group, shaded=True, note=f"n = {len(shared):,}")
        for title, row in rows.items():
            row[column] = played[title].on(shared).mean(figure) if title in played else None
    return list(rows.values())


def by_latency(comparison: Comparison) -> Table:
    blocks = {}
    for conditions in _alike(comparison, lambda condition: condition.settings_without("latency")):
        shared = shared_episodes([results for each in conditions for results in each.played.values()])
        series: Series = {}
        for condition in conditions:
            for title, results in condition.played.items():
                series.setdefault(title, {}).update(_at_latencies(condition, results.on(shared)))
        blocks[conditions[0].title_without("latency")] = series
    caption = (
        "On the episodes that all of these agents played. Time is the weighted completion time over the oracle's, on "
        "those that an agent solved. Time limits grow with latency, and scores are relative to them: compare scores "
        "at one latency, and success and time across latencies."
    )
    return Table("latency", "By latency", caption, _rows(comparison, blocks, "latency"), axis="Latency, in ticks")


def _at_latencies(condition: Condition, results: Results) -> dict[str, Results]:
    if "latency" in condition.settings:
        return {value_text("latency", condition.settings["latency"]): results}
    # A scenario file's own latency comes with its own time limits, so it is kept apart from the same one as a setting.
    return {f"{latency} (own)": group for (latency,), group in results.groups("latency") if latency}


def by_tasks(comparison: Comparison) -> Table:
    caption = (
        "On the episodes that all of these agents played. Time is the weighted completion time over the oracle's, on "
        "those that an agent solved."
    )
    rows = _rows(comparison, _task_blocks(comparison, "task_count"), "tasks")
    return Table("tasks", "By task count", caption, rows, axis="Tasks in an episode")


def by_mix(comparison: Comparison) -> Table:
    caption = "The same episodes, by whether their tasks come from one category (similar) or from several (cross)."
    mixed = any(len(results.counts(f"{TAG}mix")) > 1 for *_, results in comparison.entries())
    rows = _rows(comparison, _task_blocks(comparison, "task_count", f"{TAG}mix"), "tasks") if mixed else []
    return Table("mixes", "By task count and mix", caption, rows, folded=True, brief=True)


def _task_blocks(comparison: Comparison, *labels: str) -> dict[str, Series]:
    def family(condition: Condition) -> dict[str, Any]:
        return {**condition.settings, "suite": _CONTINUES.get(condition.suite, condition.suite)}

    blocks = {}
    for conditions in _alike(comparison, family):
        series: Series = {}
        for condition in conditions:
            shared = shared_episodes(list(condition.played.values()))
            for title, results in condition.played.items():
                groups = results.on(shared).groups(*labels)
                series.setdefault(title, {}).update({" ".join(values).strip(): group for values, group in groups})
        first, suites = conditions[0], " and ".join(condition.suite for condition in conditions)
        blocks[first.title.replace(first.suite, suites, 1) if len(conditions) > 1 else first.title] = series
    return blocks


def _alike(comparison: Comparison, key: Callable[[Condition], Any]) -> Iterable[list[Condition]]:
    keys = [key(condition) for condition in comparison.conditions]
    for place, own in enumerate(keys):
        if keys.index(own) == place:
            yield [condition for condition, other in zip(comparison.conditions, keys, strict=True) if other == own]


def _rows(comparison: Comparison, blocks: Mapping[str, Series], axis: str) -> list[Row]:
    """A row for each agent of each block that has more than one place on the axis."""
    blocks = {heading: series for heading, series in blocks.items() if len(_places(series.values())) > 1}
    places = _places([groups for series in blocks.values() for groups in series.values()])
    order = agents_in_order(comparison)
    return [
        {
            CONDITION: heading,
            AGENT: title,
            SEES: sees,
            EPISODES: len({episode for group in series[title].values() for episode in _keys(group)}),
            **{
                Column(place, kind, f"{measure}, by {axis}"): of(series[title][place])
                if place in series[title]
                else None
                for (measure, kind), of in _MEASURES.items()
                for place in places
            },
        }
        for heading, series in blocks.items()
        for title, sees in order.items()
        if title in series
    ]


def _keys(results: Results) -> list[tuple[str, float]]:
    return [(results.run.settings["episodes"]["digest"], episode) for episode in results.episodes]


def _places(groups: Iterable[Mapping[str, Results]]) -> Sequence[str]:
    return sorted({place for each in groups for place in each}, key=lambda place: natural_order(place.split(" ")))
