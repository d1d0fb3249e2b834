"""The numbers of one record of `correlate`."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from cce import correlations, stats
from cce.analysis import held_out
from cce.analysis.columns import Column
from cce.analysis.observations import Observations
from cce.analysis.options import CorrelateOptions
from cce.arrays import Codes, Floats
from cce.stats import Estimate


class _Model(NamedTuple):
    """One model's numbers on the rows that have them all."""

    layers: list[int]  # which of its samples vary
    fields: list[Floats]  # for each of those, one column a field
    given: Floats  # the rating, and then the controls


class Comparison:
    """Some fields against one of the user's columns."""

    def __init__(
        self,
        options: CorrelateOptions,
        fields: Sequence[str],
        column: Column,
        controls: Sequence[Column],
    ) -> None:
        self._options, self._fields, self._given = options, fields, [column, *controls]

    def of(self, samples: Sequence[Observations], layers: Sequence[Any]) -> dict[str, Any]:
        """The correlation of one model, whose samples are of these layers."""
        options = self._options
        [model], clusters = self._complete([samples])
        count, more = len(model.given), {"layer": None if layers[1:] else layers[0]}
        sign = 1.0
        if not model.fields:
            r = Estimate()
        elif options.holds_out:
            fit = self._held_out(model, clusters)
            r = Estimate()
            if fit:
                r = _cross_validated([fit], [model], clusters)
                # A rule that does harm on other items has a negative gain.
                sign = math.copysign(1, (r.value or 0) * (1 if options.combine else fit.weights[0]))
                more |= self._chosen(fit, layers[model.layers[fit.best]])
        elif options.control or samples[0].has_own_clusters:
            r = correlations.correlation(np.hstack([model.fields[0], model.given]), clusters)
        else:
            r = stats.clustered_correlation(model.fields[0][:, 0], model.given[:, 0], *clusters)
        results = {"n": count, "r": r.value, "r_ci": r.interval, "p": r.p}
        if options.control:
            gain = correlations.log_likelihood_gain(r.value, count)
            results["delta_ll"] = gain and sign * gain
        return results | more

    def against(self, samples: Sequence[Observations] | None, own: int) -> dict[str, Any]:
        """The correlation of the first `own` samples' model, less that of the others'."""
        gap = Estimate()
        if samples:
            models, clusters = self._complete([samples[:own], samples[own:]])
            are_usable = all(model.fields for model in models)
            if are_usable and not self._options.holds_out:
                ours, theirs = (np.hstack([model.fields[0], model.given]) for model in models)
                gap = correlations.difference(ours, theirs, clusters)
            elif are_usable:
                fits = [fit for model in models if (fit := self._held_out(model, clusters))]
                gap = _cross_validated(fits, models, clusters) if fits[1:] else gap
        return dict(zip(("r_difference", "r_difference_ci", "r_difference_p"), gap, strict=True))

    def _complete(
        self, models: Sequence[Sequence[Observations]]
    ) -> tuple[list[_Model], list[Codes]]:
        """The rows with no number missing, ranked if that was asked for."""
        read = []
        for samples in models:
            every = [np.column_stack([own[name] for name in self._fields]) for own in samples]
            # A layer with no values, as cls has at 0, would leave no row complete.
            layers = [n for n, values in enumerate(every) if (~np.isnan(values)).any(axis=0).all()]
            given = np.column_stack([column.values(samples[0]) for column in self._given])
            read.append(_Model(layers, [every[n] for n in layers], given))
        parts = [values for model in read for values in (*model.fields, model.given)]
        rows = ~np.isnan(np.hstack(parts)).any(axis=1) & all(model.layers for model in read)

        def kept(values: Floats) -> Floats:
            if self._options.spearman and rows.any():
                return np.apply_along_axis(stats.ranks, 0, values[rows])
            return np.asarray(values[rows])

        models_left = [
            _Model(layers, list(map(kept, fields)) if rows.sum() > 2 else [], kept(given))
            for layers, fields, given in read
        ]
        return models_left, [labels[rows] for labels in models[0][0].clusters]

    def _held_out(self, model: _Model, clusters: Sequence[Codes]) -> held_out.HeldOut | None:
        target, controls = np.hsplit(model.given, [1])
        candidates = [correlations.residuals(fields, controls) for fields in model.fields]
        target = correlations.residuals(target, controls)[:, 0]
        fit = held_out.predict(candidates, target, clusters, self._options.seed)
        # A field on its own keeps the sign that it has at the best layer.
        return fit.negated() if fit and not self._options.combine and fit.weights[0] < 0 else fit

    def _chosen(self, fit: held_out.HeldOut, layer: Any) -> dict[str, Any]:
        chosen: dict[str, Any] = {"layer": layer}
        if self._options.best_layer:
            chosen["layer_agreement"] = fit.agreement
        if self._options.combine:
            chosen["weights"] = dict(zip(self._fields, fit.weights, strict=True))
        return chosen


def _cross_validated(
    fits: Sequence[held_out.HeldOut], models: Sequence[_Model], clusters: Sequence[Codes]
) -> Estimate:
    """One fit's correlation, or the difference of two. The folds in turn give its interval."""

    def estimate(predictions: list[Floats]) -> Estimate:
        rows = ~np.isnan(predictions).any(axis=0)
        pairs = zip(predictions, models, strict=True)
        columns = [np.column_stack([predicted, model.given])[rows] for predicted, model in pairs]
        own = [labels[rows] for labels in clusters]
        if columns[1:]:
            return correlations.difference(columns[0], columns[1], own)
        return correlations.correlation(columns[0], own)

    value = estimate([fit.predicted for fit in fits]).value
    _, interval, p = estimate([fit.in_turn for fit in fits])
    if value is None or interval is None:
        return Estimate(value)
    return Estimate(value, [min(interval[0], value), max(interval[1], value)], p)
