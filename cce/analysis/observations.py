"""Score records as columns of numbers, for each group and method."""

import math
from array import array
from collections.abc import Iterable, Sequence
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

    Rows with one item and one `score` are one observation, however often it is repeated.
    """

    def __init__(self, score: str) -> None:
        self._score = score
        self._items: list[tuple[str, ...]] = []
        self._columns: dict[Any, array[float]] = {}

    def add(self, record: Record, numbers: dict[Any, float | None]) -> None:
        """Take one record's numbers."""
        count = len(self._items)
        for name, value in numbers.items():
            if value is not None:
                column = self._columns.get(name) or self._columns.setdefault(name, array("d"))
                if len(column) < count:
                    column.extend([math.nan] * (count - len(column)))
                column.append(value)
        self._items.append(tuple(intern(str(record.get(role))) for role in ROLES))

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
        place = {item: index for index, item in enumerate(sorted(set(self._items)))}
        item_rank = np.array([place[item] for item in self._items])
        scores = self._unsorted(self._score)
        columns = (self._unsorted(name) for name in sorted(self._columns, key=str))
        order = np.lexsort([*columns, scores, item_rank])
        is_repeat = (np.diff(item_rank[order]) == 0) & (np.diff(scores[order]) <= _ROUNDING)
        is_repeat &= item_rank[order][1:] != place.get(_NO_ITEM)
        return order, np.cumsum([0, *~is_repeat])

    @cached_property
    def items(self) -> list[tuple[str, ...]]:
        """Each observation's compound, c1 and c2."""
        return [self._items[index] for index in self._drawn_rows.tolist()]

    @property
    def has_repeats(self) -> bool:
        """Whether some rows were merged."""
        return len(self.items) < len(self._items)

    @property
    def settings(self) -> dict[str, object]:
        """Its part of a summary's signature."""
        return {"repeats": "merged" if self.has_repeats else None}

    @cached_property
    def constituents(self) -> tuple[Codes, Codes]:
        """Each observation's cluster by c1, and by c2."""
        first, second = (codes(item[side].casefold() for item in self.items) for side in (1, 2))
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
