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
