"""Predicting each compound's vector from its parts', by methods that have never seen it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from cce.arrays import Codes, blocks, usable_rows
from cce.compounds import folds
from cce.compounds.methods.base import Fold, Method
from cce.compounds.methods.registry import METHODS
from cce.compounds.options import FITTING_OPTIONS, ComposeOptions
from cce.compounds.triples import VECTORS, Triples, item_groups, items_digest
from cce.formats.options import Input
from cce.formats.read import read_records
from cce.messages import Error, counted, note
from cce.records.earlier import make_way, resume
from cce.records.groups import Group, GroupKey
from cce.records.parts import whole
from cce.records.record import Fields, Record
from cce.records.shapes import Shape
from cce.records.signature import Signature, digest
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
    labels = [options.group_by] if options.group_by else []
    groups = item_groups(make_way(records, "compose", keep=["predicted"]), skipper, *labels)
    pool = None
    if options.train is not None:
        own = read_records(Input.of(options.train), shape(options))
        training = (resume(each, "vectors") for each in whole(own, VECTORS, options.partial))
        pool = item_groups(training, skipper, *labels)
    notes: dict[str, None] = {}
    unused = set(options.given)
    for group in groups:
        sources = None if pool is None else _training_for(group, pool)
        data, splits, names = _plan(group, sources, options, notes)
        unused = {option for option in unused if not _is_used(option, names)}
        if unused and group is groups[-1]:
            raise _unused(min(unused))
        methods = {name: _estimator(name, options) for name in names}
        signature = group.key.signed.then("compose", _settings(options, group, sources))
        yield from _compose_group(group, data, splits, methods, signature, notes)
    for message in notes:
        note(message)


def _embedding(key: GroupKey) -> tuple[Any, ...]:
    return (
        key.signed.model_content or key.model,
        key.layer,
        key.signed.without("compose", "score"),
    )


def _training_for(group: Group, pool: list[Group]) -> list[Group]:
    same = [t for t in pool if _embedding(t.key) == _embedding(group.key) and t.size == group.size]
    if not same:
        raise Error(
            f"--train has no vectors made as those of {group.key} were ({group.key.signature}); "
            "embed both with the same model and options"
        )
    return sorted(same, key=items_digest)


def _chosen(
    options: ComposeOptions, items: int, can_fit: bool, key: GroupKey, notes: dict[str, None]
) -> list[str]:
    """The methods named, and those of the default ones that there are enough items to fit."""
    implied = "all" in options.methods or not options.methods
    chosen: list[str] = []
    left_out: list[str] = []
    for name, method in METHODS.items():
        if name in options.methods:
            if method.least_items and not can_fit:
                raise Error(f"{key}: there are no other items, twins aside, to fit {name} on")
            chosen.append(name)
        elif implied and (method.is_default or options.methods):
            is_fittable = not method.least_items or (can_fit and items >= method.least_items)
            (chosen if is_fittable else left_out).append(name)
    if left_out and "all" in options.methods:
        notes[
            f"left out {', '.join(left_out)}: too few items to fit "
            f"{'them' if left_out[1:] else 'it'} on"
        ] = None
    return chosen


def _is_used(option: str, methods: Sequence[str]) -> bool:
    return option not in FITTING_OPTIONS or any(m in methods for m in FITTING_OPTIONS[option])


def _unused(option: str) -> Error:
    *others, last = FITTING_OPTIONS[option]
    needed = f"{', '.join(others)} or {last}" if others else last
    flag = ComposeOptions.declarations()[option].flag
    return Error(f"{flag} is for {needed}, which this run leaves out; name it with --method")


def _distinct(labels: Iterable[tuple[Any, ...]]) -> int:
    return len({label[0].casefold() for label in labels})


def _plan(
    group: Group, training: list[Group] | None, options: ComposeOptions, notes: dict[str, None]
) -> tuple[Triples, list[folds.Split], list[str]]:
    """Which items predict which, and by which methods."""
    data = Triples(group, *(training or ()))
    splits = []
    items = _distinct(data.labels[len(group) :] if training else data.labels)
    if any(METHODS[name].least_items for name in _chosen(options, items, True, group.key, {})):
        also = [label[3] for label in data.labels] if options.group_by else []
        data.family = family = folds.families(data.labels, options.language, also)
        if training:
            splits = folds.separate_training(family, len(group))
            items = _distinct(data.labels[row] for split in splits for row in split.train)
        else:
            splits = folds.held_out_folds(family, options.folds, options.seed)
    names = _chosen(options, items, bool(splits), group.key, notes)
    splits = splits or [folds.Split(np.arange(0), np.arange(len(group)))]
    return data, splits, names


def _estimator(name: str, options: ComposeOptions) -> Method:
    entry = METHODS[name]
    arguments = {own: getattr(options, option) for own, option in entry.arguments.items()}
    method: Method = entry.estimator()(**arguments)
    return method


def _compose_group(
    group: Group,
    data: Triples,
    splits: list[folds.Split],
    methods: dict[str, Method],
    signature: Signature,
    notes: dict[str, None],
) -> Iterator[Record]:
    names = list(methods)
    fits = {name: list(method.folds(data, splits)) for name, method in methods.items()}
    place = np.argsort(data.sources[0][1])  # of each record, among the sorted items
    fold_of = np.empty(len(group), np.intp)
    for fold, split in enumerate(splits):
        fold_of[split.test] = fold
    undefined: Counter[str] = Counter()
    for block in blocks(len(group)):
        block_folds = fold_of[place[block]]
        predicted = {
            name: _predict(fits[name], place[block], block_folds, data.size) for name in names
        }
        undefined.update(name for name in names for vector in predicted[name] if vector is None)
        for offset, fold in enumerate(block_folds.tolist()):
            record = group.record(block.start + offset, with_vectors=True)
            brought = {n: v for n, v in record.pop("predicted", {}).items() if n not in METHODS}
            record["signature"] = str(signature)
            record["predicted"] = {name: predicted[name][offset] for name in names} | brought
            record["fit"] = {
                name: fits[name][fold].reported for name in names if fits[name][fold].reported
            }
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


def _settings(
    options: ComposeOptions, group: Group, training: list[Group] | None
) -> dict[str, object]:
    default = ComposeOptions()
    grids = {"alpha_grid": options.alpha_grid, "lambda_grid": options.lambda_grid}
    return {
        "items": items_digest(group),
        "train": training and digest(map(items_digest, training)),
        "folds": None if training else options.folds,
        "twins": "lemma",
        "group_by": options.group_by,
        "language": None if options.language == default.language else options.language,
        **{
            name: grid and ":".join(f"{value:.12g}" for value in grid)
            for name, grid in grids.items()
        },
        "ridge_alpha": None if options.ridge_alpha == default.ridge_alpha else options.ridge_alpha,
        "seed": options.seed,
    }
