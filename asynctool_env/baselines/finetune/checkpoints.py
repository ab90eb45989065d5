"""Loading, placing and saving a model, as both stages of fine-tuning do."""

from __future__ import annotations

import contextlib
import json
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from asynctool_env.core.errors import InputError, require
from asynctool_env.core.files import read_text
from asynctool_env.core.heap import keep_freed_memory
from asynctool_env.integrations.chat_tokens import only_appends

if TYPE_CHECKING:
    from transformers import PreTrainedModel, PreTrainedTokenizerBase

_MAX_TEMPLATE_BYTES = 1 << 20


@dataclass(frozen=True, kw_only=True)
class Tuning:
    """The settings that SFT and GRPO share."""

    lora: bool = False
    seed: int = 0
    device: str | None = None  # "cpu", "cuda" or "mps"; by default the best that there is
    chat_template: str | None = None  # a Jinja file, in place of the model's own template

    def _chosen_device(self) -> str:
        torch = require("torch", "finetune")
        available = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
        device = self.device or next(name for name, is_there in available.items() if is_there)
        if not available[device]:
            raise InputError(f"torch finds no {device} device: leave --device out")
        return device

    def _halves_on_cpu(self) -> bool:
        """Whether the frozen weights are kept in bfloat16, which is several times slower on a CPU not made for it."""
        cpu = require("torch", "finetune").cpu
        capabilities = cpu.get_capabilities() if hasattr(cpu, "get_capabilities") else {}  # older torch has none
        is_quick = any(capabilities.get(name) for name in ("avx512_bf16", "amx_bf16"))
        return self.lora and is_quick and self._chosen_device() == "cpu"

    def trainer_arguments(self) -> dict[str, object]:
        torch, device = require("torch", "finetune"), self._chosen_device()
        return {
            "use_cpu": device == "cpu",  # otherwise the trainer takes the accelerator that there is
            "bf16": torch.cuda.is_bf16_supported() if device == "cuda" else self._halves_on_cpu(),
            "optim": "adamw_torch_fused",
            "save_total_limit": 2,
            "dataloader_pin_memory": False,
            "report_to": "none",
            "seed": self.seed,
        }

    def load(self, name: str) -> tuple[PreTrainedTokenizerBase, PreTrainedModel]:
        """A tokenizer, and a model in which either low-rank adapters or all but the embeddings are trained."""
        torch, transformers = require("torch", "finetune"), require("transformers", "finetune")
        from asynctool_env.integrations.attention import quicken_on_cpu

        dtype = torch.bfloat16 if self._halves_on_cpu() else torch.float32
        transformers.set_seed(self.seed)
        keep_freed_memory()
        template = self.chat_template and read_text(self.chat_template, _MAX_TEMPLATE_BYTES)
        try:
            tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
            model = transformers.AutoModelForCausalLM.from_pretrained(
                name, dtype=dtype, use_safetensors=True, trust_remote_code=False, attn_implementation="sdpa"
            )
        except Exception as error:  # the hub, safetensors and torch each have errors of their own
            raise InputError(f"cannot load the model {name!r}: {str(error)[:300]}") from error
        _set_template(tokenizer, template)
        if self._chosen_device() == "cpu":
            quicken_on_cpu(model)
        if self.lora:
            peft = require("peft", "finetune")
            adapters = peft.LoraConfig(r=16, lora_alpha=32, target_modules="all-linear")
            return tokenizer, peft.get_peft_model(model, adapters)
        model.get_input_embeddings().requires_grad_(False)
        return tokenizer, model


def _set_template(tokenizer: PreTrainedTokenizerBase, given: str | None) -> None:
    """The template is saved with the model, so that it is evaluated on the text that it was trained on."""
    tokenizer.chat_template = given or tokenizer.chat_template
    if not tokenizer.chat_template:
        raise InputError("the model has no chat template: start from an instruction-tuned one, or give --chat-template")
    if not given and not only_appends(tokenizer):
        with contextlib.suppress(ValueError):  # TRL has none for this model
            found = require("trl.chat_template_utils", "finetune").get_training_chat_template(tokenizer)
            tokenizer.chat_template = found or tokenizer.chat_template
    if not only_appends(tokenizer):
        raise InputError(
            "the chat template rewrites earlier turns, so the model would be trained on text that it never sees: "
            "give --chat-template FILE with one that only appends"
        )


def last_whole_checkpoint(folder: Path) -> str | None:
    """The latest checkpoint that a kill did not cut short. The trainer writes its state last."""
    for checkpoint in sorted(folder.glob("checkpoint-*"), key=lambda path: -int(path.name.rpartition("-")[2])):
        with contextlib.suppress(OSError, ValueError):
            json.loads((checkpoint / "trainer_state.json").read_text(encoding="utf-8"))
            return str(checkpoint)
    return None


def save_model(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, folder: Path) -> None:
    """Write a checkpoint that plays as `hf:FOLDER`, with any adapters merged. It appears whole or not at all."""
    partial = folder.with_name(f"{folder.name}.partial")
    model.float()  # in bfloat16, rounding would lose much of what the adapters add
    (model.merge_and_unload() if hasattr(model, "merge_and_unload") else model).save_pretrained(partial)
    tokenizer.save_pretrained(partial)
    for weights in partial.glob("*.safetensors"):  # they are written for their owner alone, whatever the umask
        shutil.copymode(partial / "config.json", weights)
    partial.rename(folder)
