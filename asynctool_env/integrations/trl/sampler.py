"""Samples the turns of several conversations as one batch. This module needs torch, so it is imported on use."""

from __future__ import annotations

import sys
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import torch

from asynctool_env.integrations.decoding import Decoder, Job

_SEED_RANGE = 2**62


class Sampler:
    """Writes replies as an `hf:` agent does. It keeps what it has computed, so it serves one set of weights only."""

    def __init__(self, model: Any, stop_token: int, temperature: float) -> None:
        # A conversation's new turn replaces its last, so the batch bounds the cache.
        self._decoder, self._temperature = Decoder(model, {stop_token}, cache_bytes=sys.maxsize), temperature

    def sample(
        self, conversations: Mapping[Any, Sequence[int]], limits: Mapping[Any, int]
    ) -> dict[Hashable, list[int]]:
        """A reply to each conversation, of at most its limit, with the stop token if that came."""
        # Trainers seed torch's own generator, and restore it on resuming.
        seeds = torch.randint(_SEED_RANGE, (len(conversations),)).tolist()
        jobs = {
            name: Job(list(ids), limits[name], self._temperature, seed)
            for (name, ids), seed in zip(conversations.items(), seeds, strict=True)
        }
        self._decoder.run(list(jobs.values()))
        return {name: job.reply for name, job in jobs.items()}
