"""`asynctool export`: write a suite out. Each kind of export has a function that adds its arguments."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterable
from typing import Any

from asynctool_env.cli.options import add_suite_arguments, episodes_of, positive
from asynctool_env.core.errors import InputError
from asynctool_env.suites.episodes import SPLITS, Episodes
from asynctool_env.suites.files import write_suite


def add_arguments(parser: argparse.ArgumentParser) -> None:
    kinds = parser.add_subparsers(dest="kind", required=True, metavar="KIND")
    _add_scenarios(kinds.add_parser("scenarios", help="a scenario file, which --suite takes"))


def run(arguments: argparse.Namespace) -> None:
    arguments.export(arguments)


def _add_selection(parser: argparse.ArgumentParser, split: str) -> None:
    """The flags that say which episodes go where."""
    add_suite_arguments(parser)
    parser.add_argument("--split", choices=SPLITS, default=split, help=f"(default: {split})")
    parser.add_argument("--episodes", type=positive, metavar="N", help="the first N (default: all of a finite split)")
    parser.add_argument("--out", required=True, metavar="FILE", help="JSON Lines; replaced only once it is complete")


def _selection(arguments: argparse.Namespace) -> tuple[Episodes, range]:
    episodes = episodes_of(arguments, arguments.split)
    counts = [count for count in (arguments.episodes, episodes.size) if count is not None]
    if not counts:
        raise InputError(f"the train split of {episodes.suite.name} is endless: say how many with --episodes N")
    return episodes, range(min(counts))


def _add_scenarios(parser: argparse.ArgumentParser) -> None:
    _add_selection(parser, split="test")
    parser.set_defaults(export=_export_scenarios)


def _export_scenarios(arguments: argparse.Namespace) -> None:
    episodes, numbers = _selection(arguments)
    scenarios: Iterable[Any] = (episodes[number] for number in numbers)
    count = write_suite(arguments.out, scenarios)
    print(f"Wrote {count} scenarios to {arguments.out}.", file=sys.stderr)
