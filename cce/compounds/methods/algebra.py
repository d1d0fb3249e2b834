"""The composition functions that are a line of algebra, and the controls.

A method takes a `Problem` and gives one `Fit` for each of its splits.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from cce.arrays import Matrix, blocks, dot
from cce.compounds.folds import Split
from cce.compounds.options import Composition
from cce.compounds.triples import Products, Triples
from cce.stats import Codes, Floats


class Problem(NamedTuple):
    data: Triples
    splits: list[Split]
    family: Codes  # twins share a number
    options: Composition


class Fit(NamedTuple):
    predict: Callable[[Codes], Matrix]  # for some of the split's test items
    parameters: dict[str, float]


def ready(predicted: Matrix, test: Codes, **parameters: float) -> Fit:
    """The fit of a method that has predicted all its test items at once."""
    return Fit(lambda rows: predicted[np.searchsorted(test, rows)], parameters)


def weighted_sum(u: Matrix, v: Matrix, alpha: float) -> Matrix:
    return np.asarray(alpha * u + (1 - alpha) * v, np.float32)


def dilate(u: Matrix, v: Matrix, stretch: float) -> Matrix:
    return np.asarray(dot(u, u)[:, None] * v + (stretch - 1) * dot(u, v)[:, None] * u, np.float32)


def _of_parts(data: Triples, function: Callable[[Matrix, Matrix], Any], **parameters: float) -> Fit:
    return Fit(lambda rows: function(data.u.at(rows), data.v.at(rows)), parameters)


def _unfitted(function: Callable[[Matrix, Matrix], Any]) -> Callable[[Problem], list[Fit]]:
    return lambda problem: [_of_parts(problem.data, function) for _ in problem.splits]


add = _unfitted(lambda u, v: u + v)
multiply = _unfitted(lambda u, v: u * v)
c1 = _unfitted(lambda u, v: u)
c2 = _unfitted(lambda u, v: v)


def mean(problem: Problem) -> Iterator[Fit]:
    w = problem.data.w
    for train, _ in problem.splits:
        total = sum(w[train[block]].sum(axis=0, dtype=np.float64) for block in blocks(len(train)))
        yield Fit(partial(_repeat, np.asarray(total / len(train), np.float32)), {})


def _repeat(vector: Matrix, rows: Codes) -> Matrix:
    return np.broadcast_to(vector, (len(rows), len(vector)))


def weighted(problem: Problem) -> Iterator[Fit]:
    for products in _training_products(problem):
        alpha = _best(
            lambda a, p: _mean_cosine(a, 1 - a, p), products, problem.options.alpha_grid, 0.5
        )
        yield _of_parts(
            problem.data, partial(weighted_sum, alpha=alpha), alpha=alpha, beta=1 - alpha
        )


def dilation(problem: Problem) -> Iterator[Fit]:
    for products in _training_products(problem):
        stretch = _best(
            lambda s, p: _mean_cosine((s - 1) * p.uv, p.uu, p),
            products,
            problem.options.lambda_grid,
            1.0,
        )
        yield _of_parts(problem.data, partial(dilate, stretch=stretch), **{"lambda": stretch})


def _training_products(problem: Problem) -> Iterator[Products]:
    return (
        Products(*(each[train] for each in problem.data.products)) for train, _ in problem.splits
    )


def _mean_cosine(a: Floats | float, b: Floats | float, p: Products) -> float:
    """The mean of cos(a u + b v, w)."""
    squared = (a * a * p.uu + 2 * a * b * p.uv + b * b * p.vv) * p.ww
    return float(
        np.mean((a * p.uw + b * p.vw) / np.sqrt(np.maximum(squared, 1e-300)) * (squared > 0))
    )


def _best(
    merit: Callable[[float, Products], float],
    products: Products,
    grid: tuple[float, float, float] | None,
    centre: float,
) -> float:
    """The value of the highest merit, on the grid or else on the whole line."""

    def best_of(values: Floats) -> int:
        merits = np.array([merit(value, products) for value in values.tolist()])
        tied = np.flatnonzero(merits >= merits.max() - 1e-15)
        return int(tied[np.argmin(abs(values[tied] - centre))])

    if grid:
        start, stop, step = grid
        count = int((stop - start) / step + 1e-9) + 1
        values = np.array([round(start + step * index, 12) for index in range(count)])
        return float(values[best_of(values)])
    # The tangent spreads angles over the line. Each round looks closer around the best one.
    angles = np.linspace(-1.5707, 1.5707, 65)
    for _ in range(10):
        index = best_of(centre + np.tan(angles))
        best = angles[index]
        angles = np.linspace(angles[max(index - 1, 0)], angles[min(index + 1, len(angles) - 1)], 9)
    return round(float(centre + np.tan(best)), 6)
