"""An experiment's records as one value for each item in each condition."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean

from cce.analysis.observations import SampleKey
from cce.analysis.options import Design
from cce.messages import Error, note, quote
from cce.records.earlier import kept_origins, resume
from cce.records.groups import GroupKey, hashable
from cce.records.record import Record
from cce.records.shapes import Shape, stream_shape
from cce.records.skipping import Skipper

# The columns that serve where no option names one: the plain name, and SyntaxGym's.
_USUAL = {"item": ("item", "item_number"), "condition": ("condition", "condition_name")}
_ROUNDING = 1e-3  # of one word's score, between two runs


def shape(design: Design, value: str, by: Sequence[str]) -> Shape:
    """The columns of such records."""
    items, conditions = design.item or _USUAL["item"], design.condition or _USUAL["condition"]
    labels = (*items, *conditions, *by)
    remedy = "pipe in `cce surprisal`, or name a table's column of values with --field"
    read = stream_shape(remedy, value, names=labels)
    return replace(read, labels=labels, numbers=(value,), conditions=(*conditions, *by))


@dataclass
class Item:
    """One item's values, by condition."""

    where: str
    values: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    scores: dict[str, float] = field(default_factory=dict)  # of its first word or region there

    def mean(self, condition: str) -> float | None:
        """That of its repeats, or None if it has no value in the condition."""
        return fmean(self.values[condition]) if self.values.get(condition) else None


class Experiment:
    """The items of each group, and of each value of the fields that split it further."""

    def __init__(self, design: Design, value: str, by: Sequence[str]) -> None:
        self._value, self._by = value, by
        self.columns = {"item": design.item, "condition": design.condition}
        self.samples: dict[SampleKey, dict[tuple[str, ...], Item]] = defaultdict(dict)
        self.conditions: dict[str, tuple[str, ...]] = {}  # each name with its factors' levels
        self._averages_words = False

    def read(self, records: Iterable[Record], skipper: Skipper) -> None:
        """Take all the records."""
        for _ in skipper.map(self._add, records):
            pass
        items = [item for sample in self.samples.values() for item in sample.values()]
        if items and not any(any(item.values.values()) for item in items):
            raise Error(f"no record has a number for {quote(self._value)}; choose a --field")
        if self._averages_words:
            note("an item has several words or regions in one condition; they are averaged")

    def _add(self, record: Record) -> None:
        record = resume(record, self._value)
        name, levels = self._labels(record, "item"), self._labels(record, "condition")
        if self.conditions.setdefault(condition := "_".join(levels), levels) != levels:
            raise Error(f"{record.where}: two conditions would both be named {quote(condition)}")
        # Another stage's models are not pooled either.
        splits = kept_origins(record) | {n: record.require(n, "--by names it") for n in self._by}
        by = tuple((split, hashable(value)) for split, value in splits.items())
        key, value = SampleKey(GroupKey.of(record), by, None), record.number(self._value)
        item = self.samples[key].setdefault(name, Item(record.where))
        item.values[condition] += [] if value is None else [value]
        score = record.number("surprisal") if key.group.signed.is_of_one_word else None
        if score is not None and abs(item.scores.setdefault(condition, score) - score) > _ROUNDING:
            if not self._by:
                raise Error(
                    f"{record.where}: this item has several words or regions in one condition; "
                    "name their column with --by, as in --by region_number, or keep only one"
                )
            self._averages_words = True

    def _labels(self, record: Record, role: str) -> tuple[str, ...]:
        if not self.columns[role]:
            present = tuple(name for name in _USUAL[role] if name in record)
            if len(present) != 1:
                raise Error(f"{record.where}: name the column of each {role} with --{role}")
            self.columns[role] = present
        cells = (record.require(name, f"--{role} names its column") for name in self.columns[role])
        return tuple(str(cell).lower() if type(cell) is bool else str(cell) for cell in cells)
