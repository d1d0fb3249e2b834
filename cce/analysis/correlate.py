"""Correlations of a score with the user's own numeric columns, such as human ratings."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from cce import stats
from cce.analysis.observations import RUN_SCORE, Observations, SampleKey
from cce.analysis.options import CorrelateOptions
from cce.arrays import Floats
from cce.datasets.items import ROLES
from cce.messages import Error, note, quote
from cce.records.earlier import kept_origins, resume
from cce.records.fields import GROUP_FIELDS, owned_by, stages_run
from cce.records.groups import GroupKey, hashable
from cce.records.numbers import MISSING, SAY_WHICH, TRUTHS, readings
from cce.records.parts import whole
from cce.records.record import Fields, Record
from cce.records.shapes import Shape, stream_shape
from cce.records.signature import digest

_UNNAMED = re.compile(r"column_\d+|Unnamed: \d+")
_MOST_STRAYS = 1000  # a column with more texts than this is one of texts


class _Column:
    """One of the user's columns. Numbers that are spelled as text count, if one mark reads all."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.marks = {".", ","}
        self.numbers = 0
        self._doubt: str | None = None
        self._strays: dict[str, str] = {}  # the first few texts, with where each stood

    def read(self, value: Any, where: str) -> dict[Any, float]:
        """The value under each key that the observations may be asked for."""
        if isinstance(value, str):
            if (text := value.strip().lower()) not in TRUTHS:
                return {} if text in MISSING else self._read_text(value, where)
            value = TRUTHS[text]
        if not isinstance(value, int | float):
            return {} if value is None else self._read_text(str(value), where)
        self.numbers += 1
        return {self.name: float(value)}

    def _read_text(self, text: str, where: str) -> dict[Any, float]:
        values = {} if len(self._strays) > _MOST_STRAYS else readings(text.strip())
        if not self.marks.intersection(values):
            if len(self._strays) <= _MOST_STRAYS:
                self._strays.setdefault(text, where)
            return {}
        self.numbers += 1
        self.marks.intersection_update(values)
        if len(set(values.values())) > 1:
            self._doubt = self._doubt or f"the mark in {text} at {where} {SAY_WHICH}"
        return {(self.name, mark): value for mark, value in values.items()}

    def fault(self) -> str | None:
        for text, where in self._strays.items():
            return f"{where} has the text {quote(text)} in it"
        return self._doubt if len(self.marks) > 1 else None

    def is_meant_as_numbers(self) -> bool:
        return self.numbers >= max(len(self._strays), 1) and len(self._strays) <= _MOST_STRAYS

    def values(self, sample: Observations) -> Floats:
        plain = sample[self.name]
        return np.where(np.isnan(plain), sample[self.name, max(self.marks)], plain)


@lru_cache(maxsize=256)
def _users_own(names: tuple[str, ...], stages: tuple[str, ...], kept: tuple[str, ...]) -> list[str]:
    ours = {*owned_by(stages), *GROUP_FIELDS, *kept, *ROLES, "method", "split_guessed"}
    return [name for name in names if name not in ours and not _UNNAMED.fullmatch(name)]


def _choose(columns: dict[str, _Column], are_named: bool, field: str) -> list[_Column]:
    for column in columns.values() if are_named else ():
        if fault := column.fault():
            raise Error(f"--with: {quote(column.name)} is not a column of numbers: {fault}")
        if not column.numbers:
            raise Error(f"--with: no record has a number for {quote(column.name)}")
    meant = [column for column in columns.values() if column.is_meant_as_numbers()]
    complaints = [f"{quote(c.name)} is left out, since {c.fault()}" for c in meant if c.fault()]
    if len(complaints) == len(meant):
        raise Error(
            "; ".join([f"there is no numeric column to correlate {field} with", *complaints[:1]])
        )
    for complaint in complaints:
        note(complaint)
    return [column for column in meant if not column.fault()]


def shape(options: CorrelateOptions) -> Shape:
    """What `correlate` reads."""
    read = stream_shape(RUN_SCORE, options.field, names=(*ROLES, "method", *options.others))
    return replace(read, numbers=(options.field,))


def correlate(records: Iterable[Fields], options: CorrelateOptions) -> Iterator[Record]:
    """One record for each group, method and column: those named, or all that hold numbers."""
    field, named, spearman = options.field, options.others, options.spearman
    samples: dict[SampleKey, Observations] = {}
    columns = {name: _Column(name) for name in named}
    for record in whole(records, shape(options), options.partial):
        record = resume(record, field)
        if field not in record:
            raise record.error(f"there is no {quote(field)}; {RUN_SCORE}, or choose a --field")
        kept = kept_origins(record)
        numbers: dict[Any, float | None] = {}
        for name in named or _users_own(tuple(record), stages_run(record), tuple(kept)):
            if name != field or named:
                column = columns.get(name) or columns.setdefault(name, _Column(name))
                numbers |= column.read(record.get(name), record.where)
        numbers[field] = record.number(field)
        # Another stage's results may be among the columns, and its models are not pooled either.
        others = tuple((name, hashable(value)) for name, value in kept.items())
        key = SampleKey(GroupKey.of(record), others, hashable(record.get("method")))
        (samples.get(key) or samples.setdefault(key, Observations(field))).add(record, numbers)

    chosen = _choose(columns, bool(named), field)
    settings = {"field": field, "kind": "spearman" if spearman else "pearson"}
    for key, sample in samples.items():
        group = key.group._replace(signature=None).fields()
        beside = {n: digest([v]) if "signature" in n else v for n, v in key.by}
        extended = str(key.group.signed.then("correlate", settings | beside | sample.settings))
        group.update(key.by)
        scores = sample[field]
        for column in chosen:
            if np.isnan(values := column.values(sample)).all():
                continue
            both = ~np.isnan(scores) & ~np.isnan(values)
            x, y = (
                stats.ranks(each[both]) if spearman else each[both] for each in (scores, values)
            )
            r = stats.clustered_correlation(x, y, *(side[both] for side in sample.constituents))
            yield Record(group | {"method": key.method, "with": column.name}).plus(
                n=len(x), r=r.value, r_ci=r.interval, p=r.p, signature=extended
            )
