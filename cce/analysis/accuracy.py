"""How often the right member of a minimal pair gets the better value."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from cce import stats
from cce.analysis.observations import SampleKey, rivals_of
from cce.analysis.options import AccuracyOptions
from cce.analysis.pairs import LABELS, Pair, PairKey, read_pairs, without_repeats
from cce.messages import Error, RowError, quote
from cce.records.fields import GROUP_FIELDS
from cce.records.groups import GroupKey
from cce.records.parts import whole
from cce.records.record import Fields, Record
from cce.records.shapes import Shape
from cce.records.skipping import Skipper

_AGAINST = ("accuracy_difference", "wins", "losses", "mcnemar_p")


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


class _Outcome(NamedTuple):
    where: str
    texts: frozenset[Any]
    is_right: bool
    difference: float
    is_right_unadjusted: bool | None


_Outcomes = dict[PairKey, _Outcome]


def accuracy(records: Iterable[Fields], options: AccuracyOptions) -> Iterator[Record]:
    """For each group: a record for each condition, one for all pairs, and one for the mean."""
    skipper = Skipper(options.skip_invalid)
    given = whole(records, shape(options), options.partial)
    return skipper.finish(_accuracy(given, options, skipper))


def _accuracy(
    records: Iterable[Record], options: AccuracyOptions, skipper: Skipper
) -> Iterator[Record]:
    groups = {SampleKey(k, (), None): v for k, v in read_pairs(records, options, skipper).items()}
    rivals = rivals_of(groups, options.against_model) if options.against_model and groups else {}
    judged = {key: _judge(pairs, options, skipper) for key, pairs in groups.items()}
    for key, (outcomes, settings) in judged.items():
        theirs = None
        if key in rivals:
            theirs, their_settings = judged[rivals[key]]
            if their_settings["field"] != settings["field"]:
                raise Error("--against-model: only one model has adjusted; add --field surprisal")
            outcomes = _shared(outcomes, theirs, options, skipper)
        extended = str(key.group.signed.then("accuracy", settings))
        group = GroupKey(*key.group[:-1], None).fields()
        for condition, row in _rows(outcomes, theirs, bool(options.against_model)).items():
            yield Record(group | {"condition": condition} | row | {"signature": extended})


def _subject(key: PairKey, where: str) -> str:
    condition, *pair_id = key
    within = "" if condition is None else f" of {quote(condition)}"
    return f"{where}: pair {', '.join(map(str, pair_id))}{within}"


def _judge(
    pairs: dict[PairKey, Pair], options: AccuracyOptions, skipper: Skipper
) -> tuple[_Outcomes, dict[str, Any]]:
    """Each distinct pair's outcome, and the settings for the signature."""
    has_adjusted = any(name == "adjusted" for pair in pairs.values() for _, name in pair.values)
    name = options.field or ("adjusted" if has_adjusted else "surprisal")
    sign = -1 if options.expect == "lower" else 1

    def outcome(entry: tuple[PairKey, Pair]) -> tuple[PairKey, _Outcome]:
        key, pair = entry
        subject = _subject(key, pair.where)
        if len(pair.members) < 2:
            raise RowError(f"{subject} lacks its {str(True not in pair.members).lower()} member")
        if (difference := pair.difference(name)) is None:
            raise RowError(
                f"{subject} lacks a value for {quote(name)}; --field names the column to compare"
            )
        plain = pair.difference("surprisal")
        texts = frozenset(stimulus[:2] for stimulus in pair.stimuli)
        unadjusted = None if plain is None else sign * plain > 0
        return key, _Outcome(pair.where, texts, sign * difference > 0, difference, unadjusted)

    distinct = without_repeats(pairs)
    return dict(skipper.map(outcome, distinct)), {
        "field": name,
        "expect": options.expect,
        "log": options.log or None,
        "by": options.by,
        "repeats": "merged" if len(distinct) < len(pairs) else None,
        "against_model": options.against_model,
    }


def _shared(
    ours: _Outcomes, theirs: _Outcomes, options: AccuracyOptions, skipper: Skipper
) -> _Outcomes:
    def checked(key: PairKey) -> tuple[PairKey, _Outcome]:
        if key not in theirs or theirs[key].texts != ours[key].texts:
            subject = _subject(key, ours[key].where)
            raise RowError(f"{subject} is not among the pairs of {options.against_model}")
        return key, ours[key]

    return dict(skipper.map(checked, ours))


def _rows(
    outcomes: _Outcomes, theirs: _Outcomes | None, compares: bool
) -> dict[Any, dict[str, Any]]:
    by_condition: dict[Any, _Outcomes] = defaultdict(dict)
    for key, each in outcomes.items():
        by_condition[key[0]][key] = each
    in_order = sorted(by_condition, key=lambda c: str(c) if not isinstance(c, int) else f"{c:20}")

    def row(own: _Outcomes) -> dict[str, Any]:
        return _tally(list(own.values())) | (_against(own, theirs) if compares else {})

    if in_order in ([], [None]):
        return {"overall": row(outcomes)} if outcomes else {}
    rows = {condition: row(by_condition[condition]) for condition in in_order}
    strata = [np.array([o.difference for o in own.values()]) for own in by_condition.values()]
    mean = _mean_of(list(rows.values())) | {"difference_ci": stats.mean_of(*strata).interval}
    return rows | {"overall": row(outcomes), "mean": mean}


def _tally(outcomes: list[_Outcome]) -> dict[str, Any]:
    share = fmean(each.is_right for each in outcomes)
    differences = np.sort([each.difference for each in outcomes])
    plain = [each.is_right_unadjusted for each in outcomes]
    return {
        "n": len(outcomes),
        "accuracy": share,
        "accuracy_ci": stats.wilson(share, len(outcomes)),
        "ties": sum(each.difference == 0 for each in outcomes),
        "difference": fmean(differences),
        "difference_ci": stats.mean_of(differences).interval,
        "unadjusted": None if None in plain else fmean(map(bool, plain)),
    }


def _against(ours: _Outcomes, theirs: _Outcomes | None) -> dict[str, Any]:
    if theirs is None:
        return dict.fromkeys(_AGAINST)
    gains = [each.is_right - theirs[key].is_right for key, each in ours.items()]
    wins, losses = gains.count(1), gains.count(-1)
    values = (fmean(gains), wins, losses, stats.sign_test(wins, losses))
    return dict(zip(_AGAINST, values, strict=True))


def _mean_of(rows: list[dict[str, Any]]) -> dict[str, Any]:
    """Each condition counts alike, so the interval is for the sample size that has its variance."""
    mean: dict[str, Any] = dict.fromkeys(rows[0])
    for name in (name for name in mean if all(row[name] is not None for row in rows)):
        if name in ("n", "ties", "wins", "losses"):
            mean[name] = sum(row[name] for row in rows)
        elif name in ("accuracy", "difference", "unadjusted", "accuracy_difference"):
            mean[name] = fmean(row[name] for row in rows)
    size = len(rows) ** 2 / sum(1 / row["n"] for row in rows)
    return mean | {"accuracy_ci": stats.wilson(mean["accuracy"], size)}
