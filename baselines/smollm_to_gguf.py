"""Convert a SmolLM2 checkpoint, stock or fine-tuned, to the GGUF file that llama.cpp serves. Needs `gguf` and torch.

python baselines/smollm_to_gguf.py HuggingFaceTB/SmolLM2-360M-Instruct smol.gguf
"""

from __future__ import annotations

import argparse
import json
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from huggingface_hub import snapshot_download
from safetensors import safe_open

PRECISIONS = {"q8_0": gguf.GGMLQuantizationType.Q8_0, "f32": gguf.GGMLQuantizationType.F32}


def describe_network(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(float(config.get("rope_parameters", config)["rope_theta"]))


def describe_tokenizer(writer: gguf.GGUFWriter, folder: Path) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_text("utf-8"))
    by_id = {index: token for token, index in tokenizer["model"]["vocab"].items()}
    control = {token["id"] for token in tokenizer["added_tokens"] if token["special"]}
    ids = range(len(by_id))
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list([by_id[index] for index in ids])
    writer.add_token_types([gguf.TokenType.CONTROL if index in control else gguf.TokenType.NORMAL for index in ids])
    writer.add_add_bos_token(False)
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer, quiet=True)


def interleave_rotary_halves(weights: np.ndarray, heads: int) -> np.ndarray:
    """transformers pairs row i of a head with row i + half; llama.cpp pairs neighbouring rows."""
    first, second = np.split(np.arange(len(weights)).reshape(heads, -1), 2, axis=1)
    return weights[np.stack([first, second], axis=-1).ravel()]


def add_weights(writer: gguf.GGUFWriter, folder: Path, config: dict[str, Any], precision: str) -> None:
    names = gguf.TensorNameMap(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    rotary_heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for shard in sorted(folder.glob("*.safetensors")):
        with safe_open(shard, framework="pt") as tensors:  # NumPy has no bfloat16
            for key in tensors.keys():  # noqa: SIM118 (not a dict)
                weights = tensors.get_tensor(key).float().numpy()
                if heads := rotary_heads.get(key.split(".")[-2]):
                    weights = interleave_rotary_halves(weights, heads)
                kind = PRECISIONS[precision if weights.ndim == 2 else "f32"]
                name = names.get_name(key, try_suffixes=(".weight",))
                writer.add_tensor(name, gguf.quantize(weights, kind), raw_dtype=kind)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model", help="a folder, or a model on the Hugging Face hub")
    parser.add_argument("out", type=Path)
    parser.add_argument("--precision", choices=PRECISIONS, default="q8_0")
    settings = parser.parse_args()
    folder = Path(settings.model)
    if not folder.is_dir():
        folder = Path(snapshot_download(settings.model, allow_patterns=["*.json", "*.safetensors", "*.txt"]))
    config = json.loads((folder / "config.json").read_text("utf-8"))
    if config["model_type"] != "llama" or config["vocab_size"] != 49152:
        parser.error(f"{settings.model} is not a SmolLM2 model: use the converter that comes with llama.cpp")

    unfinished = settings.out.with_suffix(".partial")
    writer = gguf.GGUFWriter(unfinished, "llama")
    describe_network(writer, config)
    describe_tokenizer(writer, folder)
    add_weights(writer, folder, config, settings.precision)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    unfinished.replace(settings.out)


if __name__ == "__main__":
    main()
