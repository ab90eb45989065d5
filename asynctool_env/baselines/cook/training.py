"""Training the cook by imitation, with corrections where its own play goes wrong (DAgger)."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from asynctool_env.baselines.cook.files import FORMAT, SHIPPED_WEIGHTS
from asynctool_env.baselines.cook.lessons import Lessons, gather
from asynctool_env.baselines.cook.network import SHAPES, Inputs, Operations, prepare, scores
from asynctool_env.core.errors import InputError, require

_GROUPS, _GROUP_SIZE = 3, 72  # an update takes groups of kitchens of one size each, so nothing is padded
_REMEMBERED_ROUNDS, _WARM_UP_SHARE, _WEIGHT_DECAY, _MOMENTUM = 12, 0.01, 0.03, 0.9
_LESSON_KEYS = ("places", "open_parts", "mask", "slot")


@dataclass(frozen=True, slots=True)
class Settings:
    """The defaults made the shipped weights."""

    rounds: int = 14
    levels: int = 500  # fresh ones in each round
    updates: int = 220  # in each round
    learning_rate: float = 6e-3  # at its peak; it falls linearly to 0
    seed: int = 0

    def __post_init__(self) -> None:
        if min(self.rounds, self.levels, self.updates) < 1 or self.seed < 0 or not self.learning_rate > 0:
            raise InputError(
                "rounds, levels, updates and the learning rate must be positive, and the seed not negative"
            )


def torch_operations(torch: Any) -> Operations:
    return Operations(
        lambda x: torch.nn.functional.layer_norm(x, x.shape[-1:]),
        torch.relu,
        lambda x: x.max(1, keepdim=True).values,
        lambda parts: torch.cat(parts, -1),
    )


def _orthogonalised(matrix: np.ndarray) -> np.ndarray:
    """Bring all singular values near 1 by Newton-Schulz steps, with the coefficients of the Muon optimiser."""
    tall = matrix.shape[0] > matrix.shape[1]
    wide = (matrix.T if tall else matrix) / (np.linalg.norm(matrix) + np.float32(1e-7))
    for _ in range(5):
        square = wide @ wide.T
        wide = 3.4445 * wide + (2.0315 * square @ square - 4.775 * square) @ wide
    return wide.T if tall else wide


class _Learner:
    """The weights and their optimiser, Muon. torch's own needs bfloat16, which most processors only emulate."""

    def __init__(self, settings: Settings) -> None:
        self.torch, self.settings = require("torch", "train"), settings
        random = np.random.default_rng(settings.seed)
        self.arrays = {
            name: random.normal(0, (3 * shape[0]) ** -0.5, shape).astype("f4") for name, shape in SHAPES.items()
        }
        self.momenta = {name: np.zeros_like(array) for name, array in self.arrays.items()}
        # The tensors share their memory with the arrays.
        self.weights = {name: self.torch.from_numpy(array).requires_grad_() for name, array in self.arrays.items()}

    def checkpoint(self) -> dict[str, np.ndarray]:
        return self.arrays | {f"{name}/momentum": array for name, array in self.momenta.items()}

    def restore(self, saved: Mapping[str, np.ndarray]) -> None:
        for name, array in self.checkpoint().items():
            array[...] = saved[name]

    def _descend(self, loss: Any, learning_rate: float) -> None:
        gradients = self.torch.autograd.grad(loss, list(self.weights.values()))
        for (name, array), gradient in zip(self.arrays.items(), gradients, strict=True):
            self.momenta[name] = _MOMENTUM * self.momenta[name] + gradient.numpy()
            direction = np.atleast_2d(_MOMENTUM * self.momenta[name] + gradient.numpy())
            step = 0.2 * max(array.shape) ** 0.5 * _orthogonalised(direction)  # as large as one of Adam's
            array -= learning_rate * (step.reshape(array.shape) + _WEIGHT_DECAY * array)

    def _loss(self, lesson: Mapping[str, np.ndarray], picks: np.ndarray) -> Any:
        torch = self.torch
        inputs = Inputs(*map(torch.from_numpy, prepare(lesson["places"][picks], lesson["open_parts"][picks])))
        liking = scores(self.weights, inputs, torch_operations(torch))
        liking = liking.masked_fill(torch.from_numpy(lesson["mask"][picks] == 0), -1e9)
        return torch.nn.functional.cross_entropy(liking, torch.from_numpy(lesson["slot"][picks]))

    def study(self, rounds: list[Lessons], number: int) -> float:
        """Make round `number`'s updates, and return their mean loss."""
        settings, random = self.settings, np.random.default_rng([self.settings.seed, number])
        pools = [
            {key: np.concatenate([each[size][key] for each in rounds if size in each]) for key in _LESSON_KEYS}
            for size in sorted({size for each in rounds for size in each})
        ]
        sizes = np.array([len(pool["slot"]) for pool in pools])
        total = 0.0
        for update in range(settings.updates):
            done = (number * settings.updates + update + 0.5) / (settings.rounds * settings.updates)
            chosen = random.choice(len(pools), _GROUPS, p=sizes / sizes.sum())
            loss: Any = sum(self._loss(pools[k], random.integers(sizes[k], size=_GROUP_SIZE)) for k in chosen) / _GROUPS
            self._descend(loss, settings.learning_rate * min(done / _WARM_UP_SHARE, 1 - done))
            total += loss.item()
        return total / settings.updates


