"""The study's perceptron: [u; v] -> 256 -> 128 -> d, with ReLU and a cosine loss."""

import math
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn

from cce.arrays import Matrix, blocks
from cce.compounds.folds import Split
from cce.compounds.methods.algebra import Fit, Problem, ready
from cce.compounds.triples import Triples
from cce.stats import Codes

_EPOCHS = 15
_LEAST_STEPS = 200
_BATCH = 256
_LEARNING_RATE = 4e-3
_WEIGHT_DECAY = 0.3


def mlp(problem: Problem) -> Iterator[Fit]:
    for split in problem.splits:
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(problem.options.seed)
            predicted = _fit_and_predict(problem.data, split)
        yield ready(predicted, split.test)


def _fit_and_predict(data: Triples, split: Split) -> Matrix:
    def parts(rows: Codes) -> Tensor:
        return torch.from_numpy(np.hstack([data.u.at(rows), data.v.at(rows)]))

    # Embeddings share a large mean, so the network works on what is left without it.
    train = split.train
    sample = train[torch.randperm(len(train))[:2048].numpy()]
    (x_mean, x_scale), (w_mean, w_scale) = (
        (matrix.mean(0), (matrix - matrix.mean(0)).square().mean().sqrt().clamp(min=1e-12))
        for matrix in (parts(sample), torch.from_numpy(data.w[sample]))
    )
    network = nn.Sequential(
        nn.Linear(2 * data.size, 256),
        nn.ReLU(),
        nn.Linear(256, 128),
        nn.ReLU(),
        nn.Linear(128, data.size),
    )

    def predict(rows: Codes) -> Tensor:
        return torch.as_tensor(w_mean + w_scale * network((parts(rows) - x_mean) / x_scale))

    batches = math.ceil(len(train) / _BATCH)
    epochs = max(_EPOCHS, math.ceil(_LEAST_STEPS / batches))
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=_WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, _LEARNING_RATE, epochs * batches)
    for _ in range(epochs):
        for rows in np.array_split(train[torch.randperm(len(train)).numpy()], batches):
            loss = 1 - torch.cosine_similarity(predict(rows), torch.from_numpy(data.w[rows])).mean()
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            schedule.step()
    with torch.no_grad():
        return np.concatenate(
            [predict(split.test[block]).numpy() for block in blocks(len(split.test))]
        )
