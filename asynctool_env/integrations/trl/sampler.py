"""Samples the turns of several conversations as one batch. This module needs torch, so it is imported on use."""

from __future__ import annotations

import inspect
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import torch
from transformers.cache_utils import DynamicCache, DynamicLayer


class Sampler:
    """Keeps one key-value cache from turn to turn, so each token is computed once, and a shared opening once for all.

    Rows grow at different rates, and the attention mask hides the gaps between their tokens. A sliding window or a
    recurrent layer would count those gaps, so such a model reads the conversations afresh in each turn.
    """

    def __init__(self, model: Any, stop_token: int, temperature: float) -> None:
        self._model, self._stop_token, self._temperature = model, stop_token, temperature
        accepted = inspect.signature(type(model).forward).parameters
        self._options = {"logits_to_keep": 1} if "logits_to_keep" in accepted else {}
        self._cache_keyword = "cache" if "cache" in accepted else "past_key_values"  # renamed within transformers 5
        self._keeps_cache = all(type(layer) is DynamicLayer for layer in DynamicCache(config=model.config).layers)
        self._names: list[Hashable] = []  # of the cache's rows

    @torch.no_grad()
    def sample(
        self, conversations: Mapping[Any, Sequence[int]], limits: Mapping[Any, int]
    ) -> dict[Hashable, list[int]]:
        """A reply to each conversation, of at most its limit, with the stop token if that came.

        After the first turn, each must be a conversation of the turn before, followed by its reply and by more.
        """
        logits = self._go_on(conversations) if self._names and self._keeps_cache else self._begin(conversations)
        self._names = list(conversations)
        replies: list[list[int]] = [[] for _ in conversations]
        most = [limits[name] for name in conversations]
        writing = set(range(len(replies)))
        while True:
            chosen = torch.multinomial(torch.softmax(logits / self._temperature, dim=-1), 1)[:, 0].tolist()
            for row in writing:
                replies[row].append(chosen[row])
            writing = {row for row in writing if chosen[row] != self._stop_token and len(replies[row]) < most[row]}
            if not writing:
                return dict(zip(conversations, replies, strict=True))
            logits = self._read([[token] if row in writing else [] for row, token in enumerate(chosen)])

    def _begin(self, conversations: Mapping[Any, Sequence[int]]) -> torch.Tensor:
        distinct = list(dict.fromkeys(map(tuple, conversations.values())))
        self._cache = DynamicCache(config=self._model.config)
        self._mask = self._tensor([[] for _ in distinct])
        logits = self._read(distinct)
        return logits[self._select([distinct.index(tuple(ids)) for ids in conversations.values()])]

    def _go_on(self, conversations: Mapping[Any, Sequence[int]]) -> torch.Tensor:
        if list(conversations) != self._names:
            self._select([self._names.index(name) for name in conversations])
        known = self._mask.sum(dim=1).tolist()
        return self._read([ids[count:] for ids, count in zip(conversations.values(), known, strict=True)])

    def _select(self, rows: list[int]) -> torch.Tensor:
        index = self._tensor(rows)
        self._cache.reorder_cache(index)
        self._mask = self._mask[index]
        return index

    def _read(self, rows: Sequence[Sequence[int]]) -> torch.Tensor:
        """Add tokens to each row of the cache, and return the logits that follow them."""
        width = max(map(len, rows))
        tokens = self._tensor([[self._stop_token] * (width - len(row)) + list(row) for row in rows])
        real = self._tensor([[0] * (width - len(row)) + [1] * len(row) for row in rows])
        self._mask = torch.cat([self._mask, real], dim=1)
        positions = (self._mask.cumsum(dim=1)[:, -width:] - 1).clamp(min=0)
        inputs = {"attention_mask": self._mask, "position_ids": positions, self._cache_keyword: self._cache}
        return self._model(tokens, use_cache=True, **inputs, **self._options).logits[:, -1].float()

    def _tensor(self, values: list[Any]) -> torch.Tensor:
        return torch.tensor(values, dtype=torch.long, device=self._model.device)
