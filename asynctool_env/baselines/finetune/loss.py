"""The loss on several transcripts, with the prompt that they share computed once. Short episodes are half prompt."""

from __future__ import annotations

import inspect
from collections.abc import Sequence
from itertools import takewhile
from typing import Any

import torch
import transformers

from asynctool_env.integrations.chat_tokens import ChatTokens

# transformers 5 renamed this argument.
_CACHE = "cache" if "cache" in inspect.signature(transformers.LlamaModel.forward).parameters else "past_key_values"


def shared_prompt_loss(model: Any, chats: Sequence[ChatTokens]) -> Any:
    """The mean cross-entropy of the model's own tokens. Logits are computed for those alone."""
    columns = zip(*(chat.ids for chat in chats), strict=False)
    common = [column[0] for column in takewhile(lambda column: len(set(column)) == 1, columns)]
    # Each transcript keeps the token before its first own one, from which that one is predicted.
    shared = min(len(common), *(chat.own.index(1) - 1 for chat in chats))
    # A sliding window drops old keys, so its cache cannot be wound back to the prompt.
    if len(chats) == 1 or getattr(model.config, "sliding_window", None):
        shared = 0
    cache = None
    if shared:
        prompt = torch.tensor([common[:shared]], device=model.device)
        cache = transformers.DynamicCache(config=model.config)
        model(input_ids=prompt, use_cache=True, logits_to_keep=1, **{_CACHE: cache})
    total = 0
    for chat in chats:
        ids = torch.tensor(chat.ids[shared:], device=model.device)
        own = torch.tensor(chat.own[shared:], device=model.device).nonzero()[:, 0]
        output = model(input_ids=ids[None], use_cache=bool(shared), logits_to_keep=own - 1, **{_CACHE: cache})
        total += torch.nn.functional.cross_entropy(output.logits[0].float(), ids[own], reduction="sum")
        if cache is not None:
            cache.crop(-len(ids))
    return total / sum(sum(chat.own) for chat in chats)
