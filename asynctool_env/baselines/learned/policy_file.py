"""Policy files: NumPy archives of numbers and one JSON header. Loading one runs no code."""

from __future__ import annotations

import json
import os
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from asynctool_env.baselines.learned.graph import GROUPS, INPUTS
from asynctool_env.baselines.learned.network import Scheduler, layer_shapes
from asynctool_env.core.errors import InputError
from asynctool_env.views.tools_arrays_layout import CLOCK_FEATURES, STEP_FEATURES

FORMAT, VERSION = "asynctool-scheduler", 1
POLICY_NAME = "policy.npz"
MAX_BYTES = 256 * 2**20  # unpacked
_FEATURES = [*STEP_FEATURES, *CLOCK_FEATURES]
#: What reading a damaged archive can raise.
DAMAGE = (ValueError, KeyError, EOFError, RuntimeError, MemoryError, zipfile.BadZipFile, zlib.error)


def open_archive(path: Path) -> zipfile.ZipFile:
    try:
        archive = zipfile.ZipFile(path)
    except OSError as error:
        raise InputError(f"cannot read the policy {path}: {error.strerror}") from None
    except DAMAGE:
        raise InputError(f"{path} is not a policy: give a .npz from asynctool train, or an SB3 .zip") from None
    if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
        archive.close()
        raise InputError(f"{path} unpacks to more than {MAX_BYTES >> 20} MB, which is too large for a policy")
    return archive


def write_arrays(path: Path, header: Mapping[str, Any], arrays: Mapping[str, Any]) -> None:
    """Replace the file whole or not at all, so that a kill never leaves half of one."""
    draft = path.with_name(path.name + ".partial")
    with draft.open("wb") as file:
        np.savez(file, header=json.dumps({"format": FORMAT, "version": VERSION, **header}), **arrays)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)


def read_arrays(path: Path) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    with open_archive(path) as archive:
        try:
            arrays = {
                name.removesuffix(".npy"): np.lib.format.read_array(archive.open(name), allow_pickle=False)
                for name in archive.namelist()
            }
            header = json.loads(str(arrays.pop("header", "{}")))
        except DAMAGE as error:
            raise InputError(f"{path} is damaged, or holds more than numbers: {error}") from None
    if not isinstance(header, dict) or header.get("format") != FORMAT:
        raise InputError(f"{path} is not a scheduling policy from asynctool train; a cook plays kitchen suites only")
    if header.get("version") != VERSION:
        raise InputError(f"{path} has format version {header.get('version')!r:.20}, and this release reads {VERSION}")
    return header, arrays


def save(path: Path, scheduler: Scheduler, trained: Mapping[str, Any]) -> None:
    """`trained` says how the weights came about. It is for readers; loading ignores it."""
    write_arrays(path, {"features": _FEATURES, "cancels": scheduler.cancels, "trained": trained}, scheduler.weights)


def load(path: Path) -> Scheduler:
    """`path` is a policy file, or the folder of a training run."""
    path = path / POLICY_NAME if path.is_dir() else path
    header, weights = read_arrays(path)
    if header.get("features") != _FEATURES:
        raise InputError(f"{path} is a checkpoint, or was trained on other features: give a run's {POLICY_NAME}")
    return checked(Scheduler(weights, bool(header.get("cancels"))), path)


def checked(scheduler: Scheduler, path: Path) -> Scheduler:
    width = np.size(scheduler.weights.get("embed.bias", ()))
    shapes: dict[str, tuple[int, ...]] = {"centre": (INPUTS,), "scale": (INPUTS,)}
    for name, shape in layer_shapes(width, max(scheduler.rounds, 1)).items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
    weights = scheduler.weights
    if not width or width % GROUPS or {name: array.shape for name, array in weights.items()} != shapes:
        raise InputError(f"{path} is damaged: its arrays are not those of a scheduling network")
    if not all(array.dtype == np.float32 and np.isfinite(array).all() for array in weights.values()):
        raise InputError(f"{path} is damaged: its weights are not all finite 32-bit numbers")
    return scheduler
