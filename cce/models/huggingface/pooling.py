"""From the vectors of a text's tokens to one vector."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cce.arrays import Array

ACTIVATIONS: dict[str, Callable[[Any], Any]] = {
    "Identity": lambda x: x,
    "Tanh": np.tanh,
    "ReLU": lambda x: np.maximum(x, 0),
    "Sigmoid": lambda x: (1 + np.tanh(x / 2)) / 2,
    "SiLU": lambda x: x * (1 + np.tanh(x / 2)) / 2,
    "GELU": lambda x: x * (1 + np.vectorize(math.erf, [np.float32])(x / math.sqrt(2))) / 2,
}


def pool(mode: str, states: Array, ranges: NDArray[np.intp]) -> Array:
    """Pool texts x tokens x size over each text's [start, stop) of tokens.

    The modes have sentence-transformers' names.
    """
    starts, stops = ranges.T
    if mode in ("cls", "lasttoken"):
        return np.asarray(states[np.arange(len(states)), starts if mode == "cls" else stops - 1])
    positions = np.arange(states.shape[1])
    inside = (starts[:, None] <= positions) & (positions < stops[:, None])
    if mode == "max":
        return np.asarray(states.max(axis=1, where=inside[..., None], initial=-np.inf))
    weights = (inside * (positions + 1 if mode == "weightedmean" else 1)).astype(np.float32)
    total = weights.sum(axis=1, keepdims=True)
    sums: Array = np.einsum("bt,btd->bd", weights, states)
    return np.asarray(sums / (np.sqrt(total) if mode == "mean_sqrt_len_tokens" else total))


def apply_step(step: Mapping[str, Any], weights: Mapping[str, Array], vectors: Array) -> Array:
    """One of the modules that follow pooling."""

    def weight(name: str, default: Any = None) -> Any:
        return weights.get(f"{step['name']}.{name}", default)

    result: Any
    if step["type"] == "Normalize":
        result = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
    elif step["type"] == "Truncate":
        result = vectors[:, : step["size"]]
    elif step["type"] == "LayerNorm":
        centred = vectors - vectors.mean(axis=1, keepdims=True)
        scaled = centred / np.sqrt(centred.var(axis=1, keepdims=True) + 1e-5)
        result = scaled * weight("norm.weight") + weight("norm.bias")
    else:
        linear = vectors @ weight("linear.weight").T + weight("linear.bias", 0)
        result = ACTIVATIONS[step["activation"]](linear)
        if step["residual"]:
            projection = weight("residual.weight")
            result = result + (vectors if projection is None else vectors @ projection.T)
    return np.asarray(result, np.float32)
