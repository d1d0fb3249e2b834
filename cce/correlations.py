"""Partial correlations and their differences, with intervals from leaving out each cluster."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from cce.arrays import Codes, Floats, blocks
from cce.stats import Estimate, t_test, two_way_error

_NOTHING_LEFT = 1e-10  # of a standardised variance


def residuals(values: Floats, controls: Floats) -> Floats:
    """What a linear regression on the controls leaves of each column, on the scale of its SD."""
    values, controls = _standardised(values), _standardised(controls)
    left: Floats = values - controls @ np.linalg.lstsq(controls, values)[0]
    return np.where(left.var(axis=0) > _NOTHING_LEFT, left, 0)


def _standardised(values: Floats) -> Floats:
    is_varied = np.ptp(values, axis=0) > 0
    spreads = np.where(is_varied, values.std(axis=0), np.inf)
    return np.asarray((values - values.mean(axis=0)) / spreads)


def _partial(covariances: Floats) -> Floats:
    """For each matrix, the correlation of its first two variables, given the others."""
    own, shared = covariances[:, :2, :2], covariances[:, 2:, :2]
    if shared.size:
        own = own - shared.mT @ np.linalg.pinv(covariances[:, 2:, 2:], 1e-10, True) @ shared
    spreads = np.where(own[:, [0, 1], [0, 1]] > _NOTHING_LEFT, own[:, [0, 1], [0, 1]], np.nan)
    return np.asarray(np.clip(own[:, 0, 1] / np.sqrt(spreads.prod(axis=1)), -1, 1))


def _jackknife(
    columns: Floats, statistic: Callable[[Floats], Floats], clusters: Sequence[Codes]
) -> tuple[float, tuple[float, int] | None]:
    """A statistic of the columns' covariances, with its error and degrees of freedom."""
    rows = np.column_stack([np.ones(len(columns)), _standardised(columns)])
    total = rows.T @ rows

    def of(moments: Floats) -> Floats:
        counts, means = moments[:, :1, :1], moments[:, :1, 1:] / moments[:, :1, :1]
        return statistic(moments[:, 1:, 1:] / counts - means.mT @ means)

    def variance(labels: Codes) -> float:
        count = int(labels.max()) + 1
        order = np.argsort(labels, kind="stable")
        starts = np.searchsorted(labels[order], np.arange(count + 1))
        values = []
        for block in blocks(count, 4096):
            edges = starts[block.start : block.stop + 1]
            own, cuts = rows[order[edges[0] : edges[-1]]], edges[:-1] - edges[0]
            sums = [np.add.reduceat(own * column[:, None], cuts) for column in own.T]
            values.append(of(total - np.stack(sums, axis=1)))
        return (count - 1) * float(np.concatenate(values).var())

    [value] = of(total[None]).tolist()
    with np.errstate(invalid="ignore", divide="ignore"):
        error = two_way_error(variance, *clusters) if math.isfinite(value) else None
    return value, error if error and math.isfinite(error[0]) else None


def correlation(columns: Floats, clusters: Sequence[Codes]) -> Estimate:
    """That of the first two columns, given the others. Its interval is made on Fisher's z."""
    if len(columns) <= columns.shape[1]:
        return Estimate()

    def fisher(covariances: Floats) -> Floats:
        return np.arctanh(_partial(covariances) * (1 - 1e-15))

    z, error = _jackknife(columns, fisher, clusters)
    if math.isnan(z) or not error:
        return Estimate(None if math.isnan(z) else math.tanh(z))
    interval, p = t_test(z, *error)
    return Estimate(math.tanh(z), [math.tanh(end) for end in interval], p)


def difference(ours: Floats, theirs: Floats, clusters: Sequence[Codes]) -> Estimate:
    """One such correlation less another, on the same rows."""
    if len(ours) <= (width := ours.shape[1]):
        return Estimate()

    def gap(covariances: Floats) -> Floats:
        return _partial(covariances[:, :width, :width]) - _partial(covariances[:, width:, width:])

    value, error = _jackknife(np.hstack([ours, theirs]), gap, clusters)
    if math.isnan(value) or not error:
        return Estimate(None if math.isnan(value) else value)
    return Estimate(value, *t_test(value, *error))


def log_likelihood_gain(r: float | None, count: int) -> float | None:
    """What adding a predictor with this partial correlation gives a linear regression, in nats."""
    return None if r is None or abs(r) > 1 - 1e-12 else -count / 2 * math.log1p(-r * r)
