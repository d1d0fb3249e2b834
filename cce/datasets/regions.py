"""Texts whose regions are in one row, as one region a row under SyntaxGym's names."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from cce.datasets.corpus import TEXT_NUMBER, Layout
from cce.datasets.stimuli import cell_text
from cce.datasets.stimulus_tables import STIMULI
from cce.messages import quote
from cce.records.earlier import set_aside
from cce.records.fields import fold
from cce.records.record import Record
from cce.records.shapes import Shape
from cce.records.skipping import Skipper

LAYOUT = Layout("content", (TEXT_NUMBER,), "region_number", has_regions=True)
_WRITTEN = frozenset(["content", "region_number", "region_name"])


def shape(columns: Sequence[str]) -> Shape:
    """A table with these columns or, with none named, any stimuli."""
    if not columns:
        return replace(STIMULI, needs=(("text",),), names=(*STIMULI.names, "context"))
    named = tuple(columns)
    remedy = "--regions takes the names of columns"
    return Shape((named,), remedy, ("context",), texts=named, verbatim=named)


def one_a_row(
    rows: Iterable[Record], columns: Sequence[str], separator: str | None, skipper: Skipper
) -> Iterator[Record]:
    """Each region of each row, from its columns or from the marks in one."""
    columns = columns or ["text"]
    kept_as = [f"input_{name}" if fold(name) in _WRITTEN else name for name in columns]

    def regions(numbered: tuple[int, Record]) -> list[Record]:
        number, row = numbered
        if absent := [name for name in kept_as if name not in row]:
            raise row.error(f"there is no {quote(absent[0])} to take regions from")
        texts = [cell_text(row, name) for name in kept_as]
        names: list[dict[str, str]] = [{"region_name": name} for name in columns]
        if separator is not None:
            if separator not in texts[0]:
                raise row.error(f"the text has no {quote(separator)} to part its regions")
            texts = [text.strip() for text in texts[0].split(separator)]
            names = [{}] * len(texts)
        row = row.plus(line=row.get("line") or number, **{TEXT_NUMBER: number})
        return [
            row.plus(region_number=place, **name, content=text or None)
            for place, (name, text) in enumerate(zip(names, texts, strict=True), 1)
        ]

    for own in skipper.map(regions, enumerate(set_aside(rows, _WRITTEN), 1)):
        yield from own
