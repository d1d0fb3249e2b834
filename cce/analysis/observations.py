"""Score records as columns of numbers, for each group and method."""

import math
from array import array
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from sys import intern
from typing import Any, NamedTuple

import numpy as np

from cce.arrays import Codes, Floats
from cce.datasets.items import ROLES
from cce.messages import Error, listing, quote
from cce.records.earlier import resume
from cce.records.groups import GroupKey, hashable
from cce.records.record import Record
from cce.records.shapes import Shape, stream_shape
from cce.records.signature import refuse_mixed_scales
from cce.stats import codes

RUN_SCORE = "run `cce score` first"
_ROUNDING = 1e-5  # two runs of a model may differ by this
_NO_ITEM = ("None",) * len(ROLES)


def scores_shape(*by: str) -> Shape:
    """What `cce score` writes, with the fields that split it further."""
    read = (*ROLES, "method", "baseline", "rank", "pool", "dominance", "fit")
    shape = stream_shape(RUN_SCORE, "cosine", names=(*read, *by))
    return replace(shape, conditions=tuple(name for name in by if name not in ROLES))


class SampleKey(NamedTuple):
    """What the scores of one sample share: a group, any further values, and a method."""

    group: GroupKey
    by: tuple[Any, ...]
    method: Any


class Observations:
    """Numbers by name, with NaN for null. They come out sorted, whatever order they came in.

    Rows with one item and the same `scores` are one observation, however often it is repeated.
    """

    def __init__(self, *scores: str) -> None:
        self._scores = scores
        self._items: list[tuple[str, ...]] = []
        self._columns: dict[Any, Any] = {}  # arrays of doubles
        self._identities: list[int] = []

    def add(
        self,
        record: Record,
        numbers: dict[Any, float | None],
        clusters: Sequence[object] = (),
        identity: int | None = None,
    ) -> None:
        """Take one record's numbers. Its `identity` finds the same row in another sample."""
        count = len(self._items)
        for name, value in numbers.items():
            if value is not None:
                column = self._columns.get(name) or self._columns.setdefault(name, array("d"))
                if len(column) < count:
                    column.extend([math.nan] * (count - len(column)))
                column.append(value)
        labels = (*map(record.get, ROLES), *clusters)
        self._items.append(tuple(intern(str(label)) for label in labels))
        if identity is not None:
            self._identities.append(identity)

    @staticmethod
    def aligned(samples: Sequence[Observations], scores: Sequence[str]) -> list[Observations]:
        """The rows that all these samples have, as the same observations in the same order."""
        places = [sample._places() for sample in samples] if samples[1:] else []
        shared = [key for key in places[0] if all(key in own for own in places)] if places else []
        views = []
        for index, sample in enumerate(samples):
            views.append(view := Observations(*scores))
            view._items, view._columns = sample._items, sample._columns
            if places:
                rows = [places[index][key] for key in shared]
                view._items = [samples[0]._items[places[0][key]] for key in shared]
                view._columns = {name: sample._unsorted(name)[rows] for name in sample.names}
        every = [view._unsorted(score) for view in views for score in scores]
        merged = views[0]._merged(every) if views[0]._items else (np.arange(0), np.arange(0))
        for view in views:
            view._observations = merged
        return views

    def _places(self) -> dict[tuple[int, int], int]:
        seen: Counter[int] = Counter()
        places = {}
        for row, identity in enumerate(self._identities):
            seen[identity] += 1
            places[identity, seen[identity]] = row
        return places

    @property
    def names(self) -> list[Any]:
        """Those of the numbers that some record had."""
        return list(self._columns)

    def _unsorted(self, name: Any) -> Floats:
        values = np.full(len(self._items), np.nan)
        column = self._columns.get(name, ())
        values[: len(column)] = column
        return values

    @cached_property
    def _observations(self) -> tuple[Codes, Codes]:
        """The rows in order, and for each the number of the observation that it is or repeats."""
        return self._merged([self._unsorted(score) for score in self._scores])

    def _merged(self, scores: list[Floats]) -> tuple[Codes, Codes]:
        place = {item: index for index, item in enumerate(sorted(set(self._items)))}
        item_rank = np.array([place[item] for item in self._items])
        columns = (self._unsorted(name) for name in sorted(self._columns, key=str))
        order = np.lexsort([*columns, *reversed(scores), item_rank])
        ranks, values = item_rank[order], np.array(scores)[:, order]
        are_null = np.isnan(values[:, 1:]) & np.isnan(values[:, :-1])
        is_repeat = ((abs(np.diff(values)) <= _ROUNDING) | are_null).all(axis=0)
        is_item = np.array([item[: len(ROLES)] != _NO_ITEM for item in place])
        is_repeat &= (np.diff(ranks) == 0) & is_item[ranks[1:]] & ~are_null.all(axis=0)
        return order, np.cumsum([0, *~is_repeat])

    @cached_property
    def items(self) -> list[tuple[str, ...]]:
        """Each observation's compound, c1 and c2, and any clusters that it was given."""
        return [self._items[index] for index in self._drawn_rows.tolist()]

    @property
    def has_repeats(self) -> bool:
        """Whether some rows were merged."""
        return len(self.items) < len(self._items)

    @property
    def settings(self) -> dict[str, object]:
        """Its part of a summary's signature."""
        return {"repeats": "merged" if self.has_repeats else None}

    @property
    def has_own_clusters(self) -> bool:
        """Whether its clusters are not the constituents."""
        return len(self._items[0]) > len(ROLES)

    @cached_property
    def clusters(self) -> tuple[Codes, Codes]:
        """Each observation's two clusters: those that it was given, or else its c1 and its c2."""
        labels = [
            item[len(ROLES) :] or [part.casefold() for part in item[1:]] for item in self.items
        ]
        first, second = (codes(own[side] for own in labels) for side in (0, -1))
        return first, second

    def __getitem__(self, name: Any) -> Floats:
        """One value an observation: the mean of its rows'."""
        if not self.has_repeats or name == "baseline":  # a mean of draws would narrow their spread
            return self._unsorted(name)[self._drawn_rows]
        order, numbers = self._observations
        values = self._unsorted(name)[order]
        known = ~np.isnan(values)
        with np.errstate(invalid="ignore"):
            return np.bincount(numbers, np.where(known, values, 0)) / np.bincount(numbers, known)

    @cached_property
    def _drawn_rows(self) -> Codes:
        """One of each observation's rows, which all have its item."""
        order, numbers = self._observations
        counts = np.bincount(numbers)
        return np.asarray(order[np.cumsum(counts) - 1 - np.random.default_rng(0).integers(counts)])

    def present(self, name: Any) -> Floats:
        """The values that are not null."""
        values = self[name]
        return values[~np.isnan(values)]


