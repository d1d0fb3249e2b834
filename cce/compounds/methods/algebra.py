"""The composition functions that are a line of algebra, and the controls."""

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass

import numpy as np

from cce.arrays import Floats, Matrix, blocks, dot
from cce.compounds.folds import Split
from cce.compounds.methods.base import Applied, Fold, Method, Parameters
from cce.compounds.methods.items import Items, Products, Vectors, Words

Grid = tuple[float, float, float]  # start, stop and step
_COSINES_AT_ONCE = 8192  # which stay in the processor's cache


class _Fixed(Method):
    learns = False
    is_row_by_row = True


class Add(_Fixed):
    """u + v."""

    def _predict(self, u: Matrix, v: Matrix, words: Words | None) -> Matrix:
        return u + v


class Multiply(_Fixed):
    """u times v, element by element."""

    def _predict(self, u: Matrix, v: Matrix, words: Words | None) -> Matrix:
        return u * v


class FirstPart(_Fixed):
    """A control: u alone."""

    def _predict(self, u: Matrix, v: Matrix, words: Words | None) -> Matrix:
        return u


class SecondPart(_Fixed):
    """A control: v alone."""

    def _predict(self, u: Matrix, v: Matrix, words: Words | None) -> Matrix:
        return v


class Mean(Method):
    """A control: the mean of the training items' w, whatever the parts are."""

    is_row_by_row = True

    def _fit(self, u: Vectors, v: Vectors, w: Vectors, words: Words | None) -> Parameters:
        total = sum(w[block].sum(axis=0, dtype=np.float64) for block in blocks(len(w)))
        return {"mean": np.asarray(total / len(w), np.float32)}

    def _predict(self, u: Matrix, v: Matrix, words: Words | None) -> Matrix:
        return np.broadcast_to(self.parameters_["mean"], u.shape)


@dataclass
class _Mix(Method):
    """a u + b v, where one number decides a and b. It needs only the items' dot products."""

    is_row_by_row = True
    grid: Grid | None = None

    def _fit_products(self, products: Products) -> Parameters:
        raise NotImplementedError

    def _fit(self, u: Vectors, v: Vectors, w: Vectors, words: Words | None) -> Parameters:
        return self._fit_products(Products.of(u, v, w))

    def folds(self, items: Items, splits: Sequence[Split]) -> Iterator[Fold]:
        for train, _ in splits:
            parameters = self._fit_products(items.products.only(train))
            yield Applied(copy(self).with_parameters(parameters), items)


class Weighted(_Mix):
    """alpha u + (1 - alpha) v, at the highest mean cosine. `grid` limits the search for alpha."""

    def _fit_products(self, products: Products) -> Parameters:
        alpha = _best(lambda a, p: _mean_cosine(a, 1 - a, p), products, self.grid, 0.5)
        return {"alpha": np.array(alpha)}

    def _predict(self, u: Matrix, v: Matrix, words: Words | None) -> Matrix:
        alpha = self.reported["alpha"]
        return np.asarray(alpha * u + (1 - alpha) * v, np.float32)

    @property
    def reported(self) -> dict[str, float]:
        """The weights of c1 and of c2."""
        alpha = self.parameters_["alpha"].item()
        return {"alpha": alpha, "beta": 1 - alpha}


class Dilation(_Mix):
    """(u.u) v + (lambda - 1) (u.v) u, at the highest mean cosine. `grid` limits the search."""

    def _fit_products(self, products: Products) -> Parameters:
        stretch = _best(lambda s, p: _mean_cosine((s - 1) * p.uv, p.uu, p), products, self.grid, 1)
        return {"lambda": np.array(stretch)}

    def _predict(self, u: Matrix, v: Matrix, words: Words | None) -> Matrix:
        stretch = self.reported["lambda"]
        dilated = dot(u, u)[:, None] * v + (stretch - 1) * dot(u, v)[:, None] * u
        return np.asarray(dilated, np.float32)

    @property
    def reported(self) -> dict[str, float]:
        """The factor by which v is stretched along u."""
        return {"lambda": self.parameters_["lambda"].item()}


def _mean_cosine(a: Floats, b: Floats, p: Products) -> Floats:
    """The mean of cos(a u + b v, w), for each row of a and b."""
    squared = (a * a * p.uu + 2 * a * b * p.uv + b * b * p.vv) * p.ww
    cosines = (a * p.uw + b * p.vw) / np.sqrt(np.maximum(squared, 1e-300)) * (squared > 0)
    return np.asarray(cosines.mean(axis=1))


def _best(
    merit: Callable[[Floats, Products], Floats],
    products: Products,
    grid: Grid | None,
    centre: float,
) -> float:
    """The value of the highest merit, on the grid or else on the whole line."""

    def best_of(values: Floats) -> int:
        parts = blocks(len(values), max(1, _COSINES_AT_ONCE // len(products.uu)))
        merits = np.concatenate([merit(values[part, None], products) for part in parts])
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
