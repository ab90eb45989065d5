"""What Stable-Baselines3's trainers reach on the flat view with every default, beside rules and blind play.

Models are kept in runs/stock_trainers/, and one that is there is not trained again. With --score nothing is
trained, and the models that are there are scored.
"""

import json
import sys
import time
from pathlib import Path

import gymnasium as gym
import numpy as np
import torch
from figures import save
from gymnasium.wrappers import TransformObservation
from stable_baselines3 import A2C, DQN, PPO

from asynctool_env import evaluate
from asynctool_env.worlds.tools.flat.layout import EPISODE_FEATURES, MOVE_FEATURES, ROWS

ID, FOLDER = "AsyncTool/ToolsFlat-v0", Path("runs/stock_trainers")
#: The features that hold a rule's index, or that rest on the order which one gives.
INDICES = {"task_priority", "blocking", "regret", "priority_regret", "rival_start", "queued_slack", "queueing"}
RAW = np.array([name not in INDICES for name in MOVE_FEATURES * ROWS + EPISODE_FEATURES], np.float32)


def without_indices():
    env = gym.make(ID)
    return TransformObservation(env, lambda observation: observation * RAW, env.observation_space)


#: By name: the suite, the steps after which the model is scored, and what makes it.
RUNS = {
    "PPO seed 0": ("contended", (100_000, 500_000), lambda: PPO("MlpPolicy", gym.make(ID), seed=0)),
    "PPO seed 1": ("contended", (100_000, 500_000), lambda: PPO("MlpPolicy", gym.make(ID), seed=1)),
    "PPO seed 2": ("contended", (100_000, 500_000), lambda: PPO("MlpPolicy", gym.make(ID), seed=2)),
    "DQN": ("contended", (100_000,), lambda: DQN("MlpPolicy", gym.make(ID), seed=0)),
    "A2C": ("contended", (100_000,), lambda: A2C("MlpPolicy", gym.make(ID), seed=0)),
    "PPO without indices": ("contended", (100_000,), lambda: PPO("MlpPolicy", without_indices(), seed=0)),
    "PPO on live": ("live", (100_000,), lambda: PPO("MlpPolicy", gym.make(ID, suite="live"), seed=0)),
}


class Player:
    view, needs = "flat", ("seed",)

    def __init__(self, choose):
        self.choose = choose

    def reset(self, observation, seed):
        self.generator = np.random.default_rng(seed)

    def act(self, observation):
        return self.choose(observation, self.generator)


def model_file(name, steps):
    return FOLDER / f"{name.replace(' ', '_')}_{steps}.zip"


def train(name):
    _, marks, make = RUNS[name]
    if model_file(name, marks[-1]).exists():
        return
    start, model = time.process_time(), make()
    for steps in marks:
        model.learn(steps - model.num_timesteps, reset_num_timesteps=False)
        model.save(model_file(name, steps))
        model_file(name, steps).with_suffix(".json").write_text(json.dumps(time.process_time() - start))


def figures(agent, suite):
    summary = evaluate({"agent": agent}, suite=suite)["agent"]
    return {name: summary[name] for name in ("success", "score", "time_ratio")}


def scored(name, steps):
    file = model_file(name, steps)
    agent = f"learned:{file}"
    if name == "PPO without indices":
        model = PPO.load(file)
        agent = Player(lambda observation, _: model.predict(observation * RAW, deterministic=True)[0])
    return figures(agent, RUNS[name][0]) | {"cpu_seconds": json.loads(file.with_suffix(".json").read_text())}


if __name__ == "__main__":
    torch.set_num_threads(1)
    torch.distributions.Distribution.set_default_validate_args(False)  # it saves time, and changes no number
    FOLDER.mkdir(parents=True, exist_ok=True)
    for name in () if "--score" in sys.argv else RUNS:
        train(name)
    others = {
        "random": Player(lambda _, generator: generator.integers(ROWS + 1)),
        "always 0": Player(lambda *_: 0),
        **{rule: rule for rule in ("critical-path", "weighted-shortest", "deadline-aware")},
    }
    result = {suite: {name: figures(agent, suite) for name, agent in others.items()} for suite in ("contended", "live")}
    for name, (suite, marks, _) in RUNS.items():
        reached = [steps for steps in marks if model_file(name, steps).exists()]
        result[suite] |= {f"{name}, {steps} steps": scored(name, steps) for steps in reached}
    save("stock_trainers", result)
