"""Train one policy that all the agents of a PettingZoo team share, with sb3-contrib's MaskablePPO.

python wrappers/sb3_team.py --out team.zip
"""

import argparse

import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import VecNormalize

from asynctool_env.baselines import TeamPolicy
from asynctool_env.envs import kitchen_team, tools_team
from asynctool_env.integrations import TeamVecEnv

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--world", choices=["tools", "kitchen"], default="tools")
parser.add_argument("--steps", type=int, default=300_000, help="of single agents")
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--out", help="where to save the model")
arguments = parser.parse_args()

torch.set_num_threads(1)  # more only slow a network this small
make_team, policy = (tools_team, TeamPolicy) if arguments.world == "tools" else (kitchen_team, "MultiInputPolicy")
envs = VecNormalize(TeamVecEnv(make_team, teams=32), norm_obs=False, gamma=1.0)
model = MaskablePPO(
    policy,
    envs,
    learning_rate=lambda left: 4e-3 * left,
    n_steps=32,
    batch_size=512,
    n_epochs=3,
    gamma=1.0,  # the rewards already pay for time
    gae_lambda=0.85,
    seed=arguments.seed,
).learn(arguments.steps)
if arguments.out:
    model.save(arguments.out)

team = make_team(split="test")
observations, _ = team.reset(options={"episode": 0})
while team.agents:
    actions = {
        agent: model.predict(arrays, action_masks=arrays["action_mask"], deterministic=True)[0]
        for agent, arrays in observations.items()
    }
    observations, _, _, _, infos = team.step(actions)
print(f"test episode 0: score {infos[team.possible_agents[0]]['score']:.4f}")
