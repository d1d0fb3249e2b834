"""The study's perceptron: [u; v] -> 256 -> 128 -> d, with ReLU and a cosine loss."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from cce.arrays import Matrix
from cce.compounds.methods.base import Method, Parameters
from cce.compounds.methods.items import Vectors, Words
from cce.options import SEED

_HIDDEN = (256, 128)
_EPOCHS = 15
_LEAST_STEPS = 200
_BATCH = 256
_LEARNING_RATE = 4e-3
_WEIGHT_DECAY = 0.3


@dataclass
class MLP(Method):
    """A network with two hidden layers. `seed` decides its first weights and its batches."""

    seed: int = SEED

    def _fit(self, u: Vectors, v: Vectors, w: Vectors, words: Words | None) -> Parameters:
        with torch.random.fork_rng(devices=[]), torch.enable_grad():
            torch.default_generator.manual_seed(self.seed)
            return {name: tensor.detach().numpy() for name, tensor in _train(u, v, w).items()}

    def _predict(self, u: Matrix, v: Matrix, words: Words | None) -> Matrix:
        tensors = {name: torch.from_numpy(array) for name, array in self.parameters_.items()}
        return _forward(tensors, _joined(u, v)).numpy()


def _joined(u: Matrix, v: Matrix) -> Tensor:
    return torch.from_numpy(np.hstack([u, v]))


def _forward(tensors: Mapping[str, Tensor], parts: Tensor) -> Tensor:
    x = (parts - tensors["parts.mean"]) / tensors["parts.scale"]
    for n in range(len(_HIDDEN) + 1):
        x = nn.functional.linear(x.relu() if n else x, tensors[f"{n}.weight"], tensors[f"{n}.bias"])
    return tensors["compound.mean"] + tensors["compound.scale"] * x


def _train(u: Vectors, v: Vectors, w: Vectors) -> dict[str, Tensor]:
    count, size = w.shape
    # Embeddings share a large mean, so the network works on what is left without it.
    sample = torch.randperm(count)[:2048].numpy()
    tensors = {}
    sampled = {"parts": _joined(u[sample], v[sample]), "compound": torch.from_numpy(w[sample])}
    for name, matrix in sampled.items():
        tensors[f"{name}.mean"] = mean = matrix.mean(0)
        tensors[f"{name}.scale"] = (matrix - mean).square().mean().sqrt().clamp(min=1e-12)
    layers = nn.ModuleList(nn.Linear(*sizes) for sizes in pairwise([2 * size, *_HIDDEN, size]))
    tensors |= dict(layers.named_parameters())

    batches = math.ceil(count / _BATCH)
    epochs = max(_EPOCHS, math.ceil(_LEAST_STEPS / batches))
    optimizer = torch.optim.AdamW(layers.parameters(), weight_decay=_WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, _LEARNING_RATE, epochs * batches)
    for _ in range(epochs):
        for rows in np.array_split(torch.randperm(count).numpy(), batches):
            predicted = _forward(tensors, _joined(u[rows], v[rows]))
            loss = 1 - torch.cosine_similarity(predicted, torch.from_numpy(w[rows])).mean()
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            schedule.step()
    return tensors
