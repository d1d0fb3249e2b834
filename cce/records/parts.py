"""The parts of a `--shard` run: marking their records, and checking that a run is whole.

A record's `shard` is `PART/PARTS@RUN#SERIAL`. RUN is a digest of the stage and of all its input.
A part that has no record, or none of one model, says so in a placeholder with the serial 0.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from cce.messages import Error, note
from cce.records.earlier import kept_origins, set_aside
from cce.records.groups import hashable
from cce.records.intake import as_records
from cce.records.options import Shard
from cce.records.record import SHARD, Fields, Record, shard_mark
from cce.records.shapes import Shape
from cce.records.signature import digest
from cce.records.skipping import Skipper
from cce.records.vectors import dumps

_MOST_NAMED = 8


class _Part(NamedTuple):
    number: int
    parts: int
    run: str

    def mark(self, serial: int) -> str:
        return f"{self.number}/{self.parts}@{self.run}#{serial}"

    def placeholder(self, model_digest: str | None) -> Record:
        return Record({SHARD: self.mark(0) + (f":{model_digest}" if model_digest else "")})


class _Ledger:
    """Which parts have been seen, for each run and each model, layer and signature in it."""

    def __init__(self) -> None:
        self._serials: dict[tuple[Any, ...], dict[_Part, set[int]]] = defaultdict(dict)
        self.empty: dict[_Part, set[str | None]] = defaultdict(set)  # with the models' digests

    def see(self, records: Iterable[Record]) -> Iterator[tuple[Record, _Part | None]]:
        """Each record but the placeholders, with its part. A part may come only once."""
        for record in records:
            if SHARD not in record or not (found := shard_mark(record)):
                yield record, None
                continue
            part, serial = _Part(int(found[1]), int(found[2]), found[3]), int(found[4])
            if not serial:
                self.empty[part].add(found[5])
                continue
            origin = {name: record.get(name) for name in ("model", "layer", "signature")}
            origin |= kept_origins(record)
            parts = self._serials[part.run, *sorted((n, hashable(v)) for n, v in origin.items())]
            if (other := next(iter(parts), part)).parts != part.parts:
                raise Error(
                    f"{record.where}: part {part.number}/{part.parts} and part "
                    f"{other.number}/{other.parts} divide one run in two ways; keep one division"
                )
            if serial in (serials := parts.setdefault(part, set())):
                raise Error(
                    f"{record.where}: part {part.number}/{part.parts} of this run is here twice"
                )
            serials.add(serial)
            yield record, part

    def gaps(self) -> Iterator[str]:
        """For each run that lacks parts, which."""
        seen = {(part.run, part.parts) for parts in self._serials.values() for part in parts}
        runs: list[tuple[dict[str, Any], set[_Part]]] = [
            *((dict(origin), set(parts)) for (_, *origin), parts in self._serials.items()),
            *(({}, {part}) for part in self.empty if (part.run, part.parts) not in seen),
        ]
        for origin, parts in runs:
            _, total, run = min(parts)
            models = (model for name, model in origin.items() if name.endswith("model"))
            digests = {None, *(digest([model]) for model in models)}
            numbers = {part.number for part in parts} | {
                part.number
                for part, empty_for in self.empty.items()
                if part[1:] == (total, run) and (not origin or empty_for & digests)
            }
            if len(numbers) < total:
                subject = f"the run of {origin['model']}" if origin.get("model") else "this run"
                yield f"{subject} lacks {_others(numbers, total)}"


def _others(present: set[int], total: int) -> str:
    """Such as "parts 2/4, 3/4"."""
    absent = list(islice((n for n in range(1, total + 1) if n not in present), _MOST_NAMED))
    named = ", ".join(f"{number}/{total}" for number in absent)
    more = total - len(present) - len(absent)
    return f"part{'s' if absent[1:] else ''} {named}" + (f" and {more:,} more" if more else "")


def whole(records: Iterable[Fields], shape: Shape, partial: bool = False) -> Iterator[Record]:
    """The input of a stage that needs a whole run. Unless `partial`, a gap is an error."""
    ledger, is_empty = _Ledger(), True
    for record, part in ledger.see(as_records(records, shape)):
        is_empty = False
        yield record.without([SHARD]) if part else record
    for gap in dict.fromkeys(ledger.gaps()):
        if not partial:
            raise Error(
                f"{gap}; make every part with one input and the same options, or give --partial "
                "to go on without"
            )
        note(gap)
    if is_empty:
        raise Error("there are no records" + ": every part is empty" * bool(ledger.empty))


class Division:
    """The marks of a stage that works row by row, and so can do one part of a run.

    Without a shard of its own, it passes on the parts that it is given.
    """

    def __init__(self, shard: Shard, skip_invalid: bool) -> None:
        self.skipper = Skipper(skip_invalid)
        self.shard = shard
        self._ledger = _Ledger()
        self._own: _Part | None = None
        self._has_rows: dict[_Part, bool] = {}
        self._by_mark: dict[str, _Part] = {}

    def take(self, records: Iterable[Fields], shape: Shape) -> Iterator[Record]:
        """The stage's input. Only a whole can be divided, as each part must see the same rows."""
        self.skipper.may_keep_none = is_divided = self.shard.parts > 1
        for record, part in self._ledger.see(as_records(records, shape)):
            if part and is_divided:
                record = record.without([SHARD])
            elif part:
                record = record.plus(**{SHARD: part.mark(1)})
                self._by_mark[record[SHARD]] = part
                self._has_rows[part] = self.skipper.may_keep_none = True
            yield record
        if is_divided and (gap := next(self._ledger.gaps(), None)):
            raise Error(f"--shard divides a whole input, and {gap}")

    def share(self, stage: str, rows: Iterable[Record], total: int) -> range:
        """Which of the `total` things to do, in a run over these rows, are this part's."""
        if self.shard.parts > 1:
            run = digest(dumps([stage, row]) for row in rows)
            self._own = _Part(*self.shard, run)
            self._has_rows[self._own] = bool(self.shard.rows(total))
        return self.shard.rows(total)

    def finish(self, records: Iterable[Record], models: Sequence[str]) -> Iterator[Record]:
        """The stage's output, and a placeholder wherever a part or a model gave nothing."""
        records = self.skipper.finish(records)
        if self.shard.parts > 1:
            records = set_aside(records, frozenset([SHARD]))
        serials: Counter[_Part] = Counter()
        filled: set[tuple[_Part, str]] = set()
        for record in records:
            if part := self._own or (self._by_mark and self._by_mark.get(str(record.get(SHARD)))):
                serials[part] += 1
                filled.add((part, record["model"]))
                record[SHARD] = part.mark(serials[part])
            yield record
        for part, has_rows in self._has_rows.items():
            idle = [digest([model]) for model in models if (part, model) not in filled]
            yield from map(part.placeholder, idle if has_rows else [None])
        for part, digests in () if self._own else self._ledger.empty.items():
            yield from map(part.placeholder, sorted(digests, key=str))
