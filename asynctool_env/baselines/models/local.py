"""A Hugging Face model in this process."""

from __future__ import annotations

import functools
import threading
from typing import TYPE_CHECKING

from asynctool_env.baselines.models.batching import Batcher
from asynctool_env.baselines.models.failures import describe
from asynctool_env.baselines.models.protocol import Completion, ContextOverflow
from asynctool_env.baselines.models.settings import Settings
from asynctool_env.baselines.models.templates import ChatTemplate
from asynctool_env.chat.messages import Message, Messages, Schema, Tools
from asynctool_env.core.errors import InputError, Outage, require
from asynctool_env.core.heap import return_freed_memory

if TYPE_CHECKING:
    from llguidance import LLMatcher, LLTokenizer
    from transformers import PreTrainedModel, PreTrainedTokenizerBase

BATCH_SIZE = 16  # the most replies written at once
CACHE_BYTES = 2**31  # for the keys and values of earlier turns
_SEED_RANGE = 2**63


class LocalModel:
    """A `Model` from the hub or a folder. Calls made at once from several threads are answered as one batch.

    Only safetensors weights are loaded, and no code from the model's repository is run. The reply is the model's text;
    any calls in it are left for the environment to read.
    """

    def __init__(self, name: str, settings: Settings) -> None:
        self.name, self.settings = name, settings
        self._torch = require("torch", "hf")
        return_freed_memory()
        self._tokenizer, model = _load(name, settings)
        self.template = ChatTemplate(self._tokenizer, name)
        self._tokenizer_lock = threading.Lock()
        self._config = model.config.get_text_config()
        configured = model.generation_config.eos_token_id
        stop_tokens = [self._tokenizer.eos_token_id, *(configured if isinstance(configured, list) else [configured])]
        self._stop_tokens = {token for token in stop_tokens if token is not None}

        from asynctool_env.integrations.attention import quicken_on_cpu
        from asynctool_env.integrations.decoding import Decoder

        quicken_on_cpu(model)
        self._batcher = Batcher(Decoder(model, self._stop_tokens, CACHE_BYTES).run, BATCH_SIZE)

    def complete(
        self, messages: Messages, tools: Tools | None = None, *, schema: Schema | None = None, seed: int | None = None
    ) -> Completion:
        """See `Model.complete`."""
        from asynctool_env.integrations.decoding import Job

        max_tokens, temperature = self.settings.max_tokens, self.settings.temperature or 0.0
        with self._tokenizer_lock:
            prompt = self._tokenizer.encode(
                self.template.render(messages, tools), add_special_tokens=False, verbose=False
            )
            matcher = None if schema is None else self._matcher(schema)
        context = getattr(self._config, "max_position_embeddings", None) or len(prompt) + max_tokens
        if len(prompt) >= context:
            raise ContextOverflow(f"the conversation has {len(prompt)} tokens, and {self.name} takes {context}")
        seed = None if seed is None else int(seed) % _SEED_RANGE
        job = Job(prompt, min(max_tokens, context - len(prompt)), temperature, seed, matcher)
        try:
            self._batcher.submit(job)
        except self._torch.OutOfMemoryError:
            raise Outage(f"{self.name} ran out of memory: lower the concurrency") from None
        cut_off = job.reply[-1] not in self._stop_tokens
        with self._tokenizer_lock:
            # Special tokens stay, since some dialects mark their calls with them.
            text = self._tokenizer.decode(job.reply if cut_off else job.reply[:-1], skip_special_tokens=False)
        message: Message = {"role": "assistant", "content": text}
        return Completion(message, len(prompt), len(job.reply), cut_off, job.cached_tokens)

    def _matcher(self, schema: Schema) -> LLMatcher:
        matcher_class = require("llguidance", "hf").LLMatcher
        # Left free to choose its white space, a small model writes nothing else.
        layout = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}
        grammar = matcher_class.grammar_from_json_schema(dict(schema), defaults=layout)
        matcher = matcher_class(self._vocabulary, grammar, log_level=0)
        if matcher.is_error():
            raise InputError(f"the schema cannot be enforced: {describe(matcher.get_error())}")
        return matcher

    @functools.cached_property
    def _vocabulary(self) -> LLTokenizer:
        size = max(self._config.vocab_size, len(self._tokenizer))
        return require("llguidance.hf", "hf").from_tokenizer(self._tokenizer, size, sorted(self._stop_tokens))


def _load(name: str, settings: Settings) -> tuple[PreTrainedTokenizerBase, PreTrainedModel]:
    torch, transformers = require("torch", "hf"), require("transformers", "hf")
    try:
        place = torch.device(settings.device or ("cuda" if torch.cuda.is_available() else "cpu"))
        model = transformers.AutoModelForCausalLM.from_pretrained(
            name,
            # Most CPUs are several times slower at bfloat16.
            dtype=settings.dtype or ("float32" if place.type == "cpu" else "auto"),
            use_safetensors=True,
            trust_remote_code=False,
        )
        return transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False), model.to(place).eval()
    except Exception as error:  # the hub, safetensors and torch each have errors of their own
        raise InputError(f"cannot load the model {name!r}: {describe(str(error))}") from error
