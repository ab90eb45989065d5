"""The cook's files: NumPy archives of numbers and one JSON header, like a scheduling policy's. Loading runs no code."""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from asynctool_env.baselines.cook.network import SHAPES
from asynctool_env.baselines.learned import policy_file
from asynctool_env.core.errors import InputError

FORMAT, VERSION = "asynctool-cook", 1
SHIPPED_WEIGHTS = Path(__file__).with_name("cook.npz")


def write_arrays(path: Path, header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> None:
    """Replace the file whole or not at all."""
    try:
        policy_file.write_arrays(path, {"format": FORMAT, "version": VERSION, **header}, arrays)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


def read_arrays(path: Path) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    with policy_file.open_archive(path) as archive:
        try:
            arrays = {
                name.removesuffix(".npy"): np.lib.format.read_array(archive.open(name), allow_pickle=False)
                for name in archive.namelist()
            }
            header = json.loads(str(arrays.pop("header", "{}")))
        except policy_file.DAMAGE as error:
            raise InputError(f"{path} is damaged, or holds more than numbers: {error}") from None
    if not isinstance(header, dict) or header.get("format") != FORMAT:
        raise InputError(f"{path} does not hold a cook's weights; train some on a kitchen suite")
    if header.get("version") != VERSION:
        raise InputError(f"{path} has format version {header.get('version')!r:.20}, and this release reads {VERSION}")
    return header, arrays


def load_weights(path: Path) -> dict[str, np.ndarray]:
    """`path` is a file of weights, or the folder of a training run."""
    path = path / SHIPPED_WEIGHTS.name if path.is_dir() else path
    weights = read_arrays(path)[1]
    if {name: array.shape for name, array in weights.items()} != SHAPES:
        raise InputError(f"{path} is a checkpoint, or is damaged: give a run's {SHIPPED_WEIGHTS.name}")
    if not all(array.dtype == np.float32 and np.isfinite(array).all() for array in weights.values()):
        raise InputError(f"{path} is damaged: its weights are not all finite 32-bit numbers")
    return weights