def _read_lessons(path: Path) -> Lessons:
    lessons: Lessons = {}
    for name, array in FORMAT.read(path)[1].items():
        size, key = name.split("/")
        lessons.setdefault(int(size), {})[key] = array
    return lessons


def _resume(learner: _Learner, checkpoint: Path) -> int:
    """Restore the checkpoint if there is one, and return the number of rounds that are done."""
    if not checkpoint.exists():
        return 0
    header, saved = FORMAT.read(checkpoint)
    if header.get("settings") != asdict(learner.settings):
        raise InputError(f"{checkpoint.parent} holds a run with other settings; repeat them or choose another folder")
    learner.restore(saved)
    return int(header["rounds_done"])


def train(
    out: str | os.PathLike[str],
    settings: Settings | None = None,
    progress: Callable[[dict[str, float]], None] | None = None,
) -> Path:
    """Train a cook in the folder `out`, and return the path of its weights, which `LearnedCook` takes.

    After each round the weights and a checkpoint are on disk, and `progress` gets `round`, `rounds`, `loss`, and the
    `success` and `as_short_as_planner` of the cook on that round's levels before it learnt from them. The same call
    resumes a stopped run, and gives the weights of an unbroken one.
    """
    settings, folder = settings or Settings(), Path(out)
    learner, checkpoint = _Learner(settings), folder / "cook-checkpoint.npz"
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the folder {folder}: {error.strerror}") from None
    first = _resume(learner, checkpoint)
    files = [folder / f"cook-lessons-{number}.npz" for number in range(settings.rounds)]
    remembered = files[max(0, first - _REMEMBERED_ROUNDS + 1) : first] if first < settings.rounds else []
    recent = [_read_lessons(file) for file in remembered]
    for number in range(first, settings.rounds):
        keys = (f"{settings.seed}/{number}/{level}" for level in range(settings.levels))
        lessons, figures = gather(keys, learner.arrays, correct=number > 0)
        recent = [*recent, lessons][-_REMEMBERED_ROUNDS:]
        loss = learner.study(recent, number)
        header = {"settings": asdict(settings), "rounds_done": number + 1}
        flat = {f"{size}/{key}": array for size in lessons for key, array in lessons[size].items()}
        FORMAT.write(files[number], header, flat)
        FORMAT.write(folder / SHIPPED_WEIGHTS.name, header, learner.arrays)
        FORMAT.write(checkpoint, header, learner.checkpoint())
        for file in files[: max(0, number + 2 - _REMEMBERED_ROUNDS)]:
            file.unlink(missing_ok=True)
        if progress:
            progress({"round": number + 1, "rounds": settings.rounds, "loss": loss, **figures})
    for file in files:
        file.unlink(missing_ok=True)
    return folder / SHIPPED_WEIGHTS.name
