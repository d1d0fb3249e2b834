"""Ridge regression of w on [u; v], with an intercept.

Constituents repeat, so the work is done on distinct words. With C marking each item's two words
and L holding the words' centred vectors, the design matrix is C L.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import linalg, sparse

from cce.arrays import Matrix, cosine, dot
from cce.compounds.folds import Split, held_out_folds
from cce.compounds.methods.algebra import Fit, Problem, ready
from cce.compounds.triples import Triples
from cce.messages import Error
from cce.stats import Codes, Floats

_PENALTIES = [10.0**power for power in range(-3, 5)]
# Taking a fold back out of a fit multiplies rounding errors by up to |[u; v]|^2 / penalty.
_MOST_AMPLIFICATION = {np.float32: 4, np.float64: 1000}


class _Design:
    """C, L and C'w for some of the items."""

    def __init__(self, data: Triples, tables: list[Floats], rows: Codes) -> None:
        self.cut = cut = len(tables[0])  # the words of c1 come first
        self.first, self.second = data.u.word, cut + data.v.word
        places = (np.concatenate([self.first[rows], self.second[rows]]), np.tile(rows, 2))
        marks = sparse.csr_array(
            (np.ones(2 * len(rows), np.float32), places), (cut + len(tables[1]), len(data))
        )
        self.together = (marks @ marks.T).astype(tables[0].dtype)  # C'C
        self.counts = self.together.diagonal()
        self.left, self.right = (
            table - counts @ table / len(rows)
            for table, counts in zip(tables, np.split(self.counts, [cut]), strict=True)
        )
        self.sums = (marks @ data.w).astype(tables[0].dtype, copy=False)
        self.mean = (self.sums[:cut].sum(axis=0, dtype=np.float64) / len(rows)).astype(
            self.sums.dtype
        )
        self.sums -= self.counts[:, None] * self.mean

    def predict(self, by_word: Floats, rows: Codes) -> Floats:
        predicted: Floats = by_word[self.first[rows]]
        predicted += by_word[self.second[rows]]
        predicted += self.mean
        return predicted


def _features(table: Matrix) -> Floats:
    """Ridge sees only dot products, so n words need n dimensions at most."""
    features = table.astype(np.float64)
    if len(table) >= table.shape[1]:
        return features
    return np.asarray(np.linalg.qr(features.T, mode="r")).T


def _by_fitting(
    data: Triples, tables: list[Floats], split: Split, penalties: list[float]
) -> Iterator[Matrix]:
    """For each penalty, solve (L'C'C L + penalty I) B = L'C'w on the training items."""
    design = _Design(data, tables, split.train)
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
        by_word = np.concatenate([left @ weights[:width], right @ weights[width:]])
        yield design.predict(by_word, split.test).astype(np.float32)


def _by_taking_out(
    data: Triples, splits: list[Split], penalty: float, precision: Any
) -> Iterator[Matrix]:
    """The same predictions for all the folds, from one fit to all the items.

    The hat matrix is H = 1/n + C P C', where P = (K C'C + penalty I)^-1 K and K = L L'. A fold's
    residuals in the fit without it are (I - H)^-1 times those in this fit, on its own block of H.
    """
    design = _Design(
        data,
        [side.table.astype(precision, copy=False) for side in (data.u, data.v)],
        np.arange(len(data)),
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
            - 1 / len(data)
        )
        w = data.w[test]
        residuals = (w - design.predict(by_word, test)).astype(np.float32, copy=False)
        w -= linalg.inv(rest, check_finite=False).astype(np.float32, copy=False) @ residuals
        yield w


def _precision_to_take_out(data: Triples, splits: list[Split], penalty: float) -> Any:
    """None where fitting each fold is quicker, as with more words than dimensions, or is safer."""
    tables = (data.u.table, data.v.table)
    if len(splits) == 1 or max(sum(map(len, tables)), len(splits[0].test)) >= 2 * data.size:
        return None
    longest = sum(float(dot(table, table).max()) for table in tables)
    return next(
        (kind for kind, most in _MOST_AMPLIFICATION.items() if longest < most * penalty), None
    )


def ridge(problem: Problem) -> Iterator[Fit]:
    data, splits, penalty = problem.data, problem.splits, problem.options.ridge_alpha
    if penalty and (precision := _precision_to_take_out(data, splits, penalty)):
        predictions = _by_taking_out(data, splits, penalty, precision)
        for split, predicted in zip(splits, predictions, strict=True):
            yield ready(predicted, split.test, ridge_alpha=penalty)
        return
    tables = [_features(side.table) for side in (data.u, data.v)]
    for split in splits:
        chosen = penalty or _best_penalty(problem, tables, split.train)
        [predicted] = _by_fitting(data, tables, split, [chosen])
        yield ready(predicted, split.test, ridge_alpha=chosen)


def _best_penalty(problem: Problem, tables: list[Floats], train: Codes) -> float:
    """The penalty that best predicts a fifth of the training items from the others."""
    inner = held_out_folds(problem.family[train], 5, problem.options.seed)
    if not inner:
        return 1.0
    split = Split(train[inner[0].train], train[inner[0].test])
    predictions = _by_fitting(problem.data, tables, split, _PENALTIES)
    merits = [cosine(predicted, problem.data.w[split.test]).mean() for predicted in predictions]
    return _PENALTIES[int(np.argmax(merits))]
