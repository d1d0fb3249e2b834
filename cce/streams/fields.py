"""The table of cce's own fields, and what follows from it: clashes, reruns and dotted columns."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache
from typing import Any, Literal, NamedTuple

import orjson

from cce.messages import note, quote
from cce.streams import signature
from cce.streams.records import Fields, Record

Kind = Literal["text", "number", "value", "texts", "values", "vectors"]


class Field(NamedTuple):
    kind: Kind  # a plural kind is a mapping; a value's type is read from the data
    stages: tuple[str, ...] = ()  # those that write it; none for a field that users bring


_MODEL_STAGES = ("embed", "surprisal", "retention")
FIELDS: dict[str, Field] = {
    "dataset": Field("text"),
    "compound": Field("text"),
    "c1": Field("text"),
    "c2": Field("text"),
    "alternatives": Field("texts"),
    "text": Field("text"),
    "context": Field("text"),
    "probe": Field("text"),
    "word": Field("text"),
    "token": Field("text"),
    "with": Field("text"),
    "model": Field("text", _MODEL_STAGES),
    "layer": Field("value", _MODEL_STAGES),
    "signature": Field("text", _MODEL_STAGES),
    "vectors": Field("vectors", ("embed",)),
    "predicted": Field("vectors", ("embed", "compose")),
    "fit": Field("values", ("compose",)),
    "method": Field("text", ("score",)),
    "cosine": Field("number", ("score", "retention")),
    "baseline": Field("number", ("score",)),
    "rank": Field("number", ("score",)),
    "pool": Field("number", ("score",)),
    "cosine_c1": Field("number", ("score",)),
    "cosine_c2": Field("number", ("score",)),
    "dominance": Field("number", ("score",)),
    "surprisal": Field("number", ("surprisal",)),
    "reference_word": Field("text", ("surprisal",)),
    "reference_surprisal": Field("number", ("surprisal",)),
    "adjusted": Field("number", ("surprisal",)),
    "n_tokens": Field("value", ("surprisal",)),
    "unknown_token": Field("value", ("embed", "surprisal")),
    "shared_token": Field("value", ("surprisal",)),
    "distance": Field("value", ("retention",)),
    "layers": Field("value", ("retention",)),
}

# The stages whose work is void once a stage runs (again).
_VOIDS = {
    "embed": ("embed", "compose", "score"),
    "compose": ("compose", "score"),
    "score": ("score",),
    "surprisal": ("surprisal",),
    "retention": ("retention",),
}

VECTOR_FIELDS = tuple(name for name, field in FIELDS.items() if field.kind == "vectors")
NESTED_FIELDS = frozenset(name for name, field in FIELDS.items() if field.kind.endswith("s"))
GROUP_FIELDS = ("dataset", "model", "layer", "signature")
Path = tuple[str, ...]


@lru_cache(maxsize=4096)
def fold(name: str) -> str:
    """A column's name, less the differences that people do not mean."""
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


@lru_cache
def owned_by(stages: tuple[str, ...]) -> frozenset[str]:
    return frozenset(name for name, field in FIELDS.items() if set(field.stages) & set(stages))


def stages_run(record: Fields) -> tuple[str, ...]:
    text = record.get("signature")
    if not isinstance(text, str) or ":" not in text:
        return ()
    return tuple(filter(_VOIDS.__contains__, signature.stages(text)))


def enter(
    records: Iterable[Record], stage: str, also: Collection[str] = (), keep: Collection[str] = ()
) -> Iterator[Record]:
    """Clear the way for a stage, which writes `also` besides its own fields, and reads `keep`."""
    in_the_way = (owned_by(_VOIDS[stage]) | set(also)) - set(keep)
    return set_aside(_without_old_work(records, stage, keep), in_the_way)


def _without_old_work(
    records: Iterable[Record], stage: str, keep: Collection[str]
) -> Iterator[Record]:
    voided = _VOIDS[stage]
    repeats = _Repeats()
    for record in records:
        done = stages_run(record)
        if stage in _MODEL_STAGES and done:
            run = (record.get(name) for name in ("model", "layer", "method"))
            source = (*map(str, run), signature.without(record["signature"], ("compose", "score")))
            record = record.without(owned_by(done))
            if repeats.is_repeat(record, source):
                continue
        elif stale := tuple(old for old in done if old in voided):
            record = record.without(owned_by(stale).difference(keep))
            record["signature"] = signature.without(record["signature"], voided)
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
            record = Record(((new_names.get(n, n), v) for n, v in record.items()), record.where)
        yield record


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


def flatten(record: Fields, only: Collection[str] | None = None) -> dict[Path, Any]:
    """The record's values by path, with the mappings named (or all of them) opened."""
    flat: dict[Path, Any] = {}
    for name, value in record.items():
        if isinstance(value, dict) and (only is None or name in only):
            flat.update({(name, *path): inner for path, inner in flatten(value).items()})
        elif value is not None or name not in NESTED_FIELDS:
            flat[(name,)] = value
    return flat


def put(record: Record, path: Path, value: Any) -> None:
    """Undo `flatten` for one value. A missing one leaves no trace inside a mapping."""
    if value is None:
        if len(path) == 1:
            record.setdefault(path[0], None)
        return
    holder = record
    for name in path[:-1]:
        if holder.get(name) is None:
            holder[name] = {}
        if not isinstance(holder := holder[name], dict):
            break
    if not isinstance(holder, dict) or holder.get(path[-1]) is not None:
        raise record.error(f"{quote(path[0])} holds both a value and fields of its own; rename one")
    holder[path[-1]] = value


def column_path(column: str) -> Path:
    """A dotted column's path. Dots in a user's own names (`Sepal.Length`) are just dots."""
    root, dot, rest = column.partition(".")
    if not dot or root not in NESTED_FIELDS:
        return (column,)
    return (root, *rest.rsplit(".", 1)) if FIELDS[root].kind == "values" else (root, rest)
