"""Choosing a layer and weighing fields on some items, and judging that on the others."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cce.arrays import Codes, Floats
from cce.compounds.folds import held_out_folds

FOLDS = 10
_FIRST_FOLDS = 3  # which only train, when the folds are taken in turn
Mask = NDArray[np.bool_]


class HeldOut(NamedTuple):
    """What a rule predicts for each row that it was not made on."""

    predicted: Floats
    # The same from the earlier folds alone, or NaN. Folds that predict each other are not
    # independent, and their interval would cover as little as 72% of the time.
    in_turn: Floats
    best: int  # the candidate that all the rows choose
    agreement: float  # the share of the rows that were predicted by it
    weights: list[float]  # of its fields, fitted on all the rows

    def negated(self) -> HeldOut:
        """With the opposite predictions."""
        return self._replace(predicted=-self.predicted, in_turn=-self.in_turn)


def predict(
    candidates: Sequence[Floats], target: Floats, clusters: Sequence[Codes], seed: int
) -> HeldOut | None:
    """Predict each row by the best least-squares fit to the rows that share no fold with it.

    A prediction is standardised over all rows, which looks at no target. With the training rows'
    mean left in it, it would correlate below zero with noise.
    """
    first, second = (_folds(labels, seed) for labels in clusters)
    best, weights = _fit(candidates, target, np.ones(len(target), bool))
    predicted, in_turn, agrees = np.full((3, len(target)), np.nan)
    for one, other in sorted(set(zip(first.tolist(), second.tolist(), strict=True))):
        train, test = (first != one) & (second != other), (first == one) & (second == other)
        if train.sum() <= len(weights):
            return None
        index, predicted[test] = _apply(candidates, target, train, test)
        agrees[test] = index == best
        if one >= _FIRST_FOLDS and (earlier := train & (first < one)).sum() > len(weights):
            _, in_turn[test] = _apply(candidates, target, earlier, test)
    scaled = weights * candidates[best].std(axis=0) / (target.std() or 1)
    return HeldOut(predicted, in_turn, best, float(agrees.mean()), scaled.tolist())


def _folds(labels: Codes, seed: int) -> Codes:
    folds = np.zeros(len(labels), np.intp)
    for number, split in enumerate(held_out_folds(labels, FOLDS, seed)):
        folds[split.test] = number
    return folds


def _apply(
    candidates: Sequence[Floats], target: Floats, train: Mask, test: Mask
) -> tuple[int, Floats]:
    index, weights = _fit(candidates, target, train)
    rule = candidates[index] @ weights
    return index, (rule[test] - rule.mean()) / (rule.std() or 1)


def _fit(candidates: Sequence[Floats], target: Floats, rows: Mask) -> tuple[int, Floats]:
    wanted = target[rows] - target[rows].mean()
    fits, errors = [], []
    for fields in candidates:
        centred = fields[rows] - fields[rows].mean(axis=0)
        fits.append(np.linalg.lstsq(centred, wanted, 1e-7)[0])
        errors.append(np.square(wanted - centred @ fits[-1]).sum())
    best = int(np.argmin(errors))
    return best, fits[best]
