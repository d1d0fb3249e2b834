"""How often the right member of a minimal pair gets the better value."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any, NamedTuple

from cce.analysis.options import AccuracyOptions
from cce.analysis.references import ReferenceWords
from cce.messages import Error, RowError, counted, note, quote
from cce.records.earlier import resume
from cce.records.fields import GROUP_FIELDS
from cce.records.groups import GroupKey, hashable
from cce.records.parts import whole
from cce.records.record import Fields, Record
from cce.records.shapes import Shape
from cce.records.skipping import Skipper
from cce.stats import wilson

LABELS = ("combinatory", "good")
_TRUTHS = {
    "true": True,
    "yes": True,
    "1": True,
    "1.0": True,
    "false": False,
    "no": False,
    "0": False,
    "0.0": False,
}
# Two texts that agree up to their targets must tie, though their batches round differently.
_ROUNDING = 1e-4
_TOTALS = ("overall", "mean")


def shape(options: AccuracyOptions) -> Shape:
    """What `accuracy` reads."""
    condition = options.by or "condition"
    remedy = (
        "pipe in `cce surprisal`, or name a table's columns with --pair-by, --label and --field"
    )
    read = Shape(
        (options.pair_by,),
        remedy,
        GROUP_FIELDS,
        labels=(*options.pair_by, condition),
        numbers=(options.field or "adjusted", "surprisal"),
        conditions=(condition,),
    )
    return read.reading(options.field, options.label, condition, *LABELS, "adjusted", "surprisal")


@dataclass
class _Pair:
    where: str
    rounding: float  # a difference up to this is a tie
    values: dict[tuple[bool, str], list[float]] = field(default_factory=lambda: defaultdict(list))
    members: set[bool] = field(default_factory=set)
    stimuli: set[tuple[Any, ...]] = field(default_factory=set)  # those that a model scored

    def difference(self, name: str) -> float | None:
        """The expected member's mean value, less the other's."""
        if not all(self.values.get((member, name)) for member in (True, False)):
            return None
        first, second = (fmean(self.values[member, name]) for member in (True, False))
        return (
            0.0
            if math.isclose(first, second, rel_tol=1e-12, abs_tol=self.rounding)
            else first - second
        )


class _Outcome(NamedTuple):
    condition: Any
    difference: float
    unadjusted: float | None


def accuracy(records: Iterable[Fields], options: AccuracyOptions) -> Iterator[Record]:
    """For each group: a record for each condition, one for all pairs, and one for the mean."""
    skipper = Skipper(options.skip_invalid)
    given = whole(records, shape(options), options.partial)
    return skipper.finish(_accuracy(given, options, skipper))


def _accuracy(
    records: Iterable[Record], options: AccuracyOptions, skipper: Skipper
) -> Iterator[Record]:
    groups: dict[GroupKey, dict[tuple[Any, ...], _Pair]] = defaultdict(dict)
    names = dict.fromkeys([options.field or "adjusted", "surprisal"])
    references = ReferenceWords()

    def add(record: Record) -> None:
        record = resume(record, options.field or "surprisal")
        key = GroupKey.of(record)
        scored = key.signed
        if scored.is_of_one_word:
            raise Error(
                f"{record.where}: this is a record of one word; accuracy needs one value a "
                "sentence, from `cce surprisal --unit target` or `--unit sentence`"
            )
        member = member_of(record, options.label)
        condition = hashable(record.require(options.by) if options.by else record.get("condition"))
        if condition in _TOTALS:
            raise record.error(f"a condition cannot be named {quote(condition)}, as a total is")
        values = {name: _value(record, name, options.log) for name in names}
        pair_id = tuple(
            hashable(record.require(name, "--pair-by names the pair's column"))
            for name in options.pair_by
        )
        if "adjusted" in names:
            references.check((key, condition, pair_id), record)
        pair = groups[key].setdefault(
            (condition, *pair_id), _Pair(record.where, _ROUNDING * scored.reads_only_backwards)
        )
        pair.members.add(member)
        if "surprisal" in scored.stages and (stimulus := stimulus_key(record)):
            pair.stimuli.add((member, *stimulus))
        for name, value in values.items():
            if value is not None:
                earlier = pair.values[member, name]
                # Raters differ, but a model gives one sentence one value.
                if (
                    earlier
                    and name in ("adjusted", "surprisal")
                    and "surprisal" in scored.stages
                    and abs(earlier[0] - value) > 1e-3
                ):
                    raise Error(
                        f"{record.where}: this is a third sentence of the pair at {pair.where}; "
                        "name more columns in --pair-by"
                    )
                earlier.append(value)

    for _ in skipper.map(add, records):
        pass
    for key, pairs in groups.items():
        yield from _summarise(key, pairs, options, skipper)


def member_of(record: Record, label: str | None) -> bool:
    """Whether the record is its pair's expected member."""
    label = label or next((name for name in LABELS if record.get(name) is not None), LABELS[0])
    value = record.require(label, "--label names the column that marks a pair's expected member")
    if (truth := _TRUTHS.get(str(value).strip().lower())) is None:
        raise record.error(f"{quote(label)} is {quote(value)}, where true or false is needed")
    return truth


