"""Train a model on the score with TRL's GRPOTrainer. It sees the same text as in `asynctool eval --agent hf:OUT`.

python wrappers/trl_grpo.py runs/sft runs/grpo
"""

import argparse
import os

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

import torch
from trl import GRPOConfig, GRPOTrainer

from asynctool_env.integrations.trl import Rollouts, score_reward, seed_dataset

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("model")
parser.add_argument("out")
parser.add_argument("--suite", default="tiny")
parser.add_argument("--steps", type=int, default=100)
parser.add_argument("--max-tokens", type=int, default=1024, help="after the opening, results included")
arguments = parser.parse_args()

gpu = torch.cuda.is_available()
settings = GRPOConfig(
    arguments.out,
    max_steps=arguments.steps,
    num_generations=4,
    per_device_train_batch_size=4,
    max_completion_length=arguments.max_tokens,
    learning_rate=1e-5,
    use_cpu=not gpu,
    bf16=gpu,
    gradient_checkpointing=gpu,
    save_strategy="no",
    report_to="none",
)
trainer = GRPOTrainer(
    arguments.model,
    args=settings,
    train_dataset=seed_dataset(arguments.steps),
    rollout_func=Rollouts(arguments.suite),
    reward_funcs=score_reward,
)
trainer.train()
trainer.save_model()
