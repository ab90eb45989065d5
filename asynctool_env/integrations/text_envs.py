"""Text environments of whichever world a suite belongs to."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import gymnasium as gym

from asynctool_env.core.errors import InputError
from asynctool_env.envs.registration import env_id
from asynctool_env.suites.episodes import Episodes


def text_envs(
    suite: Any, protocol: str = "text", tokens_per_tick: int | None = None, **settings: Any
) -> Callable[[], Any]:
    """A maker of environments that share one loaded suite. `settings` are those of `Episodes`, and are checked here."""
    if isinstance(suite, Episodes) and settings:
        raise InputError(f"give {min(settings)}= to Episodes, or name the suite")
    episodes = suite if isinstance(suite, Episodes) else Episodes(suite, **settings)
    make = functools.partial(
        gym.make,
        env_id(episodes.suite.world, "text"),
        suite=episodes,
        protocol=protocol,
        tokens_per_tick=tokens_per_tick,
    )
    make().reset(seed=0)
    return make
