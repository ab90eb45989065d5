"""What the agents add to the environment's own prompt."""

from __future__ import annotations

from collections.abc import Sequence

from asynctool_env.views.conversation import Message

REACT = 'Begin each reply with "Thought:" and a few sentences on what you know and what to do next. Then act.'
JSON_CALL = 'Reply with one call, as JSON: {"action": {"name": "<tool>", "arguments": {...}}}.'
JSON_THOUGHT = 'Put your reasoning first, under the key "thought".'

AFTER_DEMONSTRATION = "A new episode begins."
FAILED_TRY = (
    "You have tried this episode once, and failed. It starts again from the beginning. Your first try:\n"
    "<first_try>\n{transcript}\n</first_try>"
)
REFLECT = "Make no call. Write yourself brief notes for the second try: what went wrong, and what to do instead."
NOTES = (
    "You have tried this episode once, and failed. It starts again from the beginning. Your notes:\n"
    "<notes>\n{notes}\n</notes>"
)


def without_format(system: str) -> str:
    """An environment's system prompt, less its line on how to reply."""
    return "\n".join(line for line in system.split("\n") if not line.startswith("Reply with"))


def transcript(messages: Sequence[Message]) -> str:
    """Turns as plain text, which needs no chat template and offers no call to answer."""
    lines = []
    for message in messages:
        calls = [
            f"{call['function']['name']} {call['function']['arguments']}" for call in message.get("tool_calls", ())
        ]
        speaker = "You" if message["role"] == "assistant" else "Environment"
        lines.append(f"{speaker}: {' '.join(filter(None, [message['content'], *calls]))}")
    return "\n".join(lines)
