"""What an agent may ask of a model, and what it gets back."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from asynctool_env.core.errors import InputError

Messages = Sequence[Mapping[str, Any]]  # in OpenAI's form
Tools = Sequence[Mapping[str, Any]]  # {"type": "function", "function": {"name": ..., "parameters": ...}}
Schema = Mapping[str, Any]  # a JSON Schema


@dataclass(frozen=True, slots=True)
class Completion:
    """One reply and what it cost."""

    message: dict[str, Any]  # an assistant message that a text environment can take as its action
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cut_off: bool = False  # the reply ran into the limit on tokens
    format_error: str | None = None  # why the server refused the model's call; `message` then holds a broken one
    cached_tokens: int = 0  # those of the prompt that were not computed again
    estimated: bool = False  # the server gave no counts, so they are a quarter of the characters


class ContextOverflow(RuntimeError):
    """The conversation no longer fits the model. That ends the episode, not the run, and trying again is no use."""


class Model(Protocol):
    """A chat model. One object serves many threads at once."""

    def complete(
        self, messages: Messages, tools: Tools | None = None, *, schema: Schema | None = None, seed: int | None = None
    ) -> Completion:
        """Write the next assistant message.

        `tools` are offered natively, `schema` confines the text to matching JSON, and `seed` fixes the sampling as far
        as the model allows. Raises `ContextOverflow`, or `Outage` for a failure that is not the model's.
        """


def check_sampling(temperature: float | None, max_tokens: int) -> None:
    if temperature is not None and not 0 <= temperature < math.inf:
        raise InputError(f"the temperature must be 0 or more, not {temperature}")
    if max_tokens < 1:
        raise InputError(f"max_tokens must be 1 or more, not {max_tokens}")
