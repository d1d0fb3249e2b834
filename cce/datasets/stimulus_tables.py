"""Reading tables of stimuli: one a row, or a minimal pair a row."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from cce.datasets.options import CONTEXT, THEN, Wording
from cce.datasets.stimuli import cell_text
from cce.messages import Error, quote
from cce.records.earlier import SIGNATURES, set_aside
from cce.records.fields import fold
from cce.records.record import Record
from cce.records.shapes import Shape
from cce.records.signature import Signature
from cce.records.skipping import Skipper

_PROBE = ("context", "probe")
STIMULI = Shape(
    needs=(("text",), _PROBE),
    remedy=(
        "name it with --columns text=NAME, read one word a row with --words COLUMN "
        "--text-by COLUMN, or one text a line with --input-format lines"
    ),
    names=("target", "reference", "span", "line", "pair", "condition", "combinatory", "good"),
    aliases={"text": ("sentence", "sentences", "texts")},
    texts=("span",),
    verbatim=("text", "context", "probe", CONTEXT, THEN),
    labels=("pair", "line", "condition"),
    line_field="text",
    prose=True,
)


def worded(shape: Shape, wording: Wording) -> Shape:
    """The shape, with copies of the cells that `--context` and `--then` name."""
    copies = wording.columns
    if wording.context is not None:
        shape = replace(shape, needs=tuple(("probe",) if n == _PROBE else n for n in shape.needs))
    if copies:
        needs = tuple((*needed, *copies) for needed in shape.needs)
        shape = replace(shape, needs=needs, texts=(*shape.texts, *copies), line_field=None)
    return replace(shape, copies=copies)


def numbered(records: Iterable[Record], defaults: dict[str, Any]) -> Iterator[Record]:
    """Give each stimulus its `line`, and the options that stand in for fields it lacks."""
    given = {name: value for name, value in defaults.items() if value is not None}
    unused, line = set(given), 0
    for line, record in enumerate(records, 1):
        if any(Signature.of(record, name).is_of_one_word for name in record.keys() & SIGNATURES):
            raise record.error(
                "this is a record of one word, not a stimulus; start from the stimuli"
            )
        for name, value in (given | {"line": line}).items():
            if record.get(name) is None:
                record[name] = value
                unused.discard(name)
        if isinstance(span := record.get("span"), str):
            ends = re.fullmatch(r"[\[(\s]*(-?\d{1,9})[\s,;]+(-?\d{1,9})[\s\])]*", span)
            record["span"] = [int(ends[1]), int(ends[2])] if ends else _span_words(span)
        yield record
    if unused and line:
        raise Error(f"--{min(unused)} is for the stimuli that have none, and each has its own")


def _span_words(span: str) -> list[str] | str:
    """The two ends of a span such as blue,hat or ["blue", "hat"]. Any other text stays as it is."""
    inner = span.strip().strip("[]()")
    ends = [
        end.strip(" '\"") for end in re.split("[,;]" if re.search("[,;]", inner) else r"\s+", inner)
    ]
    return ends if len(ends) == 2 and all(ends) else span


def pair_shape(columns: Sequence[str]) -> Shape:
    """A table that has a minimal pair in these two columns."""
    remedy = "--pair takes the names of the two columns that hold the sentences"
    return replace(
        STIMULI,
        needs=(tuple(columns),),
        names=(*STIMULI.names, "context"),
        texts=(*columns, "span"),
        verbatim=(*columns, CONTEXT, THEN),
        aliases={},
        remedy=remedy,
        line_field=None,
    )


def pair_members(
    rows: Iterable[Record], columns: Sequence[str], skipper: Skipper
) -> Iterator[Record]:
    """Each row's two sentences as stimuli. The row's number is the pair's, since ids may repeat."""

    misread = {"target", "reference", "context"}.intersection(map(fold, columns))
    written = frozenset(["text", "pair", "good", *misread])
    kept_as = [f"input_{column}" if fold(column) in written else column for column in columns]

    def members(numbered_row: tuple[int, Record]) -> list[Record]:
        number, row = numbered_row
        for column, kept in zip(columns, kept_as, strict=True):
            if not cell_text(row, kept).strip():
                raise row.error(f"the pair lacks a member: {quote(column)} is empty or missing")
        return [
            row.plus(text=row[kept], pair=number, good=n == 0) for n, kept in enumerate(kept_as)
        ]

    for pair in skipper.map(members, enumerate(set_aside(rows, written), 1)):
        yield from pair
