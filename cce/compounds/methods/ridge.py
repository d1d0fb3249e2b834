"""Ridge regression of w on [u; v], with an intercept.

Constituents repeat, so the work is done on distinct words. With C marking each item's two words
and L holding the words' centred vectors, the design matrix is C L.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from scipy import linalg, sparse

from cce.arrays import Codes, Floats, Matrix, cosine, dot
from cce.compounds.folds import Split, families, held_out_folds
from cce.compounds.methods.base import Fold, Method, Parameters, Predicted
from cce.compounds.methods.items import Items, Rows, Vectors, Words
from cce.messages import Error
from cce.options import SEED

_PENALTIES = [10.0**power for power in range(-3, 5)]
# Taking a fold back out of a fit multiplies rounding errors by up to |[u; v]|^2 / penalty.
_MOST_AMPLIFICATION = {np.float32: 4, np.float64: 1000}


@dataclass
class Ridge(Method):
    """A linear map of u and v, with the penalty `alpha`.

    With "auto", the penalty is the power of ten that best predicts a fifth of the training items,
    drawn by `seed`. English twins among `words` are kept on one side of that split.
    """

    alpha: float | Literal["auto"] = 1.0
    seed: int = SEED

    def _fit(self, u: Vectors, v: Vectors, w: Vectors, words: Words | None) -> Parameters:
        family = np.arange(len(w))
        if words is not None and self.alpha == "auto":
            family = families([(f"{c1} {c2}", c1, c2) for c1, c2 in words], "en")
        return self._fit_families(u, v, w, family)

    def fit_on(self, items: Items, rows: Codes) -> Self:
        """Learn from some of these items, whose twins are known."""
        u, v, w = items.u.only(rows), items.v.only(rows), Rows(items.w, rows)
        return self.with_parameters(self._fit_families(u, v, w, items.family[rows]))

    def _fit_families(self, u: Vectors, v: Vectors, w: Vectors, family: Codes) -> Parameters:
        first, second, every = Rows.of(u), Rows.of(v), np.arange(len(w))
        items = Items(first, second, w[:], None, family)
        # The dot products of n words lie in n dimensions, so the system need be no larger.
        bases, triangles = zip(
            *(np.linalg.qr(side.table.T.astype(np.float64)) for side in (first, second)),
            strict=True,
        )
        tables = [triangle.T for triangle in triangles]
        penalty, design = self._penalty(items, tables, every), _Design(items, tables, every)
        [(of_u, of_v)] = _solve(design, [penalty])
        return {
            "u": bases[0] @ of_u,
            "v": bases[1] @ of_v,
            "intercept": design.mean - design.centres[0] @ of_u - design.centres[1] @ of_v,
            "alpha": np.array(penalty),
        }

    def _predict(self, u: Matrix, v: Matrix, words: Words | None) -> Matrix:
        fitted = self.parameters_
        return np.asarray(u @ fitted["u"] + v @ fitted["v"] + fitted["intercept"], np.float32)

    @property
    def reported(self) -> dict[str, float]:
        """The penalty, whether it was given or chosen."""
        return {"ridge_alpha": self.parameters_["alpha"].item()}

    def folds(self, items: Items, splits: Sequence[Split]) -> Iterator[Fold]:
        """The predictions of one fit a fold, without ever making its map."""
        if self.alpha != "auto" and (
            precision := _precision_to_take_out(items, splits, self.alpha)
        ):
            predictions = _by_taking_out(items, splits, self.alpha, precision)
            for split, predicted in zip(splits, predictions, strict=True):
                yield Predicted(predicted, split.test, {"ridge_alpha": self.alpha})
            return
        tables = [side.features() for side in (items.u, items.v)]
        for split in splits:
            penalty = self._penalty(items, tables, split.train)
            [predicted] = _by_fitting(items, tables, split, [penalty])
            yield Predicted(predicted, split.test, {"ridge_alpha": penalty})

    def _penalty(self, items: Items, tables: list[Floats], train: Codes) -> float:
        if self.alpha != "auto":
            return self.alpha
        if not (inner := held_out_folds(items.family[train], 5, self.seed)):
            return 1.0
        split = Split(train[inner[0].train], train[inner[0].test])
        predictions = _by_fitting(items, tables, split, _PENALTIES)
        merits = [cosine(predicted, items.w[split.test]).mean() for predicted in predictions]
        return _PENALTIES[int(np.argmax(merits))]


class _Design:
    """C, L and C'w for some of the items."""

    def __init__(self, items: Items, tables: list[Floats], rows: Codes) -> None:
        self.cut = cut = len(tables[0])  # the words of c1 come first
        self.first, self.second = items.u.index, cut + items.v.index
        places = (np.concatenate([self.first[rows], self.second[rows]]), np.tile(rows, 2))
        marks = sparse.csr_array(
            (np.ones(2 * len(rows), np.float32), places), (cut + len(tables[1]), len(items))
        )
        self.together = (marks @ marks.T).astype(tables[0].dtype)  # C'C
        self.counts = self.together.diagonal()
        sides = zip(tables, np.split(self.counts, [cut]), strict=True)
        self.centres = [counts @ table / len(rows) for table, counts in sides]
        self.left, self.right = tables[0] - self.centres[0], tables[1] - self.centres[1]
        self.sums = (marks @ items.w).astype(tables[0].dtype, copy=False)
        self.mean = (self.sums[:cut].sum(axis=0, dtype=np.float64) / len(rows)).astype(
            self.sums.dtype
        )
        self.sums -= self.counts[:, None] * self.mean

    def predict(self, by_word: Floats, rows: Codes) -> Floats:
        predicted: Floats = by_word[self.first[rows]]
        predicted += by_word[self.second[rows]]
        predicted += self.mean
        return predicted


