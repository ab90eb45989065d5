"""Checks that a chat template suits training, and a template that does."""

from __future__ import annotations

from importlib.resources import files
from typing import Any

from asynctool_env.core.errors import InputError, require
from asynctool_env.integrations.tool_check import renders_tools

_END_OF_TURN = "<|im_end|>"


def use_tool_template(tokenizer: Any) -> Any:
    """Give the tokenizer of a ChatML model, such as SmolLM2 or Qwen, a template that suits training, and return it.

    The template shows tools, calls and results, never rewrites an earlier turn, and marks the assistant's tokens for
    `assistant_only_loss`, except in a message with `"weight": 0`. `save_pretrained` keeps it.
    """
    if tokenizer.eos_token != _END_OF_TURN:
        raise InputError(
            f"the tool template is for models that end a turn with {_END_OF_TURN}, not {tokenizer.eos_token}: "
            "keep this model's own template, or set tokenizer.chat_template to one in its format"
        )
    tokenizer.chat_template = (files("asynctool_env.integrations") / "tool_template.jinja").read_text(encoding="utf-8")
    # Despite its name, this is the parser of replies with <tool_call> tags, which TRL's tool loop needs.
    tokenizer.response_template = require("trl.chat_template_utils", "finetune").qwen3_template
    return tokenizer


def check_tools(tokenizer: Any) -> None:
    if not renders_tools(tokenizer):
        raise InputError(
            "this chat template drops tools, so the model would never see them: call "
            'asynctool_env.integrations.trl.use_tool_template(tokenizer), or use Rollouts with protocol="text"'
        )


def check_turns(tokenizer: Any) -> None:
    """A reply is sampled up to the end-of-sequence token, so that must be what the template ends one with."""
    if not tokenizer.chat_template:
        raise InputError("the tokenizer has no chat template: start from an instruction-tuned model")
    chat = [{"role": "user", "content": "Go."}, {"role": "assistant", "content": "probe_replied"}]
    ending = tokenizer.apply_chat_template(chat, tokenize=False).rpartition("probe_replied")[2].strip()
    if not tokenizer.eos_token or not ending.startswith(tokenizer.eos_token):
        raise InputError(
            f"the chat template ends a reply with {ending[:40]!r}, not with {tokenizer.eos_token!r}: "
            "set tokenizer.eos_token to the token that ends a turn"
        )
