"""Records as minimal pairs."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from cce.analysis.options import AccuracyOptions
from cce.analysis.references import ReferenceWords
from cce.messages import Error, counted, note, quote
from cce.records.earlier import resume
from cce.records.groups import GroupKey, hashable
from cce.records.record import Record
from cce.records.skipping import Skipper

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
ROUNDING = 1e-4
_TOTALS = ("overall", "mean")
PairKey = tuple[Any, ...]  # the condition, then the values of --pair-by


@dataclass
class Pair:
    """The values of its two members."""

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


def read_pairs(
    records: Iterable[Record], options: AccuracyOptions, skipper: Skipper
) -> dict[GroupKey, dict[PairKey, Pair]]:
    """The pairs of each group."""
    groups: dict[GroupKey, dict[PairKey, Pair]] = defaultdict(dict)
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
            (condition, *pair_id), Pair(record.where, ROUNDING * scored.reads_only_backwards)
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
    return groups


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


def without_repeats(pairs: dict[PairKey, Pair]) -> list[tuple[PairKey, Pair]]:
    """A model gives a pair one outcome, under however many ids it stands in its condition."""
    distinct: dict[object, tuple[PairKey, Pair]] = {}
    for key, pair in pairs.items():
        distinct.setdefault((key[0], frozenset(pair.stimuli) or key), (key, pair))
    if repeats := len(pairs) - len(distinct):
        note(f"{counted(repeats, 'pair')} only repeated another's stimuli, and did not count again")
    return list(distinct.values())
