"""What a stage does about the fields that it finds: its own old ones, another's, and a user's."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache
from typing import Any

import orjson

from cce.messages import note, quote
from cce.records.fields import CHAIN_OF, CHAINS, fold, owned_by, stages_run
from cce.records.record import Record
from cce.records.signature import Signature

_ORIGIN = ("model", "layer", "signature")
SIGNATURES = ("signature", *(f"{chain}_signature" for chain in CHAINS))


def make_way(
    records: Iterable[Record], stage: str, also: Collection[str] = (), keep: Collection[str] = ()
) -> Iterator[Record]:
    """Clear the way for a stage, which writes `also` besides its own fields, and reads `keep`."""
    in_the_way = (owned_by(_from(stage)) | set(also)) - set(keep)
    turned = (_turn_to(record, CHAIN_OF[stage], frozenset(also)) for record in records)
    return set_aside(_without_old_work(turned, stage, keep), in_the_way)


def _from(stage: str) -> tuple[str, ...]:
    """The stages whose work is void once this one runs (again)."""
    stages = CHAINS[CHAIN_OF[stage]]
    later = stages[stages.index(stage) + 1 :]
    # Neighbours may be found before or after composing, and a user's `density` is in nobody's way.
    return (stage, *(name for name in later if name != "neighbours"))


def _without_old_work(
    records: Iterable[Record], stage: str, keep: Collection[str]
) -> Iterator[Record]:
    voided = _from(stage)
    repeats = _Repeats()
    for record in records:
        done = stages_run(record)
        if stage in CHAINS and done:
            run = (record.get(name) for name in ("model", "layer", "method", "context_from"))
            source = (*map(str, run), str(Signature.of(record).without("compose", "score")))
            record = record.without(owned_by(done))
            if repeats.is_repeat(record, source):
                continue
        elif stale := tuple(old for old in done if old in voided):
            record = record.without(owned_by(stale).difference(keep))
            record["signature"] = str(Signature.of(record).without(*voided)) or None
        yield record


def set_aside(records: Iterable[Record], names: frozenset[str]) -> Iterator[Record]:
    """Rename a user's columns that have one of these names to `input_NAME`."""
    noted: set[str] = set()
    for record in records:
        if new_names := _clashes(tuple(record), names):
            for name in sorted(new_names.keys() - noted):
                noted.add(name)
                note(
                    f"the column {quote(name)} is kept as {quote(new_names[name])}: cce uses "
                    "that name"
                )
            record = _renamed(record, new_names)
        yield record


def set_aside_quietly(record: Record, names: frozenset[str]) -> Record:
    """The same for one record, where the user has asked for what takes the columns' place."""
    return _renamed(record, _clashes(tuple(record), names))


def _renamed(record: Record, new_names: dict[str, str]) -> Record:
    return Record(((new_names.get(n, n), v) for n, v in record.items()), record.where)


@lru_cache(maxsize=256)
def _clashes(names: tuple[str, ...], in_the_way: frozenset[str]) -> dict[str, str]:
    new_names = {}
    for name in names:
        if fold(name) in in_the_way:
            new_name = f"input_{name}"
            while new_name in names:
                new_name = f"input_{new_name}"
            new_names[name] = new_name
    return new_names


class _Repeats:
    """Finds the copies of one input row that an earlier run wrote for each model or method."""

    def __init__(self) -> None:
        self._seen: Counter[tuple[object, int]] = Counter()
        self._passed: Counter[int] = Counter()

    def is_repeat(self, record: Record, source: object) -> bool:
        content = hash(orjson.dumps(record, option=orjson.OPT_SORT_KEYS, default=str))
        self._seen[source, content] += 1
        if self._seen[source, content] <= self._passed[content]:
            return True
        self._passed[content] += 1
        return False


def resume(record: Record, field: str) -> Record:
    """The record, with the model and signature that belong to this field under those names."""
    if record.keys().isdisjoint(SIGNATURES[1:]) or field in owned_by(stages_run(record)):
        return record
    for chain in CHAINS:
        if field in owned_by(stages_run(record, f"{chain}_signature")):
            return _turn_to(record, chain)
    return record


def kept_origins(record: Record) -> dict[str, Any]:
    """The models, layers and signatures of the other results that a record holds."""
    if record.keys().isdisjoint(SIGNATURES[1:]):
        return {}
    return {
        f"{chain}_{name}": value
        for chain in CHAINS
        if stages_run(record, f"{chain}_signature")
        for name in _ORIGIN
        if (value := record.get(f"{chain}_{name}")) is not None
    }


def _turn_to(record: Record, chain: str, also: frozenset[str] = frozenset()) -> Record:
    """Give the names that this chain uses to it. Another's `model` becomes `CHAIN_model`."""
    latest = stages_run(record)
    if latest and CHAIN_OF[latest[0]] == chain:
        return record
    kept = tuple(filter(None, (stages_run(record, name) for name in SIGNATURES[1:])))
    if not latest and not kept:
        return record
    return _renamed(record, _exchanged(tuple(record), chain, latest, kept, also))


@lru_cache(maxsize=256)
def _exchanged(
    names: tuple[str, ...],
    chain: str,
    latest: tuple[str, ...],
    kept: tuple[tuple[str, ...], ...],
    also: frozenset[str],
) -> dict[str, str]:
    own = (stage for stages in kept if CHAIN_OF[stages[0]] == chain for stage in stages)
    needed = owned_by((*CHAINS[chain], *own)) | also
    new_names: dict[str, str] = {}
    for stages in filter(None, (latest, *kept)):
        other = CHAIN_OF[stages[0]]
        for name in needed & {*owned_by(stages), *_ORIGIN}:
            kept_as = f"{other}_{name}"
            if other == chain:
                new_names[kept_as] = name
            elif stages is latest or (name not in _ORIGIN and kept_as not in names):
                new_names.setdefault(name, kept_as)
    taken = {new for old, new in new_names.items() if old in names or old in _ORIGIN}
    return _clashes(names, frozenset(taken - new_names.keys())) | new_names
