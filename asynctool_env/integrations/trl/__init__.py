"""Adapters for TRL's trainers. Importing this package loads neither TRL nor torch.

`Rollouts` is a `rollout_func`: the model sees what it sees in `asynctool eval`. `environment_factory` leaves the turns
to TRL's own tool loop. Both take their episodes from a `seed_dataset`.
"""

from asynctool_env.integrations.trl.environment import EpisodeTools, environment_factory
from asynctool_env.integrations.trl.rollouts import Rollouts, score_reward
from asynctool_env.integrations.trl.seeds import seed_dataset
from asynctool_env.integrations.trl.templates import use_tool_template

__all__ = ["EpisodeTools", "Rollouts", "environment_factory", "score_reward", "seed_dataset", "use_tool_template"]
