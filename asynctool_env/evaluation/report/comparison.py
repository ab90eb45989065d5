"""Sorts the agents of several runs into conditions, within which all played the very same episodes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

from asynctool_env.core.data import canonical
from asynctool_env.core.errors import InputError, unknown
from asynctool_env.evaluation.log import Run
from asynctool_env.evaluation.log_writer import CONNECTION_SETTINGS
from asynctool_env.evaluation.results import Results, load_results, natural_order, with_time_ratios

#: The overrides in which the runs of one report may differ.
VARIABLES = ("latency", "hazards", "hints")
NO_OVERRIDES = "the suite's own settings"


@dataclass(frozen=True)
class Condition:
    overrides: Mapping[str, str]  # those of `VARIABLES` that were given
    agents: Mapping[str, Results]  # by title, the highest score first

    @property
    def title(self) -> str:
        return self.title_without() or NO_OVERRIDES

    def title_without(self, *names: str) -> str:
        return ", ".join(f"{name} {value}" for name, value in self.overrides.items() if name not in names)


@dataclass(frozen=True)
class Comparison:
    runs: Sequence[Run]
    conditions: Sequence[Condition]

    @property
    def episodes(self) -> Mapping[str, Any]:
        return self.runs[0].settings["episodes"]

    @property
    def title(self) -> str:
        return f"Results on {PurePath(self.episodes['suite']).name}"

    def entries(self) -> Iterator[tuple[Condition, str, Results]]:
        for condition in self.conditions:
            for title, results in condition.agents.items():
                yield condition, title, results


def compare(runs: Sequence[Run], agents: Sequence[str] = ()) -> Comparison:
    """Refuses runs whose episodes differ in more than `VARIABLES`. With `agents`, the others are left out."""
    runs = list({run.folder.resolve(): run for run in runs}.values())
    grouped: dict[tuple[tuple[str, str], ...], list[Results]] = {}
    for run in runs:
        _check_same_episodes(runs[0], run)
        grouped.setdefault(tuple(_variables(run).items()), []).extend(load_results(run))
    everyone = [results for entries in grouped.values() for results in entries]
    names = dict.fromkeys(results.agent for results in everyone)
    for name in agents:
        if name not in names:
            raise InputError(unknown("agent", name, names))
    conditions = []
    for variables in sorted(grouped, key=lambda pairs: natural_order([text for pair in pairs for text in pair])):
        entries = [results for results in with_time_ratios(grouped[variables]) if results.agent in (agents or names)]
        entries.sort(key=lambda results: (-(results.mean("score") or 0), not results.description["is_oracle"]))
        if entries:
            conditions.append(Condition(dict(variables), _titled(entries, everyone)))
    return Comparison(runs, conditions)


def _variables(run: Run) -> dict[str, str]:
    overrides = run.settings["episodes"]["overrides"]
    return {name: setting_text(overrides[name]) for name in VARIABLES if name in overrides}


def setting_text(value: Any) -> str:
    return value if isinstance(value, str) else canonical(value)


def _check_same_episodes(first: Run, other: Run) -> None:
    def identity(run: Run) -> dict[str, Any]:
        episodes = run.settings["episodes"]
        fixed = {name: value for name, value in episodes["overrides"].items() if name not in VARIABLES}
        return {"split": episodes["split"], "digest": episodes["digest"], **fixed}

    ours, theirs = identity(first), identity(other)
    suites = [run.settings["episodes"]["suite"] for run in (first, other)]
    for name in {**ours, **theirs}:
        if ours.get(name) != theirs.get(name):
            values = [str(side.get(name, "left out"))[:12] for side in (ours, theirs)]
            name, values = ("suite", suites) if suites[0] != suites[1] else (name, values)
            raise InputError(
                f"{first.folder} and {other.folder} played different episodes ({name} {' and '.join(values)}), so "
                "their agents cannot be compared: make a report of each"
            )


def model_settings(results: Results) -> dict[str, Any]:
    """The run's settings that bear on this agent."""
    if not results.agent.startswith(("llm:", "hf:")):
        return {}
    return {name: value for name, value in results.run.settings["model"].items() if name not in CONNECTION_SETTINGS}


def _titled(entries: Sequence[Results], everyone: Sequence[Results]) -> dict[str, Results]:
    """An agent's name, with what tells it from its namesakes. One title means one agent in every condition."""
    titles = []
    for results in entries:
        namesakes = [model_settings(other) for other in everyone if other.agent == results.agent]
        own = [
            f"{name}={setting_text(value)}"
            for name, value in model_settings(results).items()
            # A demonstration's latency follows the condition's, so it is no trait of the agent.
            if name != "demonstration_latency" and any(other.get(name) != value for other in namesakes)
        ]
        titles.append(f"{results.agent} ({', '.join(own)})" if own else results.agent)
    uses = Counter(titles)
    return {
        f"{title} in {results.run.folder}" if uses[title] > 1 else title: results
        for title, results in zip(titles, entries, strict=True)
    }