def _value(record: Record, name: str, log: bool) -> float | None:
    value = record.number(name)
    if value is None or not log:
        return value
    if value <= 0:
        raise record.error(f"{quote(name)} is {value}, which has no logarithm")
    return math.log(value)


def stimulus_key(record: Record) -> tuple[Any, ...] | None:
    """What two records share if they are one stimulus. The score tells their contexts apart."""
    if record.get("text") is None and record.get("probe") is None:
        return None
    score = record.number("surprisal")
    texts = (hashable(record.get(name)) for name in ("text", "context", "probe", "target", "span"))
    return (*texts, None if score is None else round(score, 3))


def _without_repeats(pairs: dict[tuple[Any, ...], _Pair]) -> list[tuple[tuple[Any, ...], _Pair]]:
    """A model gives a pair one outcome, under however many ids it stands in its condition."""
    distinct: dict[object, tuple[tuple[Any, ...], _Pair]] = {}
    for key, pair in pairs.items():
        distinct.setdefault((key[0], frozenset(pair.stimuli) or key), (key, pair))
    if repeats := len(pairs) - len(distinct):
        note(f"{counted(repeats, 'pair')} only repeated another's stimuli, and did not count again")
    return list(distinct.values())


def _summarise(
    key: GroupKey, pairs: dict[tuple[Any, ...], _Pair], options: AccuracyOptions, skipper: Skipper
) -> Iterator[Record]:
    has_adjusted = any(name == "adjusted" for pair in pairs.values() for _, name in pair.values)
    name = options.field or ("adjusted" if has_adjusted else "surprisal")

    def outcome(entry: tuple[tuple[Any, ...], _Pair]) -> _Outcome:
        (condition, *pair_id), pair = entry
        within = "" if condition is None else f" of {quote(condition)}"
        subject = f"{pair.where}: pair {', '.join(map(str, pair_id))}{within}"
        if len(pair.members) < 2:
            raise RowError(f"{subject} lacks its {str(True not in pair.members).lower()} member")
        if (difference := pair.difference(name)) is None:
            raise RowError(
                f"{subject} lacks a value for {quote(name)}; --field names the column to compare"
            )
        return _Outcome(condition, difference, pair.difference("surprisal"))

    distinct = _without_repeats(pairs)
    outcomes = list(skipper.map(outcome, distinct))
    if not outcomes:
        return
    by_condition = defaultdict(list)
    for each in outcomes:
        by_condition[each.condition].append(each)
    sign = -1 if options.expect == "lower" else 1
    in_order = sorted(by_condition, key=lambda c: str(c) if not isinstance(c, int) else f"{c:20}")
    rows = {condition: _tally(by_condition[condition], sign) for condition in in_order}
    totals = {"overall": _tally(outcomes, sign), "mean": _mean_of(list(rows.values()))}
    settings = {
        "field": name,
        "expect": options.expect,
        "log": options.log or None,
        "by": options.by,
        "repeats": "merged" if len(distinct) < len(pairs) else None,
    }
    extended = str(key.signed.then("accuracy", settings))
    group = GroupKey(*key[:-1], None).fields()
    shown = {"overall": totals["overall"]} if in_order == [None] else rows | totals
    for condition, row in shown.items():
        yield Record(group | {"condition": condition} | row | {"signature": extended})


def _tally(outcomes: list[_Outcome], sign: int) -> dict[str, Any]:
    share = fmean(sign * each.difference > 0 for each in outcomes)
    plain = [each.unadjusted for each in outcomes if each.unadjusted is not None]
    return {
        "n": len(outcomes),
        "accuracy": share,
        "accuracy_ci": wilson(share, len(outcomes)),
        "ties": sum(each.difference == 0 for each in outcomes),
        "difference": fmean(each.difference for each in outcomes),
        "unadjusted": fmean(sign * value > 0 for value in plain)
        if len(plain) == len(outcomes)
        else None,
    }


def _mean_of(rows: list[dict[str, Any]]) -> dict[str, Any]:
    """Each condition counts alike, so the interval is for the sample size that has its variance."""

    def mean(name: str) -> float | None:
        return None if any(row[name] is None for row in rows) else fmean(row[name] for row in rows)

    share = fmean(row["accuracy"] for row in rows)
    return {
        "n": sum(row["n"] for row in rows),
        "accuracy": share,
        "accuracy_ci": wilson(share, len(rows) ** 2 / sum(1 / row["n"] for row in rows)),
        "ties": sum(row["ties"] for row in rows),
        "difference": mean("difference"),
        "unadjusted": mean("unadjusted"),
    }
