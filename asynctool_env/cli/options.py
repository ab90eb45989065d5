"""Flags that several commands share."""

from __future__ import annotations

import argparse
from typing import Any

from asynctool_env.suites.catalogue import SUITES
from asynctool_env.suites.episodes import Episodes


def positive(text: str) -> int:
    if not (text.isascii() and text.isdigit() and int(text) > 0):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of 1 or more")
    return int(text)


def natural(text: str) -> int:
    if not (text.isascii() and text.isdigit()):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of 0 or more")
    return int(text)


def add_suite_arguments(parser: argparse.ArgumentParser, default: str = "contended") -> None:
    group = parser.add_argument_group("episodes")
    group.add_argument("--suite", default=default, help=f"{', '.join(SUITES)}, or a scenario file (default: {default})")
    group.add_argument("--latency", help="3, 0-4, per-tool or lognormal[:SIGMA], in place of the suite's")
    group.add_argument("--time-limit", type=positive, metavar="TICKS", help="in place of each episode's")
    group.add_argument("--hazards", help="none, all, types separated by commas, or a JSON object of settings")
    group.add_argument("--hints", help="none, label, on-error or start")
    group.add_argument(
        "--toolkit", action="append", default=[], metavar="MODULE:CLASS", help="a toolkit that the scenario file names"
    )


def suite_settings(arguments: argparse.Namespace) -> dict[str, Any]:
    """The flags of `add_suite_arguments`, as keyword arguments for `Episodes` or an environment."""
    overrides = {name: getattr(arguments, name) for name in ("latency", "time_limit", "hazards", "hints")}
    given = {name: value for name, value in overrides.items() if value is not None}
    return {"suite": arguments.suite, "toolkits": arguments.toolkit, **given}


def episodes_of(arguments: argparse.Namespace, split: str) -> Episodes:
    return Episodes(split=split, **suite_settings(arguments))