def _solve(design: _Design, penalties: list[float]) -> Iterator[list[Floats]]:
    """For each penalty, the B of (L'C'C L + penalty I) B = L'C'w: its rows for c1, and for c2."""
    left, right, cut, width = design.left, design.right, design.cut, design.left.shape[1]
    gram = np.zeros((width + right.shape[1],) * 2)  # only its upper triangle is read
    gram[:width, width:] = left.T @ (design.together[:cut, cut:] @ right)
    for part, side, counts in (
        (np.s_[:width], left, design.counts[:cut]),
        (np.s_[width:], right, design.counts[cut:]),
    ):
        scaled = side * np.sqrt(counts)[:, None]
        gram[part, part] = scaled.T @ scaled
    moments = np.concatenate([left.T @ design.sums[:cut], right.T @ design.sums[cut:]])
    for penalty in penalties:
        system = gram.copy().T
        system[np.diag_indices(len(system))] += penalty
        try:
            factor = linalg.cho_factor(system, lower=True, overwrite_a=True, check_finite=False)
        except linalg.LinAlgError:
            raise Error("the penalty is too small for these vectors; raise --ridge-alpha") from None
        weights = linalg.cho_solve(factor, moments, check_finite=False)
        yield np.split(weights, [width])


def _by_fitting(
    items: Items, tables: list[Floats], split: Split, penalties: list[float]
) -> Iterator[Matrix]:
    """For each penalty, the predictions for the test items from a fit to the training items."""
    design = _Design(items, tables, split.train)
    for first, second in _solve(design, penalties):
        by_word = np.concatenate([design.left @ first, design.right @ second])
        yield design.predict(by_word, split.test).astype(np.float32)


def _by_taking_out(
    items: Items, splits: Sequence[Split], penalty: float, precision: Any
) -> Iterator[Matrix]:
    """The same predictions for all the folds, from one fit to all the items.

    The hat matrix is H = 1/n + C P C', where P = (K C'C + penalty I)^-1 K and K = L L'. A fold's
    residuals in the fit without it are (I - H)^-1 times those in this fit, on its own block of H.
    """
    design = _Design(
        items,
        [side.table.astype(precision, copy=False) for side in (items.u, items.v)],
        np.arange(len(items)),
    )
    kernel = linalg.block_diag(design.left @ design.left.T, design.right @ design.right.T)
    system = (design.together @ kernel).T
    system[np.diag_indices(len(system))] += penalty
    factor = linalg.lu_factor(system, overwrite_a=True, check_finite=False)
    hat = linalg.lu_solve(
        factor, kernel.T, overwrite_b=True, check_finite=False
    ).T  # it is symmetric
    by_word = hat @ design.sums
    for _, test in splits:
        first, second = design.first[test], design.second[test]
        rows = hat[first]
        rows += hat[second]
        rest = (
            np.eye(len(test), dtype=precision)
            - rows.take(first, axis=1)
            - rows.take(second, axis=1)
            - 1 / len(items)
        )
        w = items.w[test]
        residuals = (w - design.predict(by_word, test)).astype(np.float32, copy=False)
        w -= linalg.inv(rest, check_finite=False).astype(np.float32, copy=False) @ residuals
        yield w


def _precision_to_take_out(items: Items, splits: Sequence[Split], penalty: float) -> Any:
    """None where fitting each fold is quicker, as with more words than dimensions, or is safer."""
    tables = (items.u.table, items.v.table)
    if len(splits) == 1 or max(sum(map(len, tables)), len(splits[0].test)) >= 2 * items.u.shape[1]:
        return None
    longest = sum(float(dot(table, table).max()) for table in tables)
    return next(
        (kind for kind, most in _MOST_AMPLIFICATION.items() if longest < most * penalty), None
    )
