"""What a command looks for in its input, and how a user's column names map onto that."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import chain
from typing import Literal, NamedTuple

from cce.messages import Error, listing, quote
from cce.records.fields import FIELDS, GROUP_FIELDS, NESTED_FIELDS, fold, owned_by
from cce.records.record import Record, is_placeholder

# What the command takes a column for. A label is a whole number, a truth value or a text.
Role = Literal["text", "label", "number"] | None


@dataclass(frozen=True)
class Shape:
    """The columns that a command needs or reads, and what it takes each for."""

    needs: tuple[tuple[str, ...], ...] = ((),)  # a header must name all of one of these
    remedy: str = ""  # what to do about a table that has none of them
    names: tuple[str, ...] = ()  # other columns that are read, in whatever case they are typed
    aliases: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    texts: tuple[str, ...] = ()  # never numbers
    verbatim: tuple[str, ...] = ()  # texts that a model reads, quotation marks and all
    labels: tuple[str, ...] = ()  # whole numbers or text: the items 1.1 and 1.10 differ
    numbers: tuple[str, ...] = ()  # a cell that is no number is the one blamed
    conditions: tuple[str, ...] = ()  # in which local beside Local is a slip
    line_field: str | None = None  # what each line of a file with no header is
    prose: bool = False  # such lines may hold commas
    copies: Mapping[str, str] = field(default_factory=dict)  # columns that the stage's options name

    def chosen(self, columns: Iterable[tuple[str, str]]) -> dict[str, str]:
        """The user's column for each of our names that `--columns` or another option gives."""
        named = dict(columns)
        return named | {copy: named.get(name, name) for copy, name in self.copies.items()}

    def reading(self, *names: str | None) -> Shape:
        """The shape with more columns that are read. None stands for an option not given."""
        return replace(self, names=(*self.names, *filter(None, names)))

    def role(self, name: str, stages: tuple[str, ...]) -> Role:
        """What a column is taken for, in a table that these stages of cce wrote."""
        root = name.partition(".")[0]
        known = FIELDS.get(root if root in NESTED_FIELDS else name)
        is_read = root in {"dataset", *self.names, *self.aliases, *chain(*self.needs)}
        is_known_text = known and known.kind in ("text", "texts") and (is_read or stages)
        if name in self.texts or is_known_text:
            return "text"
        if name in (*self.labels, *GROUP_FIELDS, "method"):
            return "label"
        is_score = known and known.kind == "number" and name in owned_by(stages)
        return "number" if is_score or name in self.numbers else None


def stream_shape(remedy: str, *needs: str, names: Sequence[str] = ()) -> Shape:
    """The shape of what an earlier command wrote."""
    conditions = ("condition",) if "condition" in names else ()
    names = (*GROUP_FIELDS, *needs, *names)
    return Shape((needs,), remedy, names, labels=conditions, conditions=conditions)


class Naming(NamedTuple):
    """The new name of each column, and the columns that also stand for one of ours."""

    names: tuple[str, ...]
    copies: tuple[tuple[str, str], ...]
    aliased: frozenset[str] = frozenset()  # of ours, those that no option named

    def covers(self, shape: Shape) -> bool:
        """Whether the columns that the shape needs are there."""
        present = {*self.names, *(name.partition(".")[0] for name in self.names)}
        present.update(ours for ours, _ in self.copies)
        return any(present.issuperset(needed) for needed in shape.needs)

    def apply(self, record: Record) -> Record:
        """The record with its new names, and with the copies first."""
        renamed = dict(zip(self.names, record.values(), strict=True))
        return Record(
            {ours: renamed[theirs] for ours, theirs in self.copies} | renamed, record.where
        )


def name_columns(columns: Sequence[str], shape: Shape, chosen: Mapping[str, str]) -> Naming:
    """Match a header to a shape. `chosen` is `--columns`; a KeyError names one that is absent."""
    names = list(columns)
    by_fold = {fold(name): index for index, name in reversed(list(enumerate(columns)))}

    def find(name: str) -> int | None:
        return columns.index(name) if name in columns else by_fold.get(fold(name))

    sources = {}
    for ours, theirs in chosen.items():
        if (index := find(theirs)) is None:
            raise KeyError(theirs)
        sources[ours] = index
    for ours in ("dataset", *shape.aliases, *shape.names, *(n for ns in shape.needs for n in ns)):
        if (index := find(ours)) is not None:
            names[index] = ours
    for ours, index in list(sources.items()):
        if names[index] == ours:
            del sources[ours]
        elif ours in names:
            names[names.index(ours)] = f"input_{ours}"
    for ours, aliases in shape.aliases.items():
        found = [i for alias in aliases if (i := find(alias)) is not None]
        free = [i for i in found if i not in sources.values()]
        if free and ours not in names and ours not in sources:
            sources[ours] = free[0]
    for index, name in enumerate(names):
        root, dot, rest = name.partition(".")
        if dot and fold(root) in NESTED_FIELDS and fold(root) in shape.names:
            names[index] = f"{fold(root)}.{rest if root.islower() else rest.lower()}"
    copies = tuple((ours, names[index]) for ours, index in sources.items())
    return Naming(tuple(names), copies, frozenset(sources.keys() - chosen.keys()))


class Renamer:
    """Names the fields of records that each bring their own, as those of JSONL do."""

    def __init__(self, shape: Shape, named: Iterable[tuple[str, str]] = ()) -> None:
        chosen = shape.chosen(named)

        @lru_cache(maxsize=256)
        def change(columns: tuple[str, ...]) -> Naming | None:
            naming = name_columns(columns, shape, chosen)
            return None if naming == Naming(columns, ()) else naming

        self._change = change

    def __call__(self, record: Record) -> Record:
        """The record with the shape's names."""
        if is_placeholder(record):
            return record
        try:
            naming = self._change(tuple(record))
        except KeyError as absent:
            raise Error(
                f"{record.where}: no field {quote(absent.args[0])}, which an option names; "
                f"there are {listing(record)}"
            ) from None
        return naming.apply(record) if naming else record
