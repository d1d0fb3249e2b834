"""Differences between the conditions of an experiment, tested over its items."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from cce.analysis import design
from cce.analysis.combinations import Weights, weights
from cce.analysis.design import Experiment, Item
from cce.analysis.observations import SampleKey, rivals_of
from cce.analysis.options import ContrastOptions
from cce.analysis.pairs import ROUNDING
from cce.messages import Error, RowError, quote
from cce.records.parts import whole
from cce.records.record import Fields, Record
from cce.records.shapes import Shape
from cce.records.skipping import Skipper
from cce.stats import mean_of

_RESULTS = {"field", "test", "n", "difference", "p", "mean", "signature"}
_Name = tuple[str, ...]


def shape(options: ContrastOptions) -> Shape:
    """What `contrast` reads."""
    return design.shape(options.design, options.field, options.by)


def contrast(records: Iterable[Fields], options: ContrastOptions) -> Iterator[Record]:
    """For each group, a record for each test or, with none, for each condition."""
    skipper = Skipper(options.skip_invalid)
    given = whole(records, shape(options), options.partial)
    return skipper.finish(_contrast(given, options, skipper))


def _contrast(
    records: Iterable[Record], options: ContrastOptions, skipper: Skipper
) -> Iterator[Record]:
    if clashes := {*_RESULTS, *["condition"] * (not options.tests)}.intersection(options.by):
        raise Error(f"--by {min(clashes)} would be overwritten by the summary; rename that field")
    experiment = Experiment(options.design, options.field, options.by)
    experiment.read(records, skipper)
    if not (samples := experiment.samples):
        return
    tests = {test: weights(test, experiment.conditions) for test in options.tests}
    rivals = rivals_of(samples, options.against_model) if options.against_model else {}
    settings = {role: ":".join(columns) for role, columns in experiment.columns.items()}
    settings |= {"field": options.field}
    for key, items in samples.items():
        present = [c for c in experiment.conditions if any(i.values.get(c) for i in items.values())]
        signed = key.group.signed.then(
            "contrast", settings | {"against_model": options.against_model}
        )
        head = key.group._replace(signature=None).fields() | dict(key.by) | {"field": options.field}
        # The means of all conditions are of the same items.
        complete = {} if tests else _complete(key, items, present, skipper)
        for name, weighted in (tests or {c: {c: 1.0} for c in present}).items():
            usable = _complete(key, items, weighted, skipper) if tests else complete
            if not (own := _effects(key, usable, weighted, options.field)):
                continue
            results = _test(name, own) if tests else _condition(name, own)
            if options.against_model:
                theirs = None
                if rival := rivals.get(key):
                    shared = _complete(rival, _same(samples[rival], usable), weighted, skipper)
                    theirs = _effects(rival, shared, weighted, options.field)
                results |= _against(own, theirs or {})
            yield Record(head | results | {"signature": str(signed)})


def _complete(
    key: SampleKey, items: dict[_Name, Item], conditions: Iterable[str], skipper: Skipper
) -> dict[_Name, Item]:
    """The items that have a value in each of these conditions."""

    def checked(name: _Name) -> tuple[_Name, Item]:
        item = items[name]
        if lacking := next((c for c in conditions if not item.values.get(c)), None):
            within = "".join(f", {split} {value}" for split, value in key.by)
            raise RowError(
                f"{item.where}: item {', '.join(name)} has no value in the condition "
                f"{quote(lacking)} ({key.group}{within})"
            )
        return name, item

    return dict(skipper.map(checked, items, "item"))


def _same(theirs: dict[_Name, Item], ours: dict[_Name, Item]) -> dict[_Name, Item]:
    return {name: theirs.get(name) or Item(item.where) for name, item in ours.items()}


def _effects(
    key: SampleKey, items: dict[_Name, Item], weighted: Weights, field: str
) -> dict[_Name, float]:
    """Each item's weighted sum. Texts that agree so far must give 0, however they were rounded."""
    is_scored = key.group.signed.reads_only_backwards and field in ("surprisal", "entropy")
    noise = ROUNDING * is_scored * max(map(abs, weighted.values()))
    effects = {}
    for name, item in items.items():
        terms = [weight * (item.mean(condition) or 0) for condition, weight in weighted.items()]
        total = math.fsum(terms)
        is_noise = terms[1:] and abs(total) <= max(noise, 1e-12 * max(map(abs, terms)))
        effects[name] = 0.0 if is_noise else total
    return effects


def _test(test: str, effects: dict[_Name, float]) -> dict[str, Any]:
    values = np.sort(list(effects.values()))
    difference, interval, p = mean_of(values)
    return {
        "test": test,
        "n": len(values),
        "difference": difference,
        "difference_ci": interval,
        "p": p,
        "share_positive": float(np.mean(values > 0)),
    }


def _condition(condition: str, values: dict[_Name, float]) -> dict[str, Any]:
    mean, interval, _ = mean_of(np.sort(list(values.values())))
    return {"condition": condition, "n": len(values), "mean": mean, "mean_ci": interval}


def _against(own: dict[_Name, float], theirs: dict[_Name, float]) -> dict[str, Any]:
    gap = mean_of(np.sort([own[name] - value for name, value in theirs.items()]))
    names = ("model_difference", "model_difference_ci", "model_difference_p")
    return dict(zip(names, gap, strict=True))
