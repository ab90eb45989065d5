"""The settings of a training run."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Recipe:
    """The defaults take about three CPU minutes on `contended`."""

    steps: int = 12_000_000  # of the environment, in trunks and branches
    seed: int = 0
    width: int = 48  # see `SchedulerPolicy`
    depth: int = 2
    episodes: int = 192  # trunks in a rollout
    branching: float = 1.0  # see `play_with_branches`
    pool_size: int = 1024
    fresh_episodes: int = 48  # that enter the pool before each rollout; making one costs as much as several branches
    batch_size: int = 256
    epochs: int = 2
    clip_range: float = 0.4
    learning_rate: float = 3e-3  # at the start; it falls to zero in a straight line
    temperature: float = 0.005  # what a unit of entropy is worth, as a share of the score that episodes lose
    averaging: float = 0.1  # the share of the newest weights in the running mean, which is the policy that is saved
    validation_episodes: int = 300
    checkpoint_every: int = 10  # rollouts
