"""Ridge regression of w on [u; v], with an intercept.

Constituents repeat, so the work is done on distinct words. With C marking each item's two words
and L holding the words' features, the design matrix is C L, and its Gram matrix is L' (C'C) L.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy import linalg, sparse

from cce.compounds.folds import Split, held_out_folds
from cce.compounds.methods import Fit, Problem, ready
from cce.compounds.triples import Triples, cosine
from cce.messages import CceError
from cce.stats import Codes, Floats
from cce.streams.groups import Matrix

_PENALTIES = [10.0**power for power in range(-3, 5)]


def _features(table: Matrix) -> Floats:
    """Ridge sees only dot products, so n words need n dimensions at most."""
    features = table.astype(np.float64)
    features -= features.mean(axis=0)  # the intercept absorbs this, and float32 gains precision
    if len(table) >= table.shape[1]:
        return features
    gram = features @ features.T
    gram[np.diag_indices(len(gram))] += (
        1e-12 * np.trace(gram) / len(gram) + 1e-300
    )  # it is singular
    return np.asarray(linalg.cholesky(gram, lower=True, overwrite_a=True, check_finite=False))


class _Design:
    def __init__(self, data: Triples) -> None:
        self.w = data.w
        self.left, self.right = _features(data.u.table), _features(data.v.table)
        self.words = np.stack([data.u.word, data.v.word], axis=1)

    def _marks(self, rows: Codes, side: int, words: int) -> sparse.csr_array:
        """Words by items, with a 1 where one of these items has the word on that side."""
        ones = np.ones(len(rows), np.float32)
        return sparse.csr_array((ones, (self.words[rows, side], rows)), (words, len(self.w)))

    def predictions(self, split: Split, penalties: list[float]) -> Iterator[Matrix]:
        train, test = split
        left, right = self.left, self.right
        cut = left.shape[1]
        first, second = self._marks(train, 0, len(left)), self._marks(train, 1, len(right))
        n_first, n_second = first.sum(axis=1, dtype=float), second.sum(axis=1, dtype=float)
        x_mean = np.concatenate([n_first @ left, n_second @ right]) / len(train)

        gram = np.zeros((len(x_mean), len(x_mean)))  # only its upper triangle is read
        for block, features, counts in (
            (np.s_[:cut, :cut], left, n_first),
            (np.s_[cut:, cut:], right, n_second),
        ):
            scaled = features * np.sqrt(counts)[:, None]
            gram[block] = scaled.T @ scaled
        gram[:cut, cut:] = left.T @ ((first @ second.T).astype(float) @ right)
        gram = linalg.blas.dsyr(-len(train), x_mean, a=gram.T, lower=True, overwrite_a=True)

        first_sums, second_sums = first @ self.w, second @ self.w
        w_mean = (first_sums.sum(axis=0, dtype=float) / len(train)).astype(np.float32)
        moments = np.concatenate(
            [
                features.astype(np.float32).T @ (sums - counts.astype(np.float32)[:, None] * w_mean)
                for features, sums, counts in (
                    (left, first_sums, n_first),
                    (right, second_sums, n_second),
                )
            ]
        )
        del first_sums, second_sums, scaled

        for penalty in penalties:
            system = gram if penalty == penalties[-1] else gram.copy(order="F")
            system[np.diag_indices(len(system))] += penalty
            try:
                factor = linalg.cho_factor(system, lower=True, overwrite_a=True, check_finite=False)
            except linalg.LinAlgError:
                raise CceError(
                    "the ridge penalty is too small for these vectors; raise --ridge-alpha"
                ) from None
            solve = partial(linalg.cho_solve, factor, overwrite_b=True, check_finite=False)
            i, j = self.words[test].T
            # X (G + aI)^-1 M: solve for whichever of X and M is the narrower.
            if len(test) < moments.shape[1]:
                x = np.hstack([left[i], right[j]]) - x_mean
                predicted = solve(x.T).T.astype(np.float32) @ moments
            else:
                weights = solve(moments.astype(float, order="F"))
                predicted = (left @ weights[:cut] - x_mean @ weights).astype(np.float32)[i]
                predicted += (right @ weights[cut:]).astype(np.float32)[j]
            predicted += w_mean
            yield predicted


def ridge(problem: Problem) -> Iterator[Fit]:
    design = _Design(problem.data)
    for split in problem.splits:
        penalty = problem.options.ridge_alpha or _best_penalty(design, split.train, problem)
        [predicted] = design.predictions(split, [penalty])
        yield ready(predicted, split.test, ridge_alpha=penalty)


def _best_penalty(design: _Design, train: Codes, problem: Problem) -> float:
    """The penalty that best predicts a fifth of the training items from the others."""
    inner = held_out_folds(problem.family[train], 5, problem.options.seed)
    if not inner:
        return 1.0
    split = Split(train[inner[0].train], train[inner[0].test])
    merits = [cosine(p, design.w[split.test]).mean() for p in design.predictions(split, _PENALTIES)]
    return _PENALTIES[int(np.argmax(merits))]
