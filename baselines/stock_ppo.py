"""What stock MaskablePPO with the default MLP reaches on `contended`, beside the same with `SchedulerPolicy`."""

import tempfile
import time

import torch
from figures import save
from sb3_contrib import MaskablePPO

from asynctool_env import evaluate
from asynctool_env.baselines import SchedulerPolicy
from asynctool_env.integrations import BatchVecEnv

STEPS = 200_000


def run(policy):
    start = time.process_time()
    env = BatchVecEnv("AsyncTool/ToolsPolicy-v0", 64)
    model = MaskablePPO(policy, env, n_steps=64, batch_size=256, n_epochs=4, gamma=1.0, seed=0, device="cpu")
    model.learn(STEPS)
    seconds = time.process_time() - start
    with tempfile.TemporaryDirectory() as folder:
        model.save(f"{folder}/model.zip")
        summary = evaluate({"model": f"learned:{folder}/model.zip"})["model"]
    return {"cpu_seconds": seconds, **{name: summary[name] for name in ("success", "score", "time_ratio")}}


if __name__ == "__main__":
    torch.set_num_threads(1)
    save(
        "stock_ppo",
        {"steps": STEPS, "MultiInputPolicy": run("MultiInputPolicy"), "SchedulerPolicy": run(SchedulerPolicy)},
    )
