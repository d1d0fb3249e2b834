"""Intervals and tests for observations that share constituents, and distances between samples."""

import math
from collections.abc import Callable, Hashable, Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cce.arrays import Codes, Floats

MIN_CLUSTERS = 10
_Z_95 = 1.959963984540054


class Estimate(NamedTuple):
    """A value with its interval and test. What cannot be known is None."""

    value: float | None = None
    interval: list[float] | None = None  # 95%
    p: float | None = None  # two-sided, against zero


def codes(labels: Iterable[Hashable]) -> Codes:
    """Number the distinct labels in the order that they first occur."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(label, len(numbers)) for label in labels], np.intp)


def two_way_error(
    variance: Callable[[Codes], float], first: Codes, second: Codes
) -> tuple[float, int] | None:
    """An error and its degrees of freedom, given the variance under any one clustering.

    The variance is V1 + V2 - V12 (Cameron, Gelbach and Miller 2011). That can fall below one of its
    parts by chance, so the largest of the three is taken.
    """
    first, second = (np.unique(each, return_inverse=True)[1] for each in (first, second))
    if (count := int(min(first.max(), second.max())) + 1) < MIN_CLUSTERS:
        return None
    total = by_first = variance(first)
    if not np.array_equal(first, second):
        both = np.unique(first * (int(second.max()) + 1) + second, return_inverse=True)[1]
        by_second = variance(second)
        total = max(by_first + by_second - variance(both), by_first, by_second)
    return math.sqrt(total), count - 1


def clustered_error(influence: Floats, first: Codes, second: Codes) -> tuple[float, int] | None:
    """The two-way clustered error of a mean of centred terms, and its degrees of freedom."""

    def variance(clusters: Codes) -> float:
        sums = np.bincount(clusters, influence)
        return len(sums) / (len(sums) - 1) * float(sums @ sums) / len(influence) ** 2

    return two_way_error(variance, first, second)


def t_test(value: float, error: float, freedom: float) -> tuple[list[float], float]:
    """The 95% interval, and the two-sided p against zero."""
    from scipy.special import stdtr, stdtrit

    margin = float(stdtrit(freedom, 0.975)) * error
    p = 2 * float(stdtr(freedom, -abs(value) / error)) if error else float(value == 0)
    return [value - margin, value + margin], p


def clustered_mean(values: Floats, first: Codes, second: Codes) -> Estimate:
    """The mean, with its error clustered on two labellings of the values."""
    if not len(values):
        return Estimate()
    mean = float(values.mean())
    error = clustered_error(values - mean, first, second)
    return Estimate(mean, *t_test(mean, *error)) if error else Estimate(mean)


def clustered_correlation(x: Floats, y: Floats, first: Codes, second: Codes) -> Estimate:
    """Pearson's r, with its interval and test made on Fisher's z."""
    if len(x) < 3 or not np.ptp(x) or not np.ptp(y):
        return Estimate()
    x, y = (x - x.mean()) / x.std(), (y - y.mean()) / y.std()
    r = float(np.clip(np.mean(x * y), -1, 1))
    error = clustered_error(x * y - r * (x * x + y * y) / 2, first, second)
    if not error:
        return Estimate(r)
    if abs(r) > 1 - 1e-12:
        return Estimate(r, [r, r], 0.0)
    interval, p = t_test(math.atanh(r), error[0] / (1 - r * r), error[1])
    return Estimate(r, [math.tanh(end) for end in interval], p)


def mean_of(*strata: Floats) -> Estimate:
    """The mean of independent values, with its t test.

    Of several strata it is the mean of their means, with Welch and Satterthwaite's freedom.
    """
    sizes = np.array([len(values) for values in strata])
    if not sizes.all():
        return Estimate()
    mean = float(np.mean([values.mean() for values in strata]))
    if sizes.min() < 2:
        return Estimate(mean)
    parts = np.array([values.var(ddof=1) for values in strata]) / sizes / len(strata) ** 2
    variance = float(parts.sum())
    freedom = 1 / float(np.sum((parts / variance) ** 2 / (sizes - 1))) if variance else 1
    return Estimate(mean, *t_test(mean, math.sqrt(variance), freedom))


def sign_test(wins: int, losses: int) -> float:
    """The exact two-sided p. On the pairs where two judges disagree, it is McNemar's test."""
    from scipy.special import bdtr

    return (
        1.0 if wins == losses else min(1.0, 2 * float(bdtr(min(wins, losses), wins + losses, 0.5)))
    )


def ranks(values: Floats) -> Floats:
    """Ranks from 1, with the mean rank for ties."""
    _, inverse, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((np.cumsum(counts) - (counts - 1) / 2)[inverse], np.float64)


def auc(higher: Floats, lower: Floats) -> float:
    """The chance that a value of `higher` beats one of `lower`; a tie counts half."""
    rank_sum = ranks(np.concatenate([higher, lower]))[: len(higher)].sum()
    return float((rank_sum - len(higher) * (len(higher) + 1) / 2) / (len(higher) * len(lower)))


def js_divergence(first_counts: NDArray[np.int64], second_counts: NDArray[np.int64]) -> float:
    """The Jensen-Shannon divergence of two histograms, in nats."""
    p, q = first_counts / first_counts.sum(), second_counts / second_counts.sum()
    middle = (p + q) / 2
    halves = (float(np.sum(d[d > 0] * np.log(d[d > 0] / middle[d > 0]))) for d in (p, q))
    return max(sum(halves) / 2, 0.0)


def wilson(share: float, n: float) -> list[float]:
    """Wilson's 95% interval for a share of n trials."""
    spread = _Z_95**2 / n
    centre = (share + spread / 2) / (1 + spread)
    margin = _Z_95 * math.sqrt(share * (1 - share) / n + spread / (4 * n)) / (1 + spread)
    return [max(centre - margin, 0.0), min(centre + margin, 1.0)]
