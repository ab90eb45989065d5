"""One agent's figures, a row for each play and a column for each figure. It is all of a log that is held in memory."""

from __future__ import annotations

import math
import sys
from array import array
from collections import ChainMap, Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from asynctool_env.core.errors import InputError
from asynctool_env.evaluation.log import Record, Run, tries_of

Numbers = NDArray[np.float64]

#: Columns that come from `info["metrics"]`, that count a diagnosis or that hold a scenario's tag begin with these.
METRIC, DIAGNOSIS, TAG = "metric:", "diagnosis:", "tag:"
#: What both tries of an episode cost together.
BUDGETS = ("turns", "calls", "makespan")


@dataclass(frozen=True)
class Results:
    """Rows are in the order of episode and sample, so no figure depends on the order in which episodes ended."""

    agent: str
    run: Run
    numbers: Mapping[str, Numbers]  # NaN where a play has no such figure
    labels: Mapping[str, NDArray[np.object_]]  # "" where it has no such label
    size: int
    errors: int  # plays that are lost to outages so far
    tokens: int  # spent in all, outages and second tries included

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, name: str) -> Numbers:
        return self.numbers[name] if name in self.numbers else np.full(self.size, np.nan)

    @property
    def description(self) -> Mapping[str, Any]:
        return self.run.settings["agents"][self.agent]

    def label(self, name: str) -> NDArray[np.object_]:
        return self.labels[name] if name in self.labels else np.full(self.size, "", dtype=object)

    def counts(self, name: str) -> dict[str, int]:
        """How many episodes have each value of a label, in any of their samples."""
        labelled = self.where(self.label(name) != "")
        return {value: len(group.episodes) for (value,), group in labelled.groups(name)}

    def names(self, prefix: str) -> list[str]:
        return sorted(name.removeprefix(prefix) for name in self.numbers if name.startswith(prefix))

    def where(self, chosen: NDArray[np.bool_]) -> Results:
        numbers, labels = _Selection(self.numbers, chosen), _Selection(self.labels, chosen)
        return replace(self, numbers=numbers, labels=labels, size=int(chosen.sum()))

    def with_column(self, name: str, column: Numbers) -> Results:
        return replace(self, numbers=ChainMap({name: column}, self.numbers))  # type: ignore[arg-type]

    def on(self, episodes: Numbers) -> Results:
        return self.where(np.isin(self["episode"], episodes))

    def groups(self, *names: str) -> Iterator[tuple[tuple[str, ...], Results]]:
        """The plays that share their values of some labels."""
        for values in sorted(set(zip(*map(self.label, names), strict=True)), key=natural_order):
            matches = [self.label(name) == value for name, value in zip(names, values, strict=True)]
            yield values, self.where(np.logical_and.reduce(matches))

    def by_episode(self, name: str) -> tuple[Numbers, Numbers]:
        """The episodes that have a figure, and its mean over the samples of each."""
        known = ~np.isnan(self[name])
        episodes, places = np.unique(self["episode"][known], return_inverse=True)
        return episodes, np.bincount(places, self[name][known]) / np.bincount(places)

    def mean(self, name: str) -> float | None:
        """Each episode counts once, however many of its samples were played."""
        means = self.by_episode(name)[1]
        return math.fsum(means) / len(means) if len(means) else None

    def total(self, name: str) -> float:
        return float(np.nansum(self[name]))

    @property
    def episodes(self) -> Numbers:
        return np.unique(self["episode"])

    @property
    def plays(self) -> NDArray[np.int64]:
        """A row of episode and sample for each play."""
        return np.column_stack([self["episode"], self["sample"]]).astype(np.int64)


class _Selection(Mapping[str, Any]):
    """Some rows of a table. A figure needs few of its columns, so each is copied only when it is read."""

    def __init__(self, columns: Mapping[str, Any], chosen: NDArray[np.bool_]) -> None:
        self._columns, self._chosen = columns, chosen

    def __getitem__(self, name: str) -> Any:
        return self._columns[name][self._chosen]

    def __contains__(self, name: object) -> bool:
        return name in self._columns

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)


def natural_order(texts: Sequence[str]) -> list[tuple[int, str]]:
    """A sort key under which "2" comes before "10"."""
    return [(int(text) if text.isascii() and text.isdigit() else sys.maxsize, text) for text in texts]


def load_results(run: Run) -> list[Results]:
    """The results of each of a run's agents."""
    tables = {agent: _Table() for agent in run.settings["agents"]}
    for offset, record in run.entries():
        try:
            tables[record["agent"]].add(offset, record)
        except (TypeError, KeyError, AttributeError, OverflowError) as error:
            raise InputError(
                f"{run.log_path}: the record of episode {record['episode']} is damaged ({error!r}); delete its line"
            ) from error
    return [table.finish(agent, run) for agent, table in tables.items()]


