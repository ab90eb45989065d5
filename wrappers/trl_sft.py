"""Fine-tune a ChatML model on exported transcripts with TRL's SFTTrainer.

asynctool export sft --suite tiny --episodes 500 --out tiny.jsonl
python wrappers/trl_sft.py HuggingFaceTB/SmolLM2-135M-Instruct tiny.jsonl runs/sft
"""

import argparse
import os

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

import torch
from datasets import Dataset
from transformers import AutoModelForCausalLM, AutoTokenizer
from trl import SFTConfig, SFTTrainer

from asynctool_env.integrations.trl import use_tool_template

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("model")
parser.add_argument("rows")
parser.add_argument("out")
arguments = parser.parse_args()

gpu = torch.cuda.is_available()
settings = SFTConfig(
    arguments.out,
    num_train_epochs=1,
    per_device_train_batch_size=1,
    learning_rate=1e-4,
    assistant_only_loss=True,  # the template's marks leave out results, and replies with "weight": 0
    max_length=None,  # the default would cut the ends off long episodes
    use_cpu=not gpu,
    bf16=gpu,
    gradient_checkpointing=gpu,
    save_strategy="no",
    report_to="none",
)
trainer = SFTTrainer(
    AutoModelForCausalLM.from_pretrained(arguments.model, dtype=torch.float32),
    args=settings,
    train_dataset=Dataset.from_json(arguments.rows),
    processing_class=use_tool_template(AutoTokenizer.from_pretrained(arguments.model)),
)
trainer.train()
trainer.save_model()