def find_model(name: str, present: Iterable[Any], option: str) -> str:
    """The model that an option names, with or without its publisher."""
    models = list(dict.fromkeys(map(str, present)))
    named = [name] if name in models else [model for model in models if model.endswith("/" + name)]
    if len(named) != 1:
        raise Error(f"{option}: no model {quote(name)}; there are {listing(models)}")
    return named[0]


def rivals_of(keys: Collection[SampleKey], name: str) -> dict[SampleKey, SampleKey]:
    """For each sample of another model, the `--against-model`'s of the same items and method."""
    model = find_model(name, (key.group.model for key in keys), "--against-model")
    candidates = defaultdict(list)
    for key in (key for key in keys if key.group.model == model):
        candidates[key.group.dataset, key.by, key.method].append(key)
    rivals = {}
    for key in (key for key in keys if key.group.model != model):
        alike = candidates[key.group.dataset, key.by, key.method]
        alike = [other for other in alike if other.group.layer == key.group.layer] or alike
        if len(alike) > 1:
            raise Error(f"--against-model: {name} has several layers or signatures here; keep one")
        if alike:
            refuse_mixed_scales([key.group.signed, alike[0].group.signed], "--against-model")
            rivals[key] = alike[0]
    if not rivals:
        raise Error(f"--against-model needs another model than {name}, on the same data set")
    return rivals


def score_samples(
    records: Iterable[Record], names: Sequence[str], by: Sequence[str] = ()
) -> dict[SampleKey, Observations]:
    """The named numbers, the score first, and the fitted parameters as ("fit", name)."""
    samples: dict[SampleKey, Observations] = {}
    unseen = set(by)
    for record in records:
        record = resume(record, "method")
        if "cosine" not in record or "method" not in record:
            raise record.error(f"this is not a score; {RUN_SCORE}")
        unseen.difference_update(record if unseen else ())
        method = hashable(record["method"])
        key = SampleKey(
            GroupKey.of(record), tuple(hashable(record.get(name)) for name in by), method
        )
        numbers: dict[Any, float | None] = {name: record.number(name) for name in names}
        if isinstance(fit := record.get("fit"), dict) and isinstance(fit.get(method), dict):
            parameters = Record(fit[method], record.where)
            numbers |= {("fit", name): parameters.number(name) for name in parameters}
        (samples.get(key) or samples.setdefault(key, Observations(names[0]))).add(record, numbers)
    if unseen:
        raise Error(f"no record has the field {quote(min(unseen))}, which --by names")
    return samples
