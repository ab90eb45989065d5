"""Train a ChatML model with GRPOTrainer's own tool loop, in which it calls five fixed tools natively.

python wrappers/trl_grpo_tools.py HuggingFaceTB/SmolLM2-360M-Instruct runs/grpo-tools
"""

import argparse
import os

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

import torch
from transformers import AutoTokenizer
from trl import GRPOConfig, GRPOTrainer

from asynctool_env.integrations.trl import environment_factory, seed_dataset, use_tool_template

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("model")
parser.add_argument("out")
parser.add_argument("--suite", default="tiny")
parser.add_argument("--steps", type=int, default=100)
parser.add_argument("--max-tokens", type=int, default=1024, help="after the opening, results included")
arguments = parser.parse_args()

tokenizer = use_tool_template(AutoTokenizer.from_pretrained(arguments.model))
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
    processing_class=tokenizer,
    environment_factory=environment_factory(tokenizer, arguments.suite),
)
trainer.train()
trainer.save_model()