def with_time_ratios(entries: Sequence[Results]) -> list[Results]:
    """Add the column `time_ratio` to the results of agents that played the same episodes.

    The reference is the optimum that is stored with any of them, or else what an oracle among them achieved.
    """
    optima: dict[float, tuple[float, str]] = {}
    for results in entries:
        if results.description["is_oracle"]:
            solved = results.where(results["success"] == 1)
            found = zip(solved[f"{METRIC}weighted_time"], solved.label("oracle"), strict=True)
            optima.update(zip(solved["episode"], found, strict=True))
    if len({results.run.folder for results in entries}) > 1:  # a run that names its suite's own latency has none
        for results in entries:
            stored = results.where(~np.isnan(results["optimal_time"]))
            found = zip(stored["optimal_time"], stored.label("optimum"), strict=True)
            optima.update(zip(stored["episode"], found, strict=True))
    return [_with_time_ratio(results, optima) for results in entries]


def _with_time_ratio(results: Results, optima: Mapping[float, tuple[float, str]]) -> Results:
    best, labels = results["optimal_time"].copy(), results.label("optimum").copy()
    if optima:
        for row in np.flatnonzero(np.isnan(best)):
            best[row], labels[row] = optima.get(results["episode"][row], (np.nan, ""))
    # Under deadlines the best schedule may give up a task, so times are not comparable.
    comparable = (results["success"] == 1) & (best > 0) & (results.total("has_deadlines") == 0)
    ratios = np.divide(results[f"{METRIC}weighted_time"], best, out=np.full(len(results), np.nan), where=comparable)
    labels[np.isnan(ratios)] = ""
    return replace(results.with_column("time_ratio", ratios), labels={**results.labels, "reference": labels})


class _Table:
    def __init__(self) -> None:
        self._numbers: dict[str, array[float]] = {}
        self._labels: dict[str, list[str]] = {}
        self._size = self._tokens = 0
        self._lost: set[tuple[int, int]] = set()

    def add(self, offset: int, record: Record) -> None:
        self._tokens += record["tokens"]
        if "outage" in record:
            self._lost.add((record["episode"], record["sample"]))
            return
        numbers, labels = {"offset": offset, **_numbers_of(record)}, _labels_of(record)
        for name in numbers.keys() - self._numbers.keys():
            self._numbers[name] = array("d", [math.nan]) * self._size
        for name in labels.keys() - self._labels.keys():
            self._labels[name] = [""] * self._size
        for name, column in self._numbers.items():
            column.append(numbers.get(name, math.nan))
        for name, texts in self._labels.items():
            texts.append(sys.intern(labels.get(name, "")))
        self._size += 1

    def finish(self, agent: str, run: Run) -> Results:
        keys = np.column_stack([np.array(self._numbers.get(name, ())) for name in ("episode", "sample")])
        played, rows = np.unique(keys, axis=0, return_index=True)  # a play that is in the log twice counts once
        if self._lost:
            self._lost.difference_update(map(tuple, played.astype(int).tolist()))
        numbers = {name: np.asarray(self._numbers.pop(name))[rows] for name in list(self._numbers)}
        labels = {name: np.array(texts, dtype=object)[rows] for name, texts in self._labels.items()}
        return Results(agent, run, numbers, labels, len(rows), len(self._lost), self._tokens)


def _numbers_of(record: Record) -> dict[str, float]:
    info, report, tries = record["info"], record["report"], tries_of(record)
    diagnoses = Counter(task["diagnosis"] for task in info["tasks"] if task.get("diagnosis"))
    figures = {
        **{name: record[name] for name in ("episode", "sample", "task_count", "has_deadlines")},
        "success": info["is_success"],
        "score": info["score"],
        "optimal_score": (record.get("optimum") or {}).get("score"),
        "optimal_time": (record.get("optimum") or {}).get("weighted_time"),
        "prompt_tokens": report.get("prompt_tokens"),
        "completion_tokens": report.get("completion_tokens"),
        "tries": len(tries),
        "success_in_two": tries[-1]["info"]["is_success"],
        "total_tokens": record["tokens"],
        **{f"total_{name}": sum(each["info"]["metrics"].get(name, math.nan) for each in tries) for name in BUDGETS},
        **{METRIC + name: value for name, value in info["metrics"].items()},
        **{DIAGNOSIS + name: count for name, count in diagnoses.items()},
    }
    return {name: value for name, value in figures.items() if isinstance(value, int | float)}


def _labels_of(record: Record) -> dict[str, str]:
    labels = {
        "task_count": record["task_count"],
        "latency": record.get("latency"),
        "optimum": (record.get("optimum") or {}).get("label"),
        "oracle": record["report"].get("label"),
        "mode": record["report"].get("mode"),
        "stopped": record["report"].get("stopped"),
        **{TAG + name: value for name, value in record["tags"].items()},
    }
    return {name: str(value) for name, value in labels.items() if isinstance(value, str | int)}
