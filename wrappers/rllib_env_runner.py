"""Sample masked episodes of the policy view with RLlib's env runner, in this process. It does not start Ray.

python wrappers/rllib_env_runner.py
"""

import os

os.environ.setdefault("RAY_ENABLE_AUTO_CONNECT", "0")  # or any remote call would start Ray by itself

import gymnasium as gym
import numpy as np
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.env.single_agent_env_runner import SingleAgentEnvRunner
from ray.rllib.examples.rl_modules.classes.action_masking_rlm import ActionMaskingTorchRLModule
from ray.tune.registry import register_env


def create_env(config):
    """The policy view, with the observation that RLlib's masking module takes. `config` holds its settings."""
    # With the package's name in front, the id also resolves in a worker that has not imported it.
    env = gym.make("asynctool_env:AsyncTool/ToolsPolicy-v0", **config)
    arrays = env.observation_space
    flat, mask = gym.spaces.flatten_space(arrays), gym.spaces.Box(0, 1, (env.action_space.n,))

    def for_rllib(observation):
        features = gym.spaces.flatten(arrays, observation).astype(np.float32)
        return {"observations": features, "action_mask": observation["action_mask"].astype(np.float32)}

    features = gym.spaces.Box(flat.low.astype(np.float32), flat.high.astype(np.float32))
    return gym.wrappers.TransformObservation(env, for_rllib, gym.spaces.Dict(observations=features, action_mask=mask))


register_env("asynctool", create_env)
config = (
    PPOConfig()
    .environment("asynctool", env_config={"suite": "tiny"})
    .env_runners(num_env_runners=0, num_envs_per_env_runner=2)
    .rl_module(rl_module_spec=RLModuleSpec(module_class=ActionMaskingTorchRLModule))
    .debugging(seed=0)
)
episodes = SingleAgentEnvRunner(config=config).sample(num_episodes=4)
for episode in episodes:
    print(f"{len(episode)} steps, return {episode.get_return():.4f}, score {episode.get_infos(-1)['score']:.4f}")
