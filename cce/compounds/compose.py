"""Predicting each compound's vector from its parts', by methods that have never seen it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from cce.arrays import Codes, blocks, usable_rows
from cce.compounds import plans
from cce.compounds.methods.base import Fold
from cce.compounds.methods.registry import FITTED, METHODS
from cce.compounds.options import FITTING_OPTIONS, ComposeOptions
from cce.compounds.triples import VECTORS, item_groups, items_digest
from cce.formats.options import Input
from cce.formats.read import read_records
from cce.messages import Error, counted, note
from cce.records.earlier import make_way, resume
from cce.records.groups import Group
from cce.records.parts import whole
from cce.records.record import Fields, Record
from cce.records.shapes import Shape
from cce.records.skipping import Skipper


def shape(options: ComposeOptions) -> Shape:
    """What `compose` reads."""
    return VECTORS.reading(options.group_by)


def compose(records: Iterable[Fields], options: ComposeOptions) -> Iterator[Record]:
    """Each embedded item, with a prediction of its compound's vector by each method."""
    skipper = Skipper(options.skip_invalid)
    given = whole(records, shape(options), options.partial)
    return skipper.finish(_compose(given, options, skipper))


def _compose(
    records: Iterable[Record], options: ComposeOptions, skipper: Skipper
) -> Iterator[Record]:
    saved = None
    if options.fit is not None:
        from cce.compounds.saved_fit import SavedFit

        saved = SavedFit(options.fit)
    labels = [options.group_by] if options.group_by else []
    given = make_way(records, "compose", keep=["predicted"])
    groups = item_groups(given, skipper, *labels, needs_compound=not (saved or options.train))
    notes: plans.Notes = {}
    if options.save is not None:
        _save(options.save, groups, options)
    planned = (
        (saved.plan(group, options, notes) for group in groups)
        if saved
        else _fitted(groups, _training(options, skipper, labels), options, notes)
    )
    for group in groups:
        yield from _compose_group(group, next(planned), notes)
    for message in notes:
        note(message)


def _training(options: ComposeOptions, skipper: Skipper, labels: list[str]) -> list[Group] | None:
    if options.train is None:
        return None
    own = read_records(Input.of(options.train), shape(options))
    training = (resume(each, "vectors") for each in whole(own, VECTORS, options.partial))
    return item_groups(training, skipper, *labels)


def _save(path: str, groups: list[Group], options: ComposeOptions) -> None:
    from cce.compounds.saved_fit import save_fit

    items = plans.distinct(label for group in groups for label in group.labels)
    names = [
        name for name in plans.chosen(options, items, True, groups[0].key, {}) if name in FITTED
    ]
    if unused := [option for option in options.given if not _is_used(option, names)]:
        raise _unused(min(unused))
    save_fit(path, groups, options, names)


def _fitted(
    groups: list[Group], pool: list[Group] | None, options: ComposeOptions, notes: plans.Notes
) -> Iterator[plans.Plan]:
    """Each group's plan, made when its turn has come."""
    unused = set(options.given - {"save"})

    def plan(group: Group) -> plans.Plan:
        training = [] if pool is None else plans.training_for(group, pool)
        data, splits, names = plans.divide(group, training, options, notes)
        unused.difference_update([option for option in unused if _is_used(option, names)])
        if unused and group is groups[-1]:
            raise _unused(min(unused))
        language = plans.language_of(group.key, options)
        methods = {name: plans.estimator(name, options, language) for name in names}
        fits = {name: list(method.folds(data, splits)) for name, method in methods.items()}
        return plans.Plan(data, splits, fits, plans.settings_of(options, training, language))

    return map(plan, groups)


def _is_used(option: str, methods: Sequence[str]) -> bool:
    return option not in FITTING_OPTIONS or any(m in methods for m in FITTING_OPTIONS[option])


def _unused(option: str) -> Error:
    *others, last = FITTING_OPTIONS[option]
    needed = f"{', '.join(others)} or {last}" if others else last
    flag = ComposeOptions.declarations()[option].flag
    return Error(f"{flag} is for {needed}, which this run leaves out; name it with --method")


def _compose_group(group: Group, plan: plans.Plan, notes: plans.Notes) -> Iterator[Record]:
    data, fits = plan.data, plan.fits
    signed = group.key.signed
    signature = str(signed.then("compose", {"items": items_digest(group), **plan.settings}))
    place = np.argsort(data.sources[0][1])  # of each record, among the sorted items
    fold_of = np.empty(len(group), np.intp)
    for fold, split in enumerate(plan.splits):
        fold_of[split.test] = fold
    unfitted = [name for name in fits if name not in FITTED]
    undefined: Counter[str] = Counter()
    for block in blocks(len(group)):
        rows = place[block]
        predicted = {name: _predict(fits[name], rows, fold_of[rows], data.size) for name in fits}
        undefined.update(name for name in fits for vector in predicted[name] if vector is None)
        for offset, (row, fold) in enumerate(zip(rows.tolist(), fold_of[rows], strict=True)):
            record = group.record(block.start + offset, with_vectors=True)
            brought = {n: v for n, v in record.pop("predicted", {}).items() if n not in METHODS}
            if "neighbours" in signed.stages and (near := record.pop("predicted_neighbours", None)):
                record["predicted_neighbours"] = {n: near[n] for n in near if n in brought}
            names = unfitted if row in plan.trained_on else list(fits)
            record["signature"] = signature
            record["predicted"] = {
                name: predicted[name][offset] if name in names else None for name in fits
            } | brought
            record["fit"] = {n: fits[n][fold].reported for n in names if fits[n][fold].reported}
            if row in plan.trained_on:
                record["trained_on"] = True
            yield record
    for name, count in undefined.items():
        notes[f"{group.key}: {name} gives no usable vector for {counted(count, 'item')}"] = None


def _predict(fits: list[Fold], rows: Codes, row_folds: Codes, size: int) -> list[Any]:
    """A prediction that is zero, as the product of two sparse vectors may be, is None."""
    predicted = np.empty((len(rows), size), np.float32)
    with np.errstate(over="ignore", invalid="ignore"):
        for fold, fit in enumerate(fits):
            if (own := row_folds == fold).any():
                predicted[own] = fit.at(rows[own])
    usable = usable_rows(predicted)
    return [
        vector if is_usable else None
        for vector, is_usable in zip(predicted, usable.tolist(), strict=True)
    ]
