"""Tiny random language models with the real SmolLM2 tokenizer."""

import copy
import functools

import pytest

TOKENIZER = "HuggingFaceTB/SmolLM2-135M-Instruct"
SHAPE = {
    "vocab_size": 49152,
    "hidden_size": 16,
    "intermediate_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "num_key_value_heads": 1,
    "max_position_embeddings": 4096,
    "tie_word_embeddings": True,
    "bos_token_id": 1,
    "eos_token_id": 2,
    "pad_token_id": 2,
}


@functools.cache
def _stock_tokenizer():
    try:
        return pytest.importorskip("transformers").AutoTokenizer.from_pretrained(TOKENIZER)
    except OSError:
        pytest.skip("the SmolLM2 tokenizer cannot be downloaded")


def smol_tokenizer():
    """A tokenizer whose template can be changed without changing another test's."""
    return copy.copy(_stock_tokenizer())


def tiny_model(architecture="llama", **config):
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    torch.manual_seed(0)
    return transformers.AutoModelForCausalLM.from_config(
        transformers.AutoConfig.for_model(architecture, **SHAPE | config)
    ).eval()


def save_tiny_model(folder, **config):
    """Write a checkpoint that plays as `hf:FOLDER`, and return the folder."""
    tiny_model(**config).save_pretrained(folder)
    smol_tokenizer().save_pretrained(folder)
    return folder


def quick_and_quiet_trl(patch):
    """Turn TRL's telemetry off, and have it score only the positions with a label, as it does on a GPU.

    On a CPU it projects every position on to the vocabulary, which is nearly all of a tiny model's step.
    """
    pytest.importorskip("trl")
    patch.setattr("huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY", True)
    patch.setattr("trl.trainer.utils._use_triton", lambda device: True, raising=False)
