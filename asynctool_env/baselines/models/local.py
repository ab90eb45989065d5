"""A Hugging Face model in this process."""

from __future__ import annotations

import functools
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from asynctool_env.baselines.models.batching import Batcher
from asynctool_env.baselines.models.failures import describe
from asynctool_env.baselines.models.protocol import Completion, ContextOverflow, Messages, Schema, Tools, check_sampling
from asynctool_env.baselines.models.templates import ChatTemplate
from asynctool_env.core.errors import InputError, Outage, require

_SEED_RANGE = 2**63


class LocalModel:
    """A `Model` on transformers. Calls made at once from several threads are answered as one batch.

    Only safetensors weights are loaded, and no code from the model's repository is run. The reply is the model's text;
    any calls in it are left for the environment to read.

    Args:
        name: A model on the Hugging Face hub, or a folder.
        temperature: 0 takes the likeliest token; anything else samples from the whole distribution.
        max_tokens: The most tokens in one reply.
        chat_template: Jinja text to use in place of the model's own template.
        device: Defaults to the GPU if there is one.
        batch_size: The most replies written at once.
        cache_bytes: Memory for the keys and values of earlier turns.
    """

    def __init__(
        self,
        name: str | os.PathLike[str],
        *,
        temperature: float = 0.0,
        max_tokens: int = 256,
        chat_template: str | None = None,
        device: str | None = None,
        batch_size: int = 16,
        cache_bytes: int = 2**31,
    ) -> None:
        check_sampling(temperature, max_tokens)
        if batch_size < 1 or cache_bytes < 0:
            raise InputError("batch_size must be 1 or more, and cache_bytes 0 or more")
        self.name = os.fspath(name)
        self.temperature = temperature
        self.max_tokens = max_tokens
        self._torch = require("torch", "hf")
        self._tokenizer, model = _load(self.name, device)
        self._tokenizer.chat_template = chat_template or self._tokenizer.chat_template
        self._template = ChatTemplate(self._tokenizer, self.name)
        self._tokenizer_lock = threading.Lock()
        self._config = model.config.get_text_config()
        configured = model.generation_config.eos_token_id
        stop_tokens = [self._tokenizer.eos_token_id, *(configured if isinstance(configured, list) else [configured])]
        self._stop_tokens = {token for token in stop_tokens if token is not None}

        from asynctool_env.integrations.decoding import Decoder, tune_for_cpu

        tune_for_cpu(model)
        # One thread runs every batch: the allocator keeps a heap for each thread, and all would grow to hold one.
        decoder, worker = Decoder(model, self._stop_tokens, cache_bytes), ThreadPoolExecutor(1, "asynctool-model")
        self._batcher: Batcher[Any] = Batcher(lambda jobs: worker.submit(decoder.run, jobs).result(), batch_size)

    def __repr__(self) -> str:
        return f"LocalModel({self.name!r})"

    @property
    def supports_tools(self) -> bool:
        """Whether the chat template renders tools. If not, `complete` refuses them."""
        return self._template.renders_tools

    def complete(
        self, messages: Messages, tools: Tools | None = None, *, schema: Schema | None = None, seed: int | None = None
    ) -> Completion:
        """See `Model.complete`."""
        from asynctool_env.integrations.decoding import Job

        with self._tokenizer_lock:
            prompt = self._tokenizer.encode(
                self._template.render(messages, tools), add_special_tokens=False, verbose=False
            )
            matcher = None if schema is None else self._matcher(schema)
        context = getattr(self._config, "max_position_embeddings", None) or len(prompt) + self.max_tokens
        if len(prompt) >= context:
            raise ContextOverflow(f"the conversation has {len(prompt)} tokens, and {self.name} takes {context}")
        seed = None if seed is None else int(seed) % _SEED_RANGE
        job = Job(prompt, min(self.max_tokens, context - len(prompt)), self.temperature, seed, matcher)
        try:
            self._batcher.submit(job)
        except self._torch.OutOfMemoryError:
            raise Outage(f"{self.name} ran out of memory: lower batch_size or cache_bytes") from None
        cut_off = job.reply[-1] not in self._stop_tokens
        with self._tokenizer_lock:
            # Special tokens stay, since some dialects mark their calls with them.
            text = self._tokenizer.decode(job.reply if cut_off else job.reply[:-1], skip_special_tokens=False)
        message = {"role": "assistant", "content": text}
        return Completion(message, len(prompt), len(job.reply), cut_off, cached_tokens=job.cached_tokens)

    def _matcher(self, schema: Schema) -> Any:
        matcher_class = require("llguidance", "hf").LLMatcher
        # Left free to choose its white space, a small model writes nothing else.
        layout = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}
        grammar = matcher_class.grammar_from_json_schema(dict(schema), defaults=layout)
        matcher = matcher_class(self._vocabulary, grammar, log_level=0)
        if matcher.is_error():
            raise InputError(f"the schema cannot be enforced: {describe(matcher.get_error())}")
        return matcher

    @functools.cached_property
    def _vocabulary(self) -> Any:
        size = max(self._config.vocab_size, len(self._tokenizer))
        return require("llguidance.hf", "hf").from_tokenizer(self._tokenizer, size, sorted(self._stop_tokens))


def _load(name: str, device: str | None) -> tuple[Any, Any]:
    torch, transformers = require("torch", "hf"), require("transformers", "hf")
    try:
        place = torch.device(device or ("cuda" if torch.cuda.is_available() else "cpu"))
        model = transformers.AutoModelForCausalLM.from_pretrained(
            name,
            dtype=torch.float32 if place.type == "cpu" else "auto",  # most CPUs are several times slower at bfloat16
            use_safetensors=True,
            trust_remote_code=False,
        )
        return transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False), model.to(place).eval()
    except Exception as error:  # the hub, safetensors and torch each have errors of their own
        raise InputError(f"cannot load the model {name!r}: {describe(str(error))}") from error
