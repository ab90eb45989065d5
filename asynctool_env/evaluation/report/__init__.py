"""Turns runs into a page, tables or a figure."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from asynctool_env.core.errors import InputError, unknown
from asynctool_env.evaluation.log import read_run
from asynctool_env.evaluation.report.comparison import Comparison, compare
from asynctool_env.evaluation.report.contents import figures_table, tables_of
from asynctool_env.evaluation.report.episodes import episode_svg
from asynctool_env.evaluation.report.page import page
from asynctool_env.evaluation.report.plain import markdown_text, to_csv, to_markdown

SUFFIXES = (".html", ".csv", ".md", ".svg")


def write_report(
    runs: Sequence[Path], out: Path, agents: Sequence[str] = (), table: str | None = None, episode: int | None = None
) -> None:
    """Write the kind of file that the suffix of `out` names, about `agents` or else about all in `runs`."""
    suffix = out.suffix.lower()
    if suffix not in SUFFIXES:
        raise InputError(f"the name of {out} must end in one of {', '.join(SUFFIXES)}")
    if table is not None and suffix not in (".csv", ".md"):
        raise InputError("one table is written to a .csv or .md file: change --out, or leave out --table")
    if episode is not None and suffix != ".svg":
        raise InputError("one episode is drawn in an .svg file: change --out, or leave out --episode")
    comparison = compare([read_run(run) for run in runs], agents)
    if suffix == ".html":
        _write(out, page(comparison))
    elif suffix == ".svg":
        _write(out, [episode_svg(comparison, episode)])
    else:
        _write(out, [_plain_tables(comparison, table, suffix)])


def _plain_tables(comparison: Comparison, name: str | None, suffix: str) -> str:
    if name is None and suffix == ".csv":
        return to_csv(figures_table(comparison))
    tables = {table.name: table for table in tables_of(comparison)}
    if name is None:
        return f"# {markdown_text(comparison.title)}\n\n" + "\n".join(map(to_markdown, tables.values()))
    if name not in tables:
        raise InputError(unknown("table", name, tables))
    return to_csv(tables[name]) if suffix == ".csv" else to_markdown(tables[name])


def _write(path: Path, parts: Iterable[str]) -> None:
    """An earlier file stays whole until the new one is."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{path.name}.{os.getpid()}.part")
    try:
        with draft.open("w", encoding="utf-8", newline="") as file:
            file.writelines(parts)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
