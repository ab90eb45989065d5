"""A conversation as token ids that only ever grow, with a mask for the tokens that the model wrote."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from asynctool_env.core.errors import InputError

Messages = Sequence[Mapping[str, Any]]


class ChatTokens:
    """Follows one conversation turn by turn. Each piece of text is tokenised once, so earlier tokens never change.

    Call `prompt` before each of the model's turns, and `reply` or `sampled` after it.
    """

    def __init__(self, tokenizer: Any, tools: Sequence[Mapping[str, Any]] | None = None) -> None:
        self._tokenizer, self._tools = tokenizer, tools
        self._text = ""
        self.ids: list[int] = []
        self.own: list[int] = []  # 1 for each token that the model wrote, its end-of-turn token included

    def prompt(self, messages: Messages) -> None:
        """Add what is new in `messages`, up to where the model starts to write."""
        self._add(self._new_text(messages, open_turn=True), own=0)

    def reply(self, messages: Messages, learn: bool = True) -> None:
        """Add the assistant message that ends `messages`, as if the model had written it."""
        self._add(self._turn_text(messages), own=int(learn))

    def sampled(self, messages: Messages, ids: Sequence[int]) -> None:
        """Add the tokens that the model sampled for the assistant message that ends `messages`.

        They stay as they were sampled, even where tokenising their text would give others.
        """
        self._text += self._turn_text(messages)
        self.ids += ids
        self.own += [1] * len(ids)
        if not ids or ids[-1] != self._tokenizer.eos_token_id:  # it was cut off, so the turn is ended for it
            self.ids.append(self._tokenizer.eos_token_id)
            self.own.append(0)

    def _turn_text(self, messages: Messages) -> str:
        """The last message up to its end-of-turn token. What the template puts after that is not the model's."""
        text, end = self._new_text(messages, open_turn=False), self._tokenizer.eos_token
        return text[: text.rindex(end) + len(end)] if end in text else text

    def _new_text(self, messages: Messages, open_turn: bool) -> str:
        text = self._tokenizer.apply_chat_template(
            list(messages), tools=self._tools, tokenize=False, add_generation_prompt=open_turn
        )
        if not text.startswith(self._text):
            raise InputError(
                "this chat template rewrites earlier turns, so a model would be trained on text that it never saw: "
                "give the tokenizer a template that only appends"
            )
        return str(text[len(self._text) :])

    def _add(self, text: str, own: int) -> None:
        ids = self._tokenizer.encode(text, add_special_tokens=False)
        self._text += text
        self.ids += ids
        self.own += [own] * len(ids)


def tokenise(tokenizer: Any, messages: Messages, tools: Sequence[Mapping[str, Any]] | None = None) -> ChatTokens:
    """A finished transcript, up to its last assistant message. One with `"weight": 0` is not marked as the model's."""
    tokens = ChatTokens(tokenizer, tools)
    for place, message in enumerate(messages):
        if message["role"] == "assistant":
            tokens.prompt(messages[:place])
            tokens.reply(messages[: place + 1], learn=message.get("weight", 1) != 0)
    return tokens
