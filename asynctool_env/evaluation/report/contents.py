"""Which tables a report has."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from asynctool_env.evaluation.report import breakdowns, hazard_tables, rankings, trends
from asynctool_env.evaluation.report.comparison import NO_OVERRIDES, VARIABLES, Comparison, value_text
from asynctool_env.evaluation.report.table import CONDITION, Column, Table
from asynctool_env.evaluation.summary import summarise

_RUNS_SHOWN = 4


def tables_of(comparison: Comparison) -> list[Table]:
    """Those that the runs have figures for, in the order of reading."""
    makers = (
        trends.success_everywhere,
        trends.score_everywhere,
        rankings.leaderboard,
        rankings.neighbours,
        rankings.all_pairs,
        rankings.reliability,
        rankings.second_tries,
        trends.by_latency,
        trends.by_tasks,
        trends.by_mix,
        breakdowns.modes,
        hazard_tables.by_type,
        hazard_tables.by_workflow,
        hazard_tables.by_form,
        hazard_tables.hints,
        breakdowns.diagnoses,
        breakdowns.paper_metrics,
        breakdowns.other_metrics,
        _runs,
    )
    tables = [table for make in makers if (table := make(comparison)).rows]
    return [_without_idle_heading(table, len(comparison.conditions) > 1) for table in tables]


def _without_idle_heading(table: Table, several: bool) -> Table:
    """Rows need not name their condition if the report has only one, or if they all say that it is the usual one."""
    if several and {row.get(CONDITION) for row in table.rows} != {NO_OVERRIDES}:
        return table
    return replace(table, rows=[{**row, CONDITION: None} for row in table.rows])


def _runs(comparison: Comparison) -> Table:
    software = ["; then ".join(map(_listed, run.settings.get("software", ()))) for run in comparison.runs]
    same_software = len(set(software)) == 1
    rows, digests = [], {}
    for run, versions in zip(comparison.runs, software, strict=True):
        settings, episodes = run.settings, run.settings["episodes"]
        digests[episodes["digest"]] = f"{episodes['suite']}, version {episodes['version']}"
        rows.append(
            {
                Column("Run"): run.folder.resolve().name,
                Column("Suite"): episodes["suite"],
                Column("Overrides"): _listed(episodes["overrides"]),
                Column("Agents"): ", ".join(settings["agents"]),
                Column("Model settings"): _listed(settings["model"]),
                Column("Software"): None if same_software else versions,
            }
        )
    sentences = [f"Software: {software[0]}."] if same_software and software[0] else []
    sentences += [f"The digest of the test split of {suite}: {digest}." for digest, suite in digests.items()]
    return Table("runs", "Runs", " ".join(sentences), rows, folded=len(rows) > _RUNS_SHOWN)


def _listed(settings: Mapping[str, Any]) -> str:
    return ", ".join(f"{name} {value_text(name, value)}" for name, value in settings.items())


def figures_table(comparison: Comparison) -> Table:
    """Every figure of the summaries under its key in `--json`, a row for each agent in each condition."""
    rows = []
    for condition, title, results in comparison.entries():
        settings = {name: condition.settings.get(name) for name in VARIABLES}
        cells = {"agent": title, "suite": condition.suite}
        cells |= {name: "" if value is None else value_text(name, value) for name, value in settings.items()}
        cells |= dict(_flattened(summarise(results)))
        rows.append({Column(name, "text" if isinstance(cell, str) else "number"): cell for name, cell in cells.items()})
    return Table("figures", "All figures", "", rows)


def _flattened(summary: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in summary.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{name}.")
        elif name.endswith("_interval"):
            stem = prefix + name.removesuffix("_interval")
            yield from zip((f"{stem}_low", f"{stem}_high"), value or (None, None), strict=True)
        elif not isinstance(value, list):
            yield prefix + name, value
