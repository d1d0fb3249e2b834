"""The methods that are networks of [u; v], with ReLU and a cosine loss."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import count, pairwise, takewhile
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from cce.arrays import Matrix
from cce.compounds.methods.base import Method, Parameters
from cce.compounds.methods.items import Vectors, Words
from cce.options import SEED

_BATCH = 256
_WEIGHT_DECAY = 0.3
_MOST_TRANSFORMATIONS = 16
_MOST_HIDDEN = 6144  # 16 transformations of 3,072 dimensions would be 450 million weights


@dataclass
class _Network(Method):
    epochs: ClassVar[int]
    least_steps: ClassVar[int]
    learning_rate: ClassVar[float]

    seed: int = SEED

    def _layers(self, size: int) -> nn.ModuleList:
        raise NotImplementedError

    def _fit(self, u: Vectors, v: Vectors, w: Vectors, words: Words | None) -> Parameters:
        with torch.random.fork_rng(devices=[]), torch.enable_grad():
            torch.default_generator.manual_seed(self.seed)
            return {name: each.detach().numpy() for name, each in self._train(u, v, w).items()}

    def _predict(self, u: Matrix, v: Matrix, words: Words | None) -> Matrix:
        tensors = {name: torch.from_numpy(array) for name, array in self.parameters_.items()}
        return _forward(tensors, _joined(u, v)).numpy()

    def _train(self, u: Vectors, v: Vectors, w: Vectors) -> dict[str, Tensor]:
        items, size = w.shape
        # Embeddings share a large mean, so the network works on what is left without it.
        sample = torch.randperm(items)[:2048].numpy()
        tensors = {}
        sampled = {"parts": _joined(u[sample], v[sample]), "compound": torch.from_numpy(w[sample])}
        for name, matrix in sampled.items():
            tensors[f"{name}.mean"] = mean = matrix.mean(0)
            tensors[f"{name}.scale"] = (matrix - mean).square().mean().sqrt().clamp(min=1e-12)
        layers = self._layers(size)
        tensors |= dict(layers.named_parameters())

        batches = math.ceil(items / _BATCH)
        epochs = max(self.epochs, math.ceil(self.least_steps / batches))
        optimizer = torch.optim.AdamW(layers.parameters(), weight_decay=_WEIGHT_DECAY, fused=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(
            optimizer, self.learning_rate, epochs * batches
        )
        for _ in range(epochs):
            for rows in np.array_split(torch.randperm(items).numpy(), batches):
                predicted = _forward(tensors, _joined(u[rows], v[rows]))
                loss = 1 - torch.cosine_similarity(predicted, torch.from_numpy(w[rows])).mean()
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()
                schedule.step()
        return tensors


class MLP(_Network):
    """The study's [u; v] -> 256 -> 128 -> d. `seed` decides its first weights and its batches."""

    epochs, least_steps, learning_rate = 15, 200, 4e-3

    def _layers(self, size: int) -> nn.ModuleList:
        return nn.ModuleList(nn.Linear(*sizes) for sizes in pairwise([2 * size, 256, 128, size]))


class TransWeight(_Network):
    """Dima et al. 2019: several affine transformations of [u; v], then one weighting of them all.

    `seed` decides its first weights and its batches.
    """

    epochs, least_steps, learning_rate = 5, 100, 2e-3

    def _layers(self, size: int) -> nn.ModuleList:
        transformations = min(_MOST_TRANSFORMATIONS, math.ceil(_MOST_HIDDEN / size))
        weighting = nn.Linear(transformations * size, size)
        nn.init.zeros_(weighting.weight)  # so that it starts from the mean, and not from noise
        return nn.ModuleList([nn.Linear(2 * size, transformations * size), weighting])


def _joined(u: Matrix, v: Matrix) -> Tensor:
    return torch.from_numpy(np.hstack([u, v]))


def _forward(tensors: Mapping[str, Tensor], parts: Tensor) -> Tensor:
    x = (parts - tensors["parts.mean"]) / tensors["parts.scale"]
    for n in takewhile(lambda n: f"{n}.weight" in tensors, count()):
        x = nn.functional.linear(x.relu() if n else x, tensors[f"{n}.weight"], tensors[f"{n}.bias"])
    return tensors["compound.mean"] + tensors["compound.scale"] * x
