"""Which tables a report has."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from asynctool_env.evaluation.report import breakdowns, hazard_tables, rankings
from asynctool_env.evaluation.report.comparison import Comparison, setting_text
from asynctool_env.evaluation.report.table import CONDITION, Column, Table
from asynctool_env.evaluation.summary import summarise


def tables_of(comparison: Comparison) -> list[Table]:
    """Those that the runs have figures for, in the order of reading."""
    makers = (
        rankings.leaderboard,
        rankings.neighbours,
        rankings.all_pairs,
        rankings.reliability,
        rankings.second_tries,
        breakdowns.by_tasks,
        breakdowns.by_latency,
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
    if len(comparison.conditions) > 1:
        return tables
    return [replace(table, rows=[{**row, CONDITION: None} for row in table.rows]) for table in tables]


def _runs(comparison: Comparison) -> Table:
    rows = []
    for run in comparison.runs:
        settings = run.settings
        rows.append(
            {
                Column("Run"): run.folder.resolve().name,
                Column("Agents"): ", ".join(settings["agents"]),
                Column("Overrides"): _listed(settings["episodes"]["overrides"]),
                Column("Model settings"): _listed(settings["model"]),
                Column("Software"): "; then ".join(map(_listed, settings.get("software", ()))),
            }
        )
    episodes = comparison.episodes
    caption = (
        f"The digest of the test split of {episodes['suite']}, version {episodes['version']}: {episodes['digest']}."
    )
    return Table("runs", "Runs", caption, rows)


def _listed(settings: Mapping[str, Any]) -> str:
    return ", ".join(f"{name} {setting_text(value)}" for name, value in settings.items())


def figures_table(comparison: Comparison) -> Table:
    """Every figure of the summaries under its key in `--json`, a row for each agent in each condition."""
    rows = []
    for condition, title, results in comparison.entries():
        cells = {"agent": title, "suite": comparison.episodes["suite"], **condition.overrides}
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
