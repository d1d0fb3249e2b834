"""The table of cce's own fields, and what follows from it: owners and dotted columns."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from cce.messages import Error, quote
from cce.records.record import Fields, Record
from cce.records.signature import Signature

Kind = Literal["text", "number", "value", "texts", "values", "lists", "vectors"]


class Field(NamedTuple):
    """One of the fields that cce reads or writes."""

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
    "context_from": Field("text", ("embed",)),
    "n_sentences": Field("value", ("embed",)),
    "predicted": Field("vectors", ("embed", "compose")),
    "fit": Field("values", ("compose",)),
    "trained_on": Field("value", ("compose",)),
    "neighbours": Field("value", ("neighbours",)),
    "predicted_neighbours": Field("lists", ("neighbours",)),
    "density": Field("number", ("neighbours",)),
    "overlap": Field("number", ("neighbours",)),
    "literalness": Field("number", ("neighbours",)),
    "method": Field("text", ("score",)),
    "cosine": Field("number", ("score", "retention")),
    "baseline": Field("number", ("score",)),
    "rank": Field("number", ("score",)),
    "pool": Field("number", ("score",)),
    "cosine_c1": Field("number", ("score",)),
    "cosine_c2": Field("number", ("score",)),
    "cosine_mean": Field("number", ("score",)),
    "cosine_parts": Field("number", ("score",)),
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

# The stages that work on one model's results, in order, by the first of them.
CHAINS = {
    "embed": ("embed", "compose", "score", "neighbours"),
    "surprisal": ("surprisal",),
    "retention": ("retention",),
}
CHAIN_OF = {stage: chain for chain, stages in CHAINS.items() for stage in stages}

VECTOR_FIELDS = tuple(name for name, field in FIELDS.items() if field.kind == "vectors")
NESTED_FIELDS = frozenset(name for name, field in FIELDS.items() if field.kind.endswith("s"))
GROUP_FIELDS = ("dataset", "model", "layer", "signature")
Path = tuple[str, ...]
_LONGEST_NAME = 1000


@lru_cache(maxsize=4096)
def fold(name: str) -> str:
    """A column's name, less the differences that people do not mean."""
    if len(name) > _LONGEST_NAME:  # a text, in a row that is tried as the header
        return name
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


@lru_cache
def owned_by(stages: tuple[str, ...]) -> frozenset[str]:
    """The fields that these stages write."""
    always = (name for name, field in FIELDS.items() if set(field.stages) & set(stages))
    return frozenset([*always, *(stage[1:] for stage in stages if stage.startswith("+"))])


def stages_run(record: Fields, field: str = "signature") -> tuple[str, ...]:
    """The stages that have added fields to the record, by the signature in this field.

    A field that a stage writes only on request follows them, as +NAME.
    """
    if record.get(field) is None:
        return ()
    return _stages(str(record[field]))


@lru_cache(maxsize=1024)
def _stages(printed: str) -> tuple[str, ...]:
    signature = Signature.read(printed)
    optional = (f"+{name}" for name in signature.optional_fields)
    return (*filter(CHAIN_OF.__contains__, signature.stages), *optional)


def flatten(record: Fields, only: Collection[str] | None = None) -> dict[Path, Any]:
    """The record's values by path, with the mappings named (or all of them) opened."""
    flat: dict[Path, Any] = {}
    for name, value in record.items():
        if isinstance(value, dict) and (only is None or name in only):
            flat.update({(name, *path): inner for path, inner in flatten(value).items()})
        elif value is not None or name not in NESTED_FIELDS:
            flat[(name,)] = value
    return flat


def repeated_name(names: Iterable[str]) -> str | None:
    """The message for a table that has two columns of one name, or None if it has none."""
    for name, count in Counter(names).most_common(1):
        if count > 1:
            return f"{count} columns are named {quote(name)}; rename one"
    return None


def dotted(record: Fields, only: Collection[str] | None = None) -> dict[str, Any]:
    """The record's values by the names of a table's columns."""
    if dict not in map(type, record.values()) and NESTED_FIELDS.isdisjoint(record):
        return dict(record)
    flat = flatten(record, only)
    columns = {".".join(path): value for path, value in flat.items()}
    if len(columns) < len(flat):
        [(name, _)] = Counter(map(".".join, flat)).most_common(1)
        raise Error(f"two fields would both be the column {quote(name)}; rename one")
    return columns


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
