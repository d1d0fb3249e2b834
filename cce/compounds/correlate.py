"""Correlations of a score with the user's own numeric columns, such as human ratings."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from cce import stats
from cce.compounds.cells import RUN_SCORE, Cell, CellKey
from cce.messages import CceError, listing, note, quote
from cce.streams import signature
from cce.streams.fields import FIELDS
from cce.streams.groups import GroupKey, hashable
from cce.streams.records import Record

_UNNAMED = re.compile(r"column_\d+|Unnamed: \d+")
_LIKE_A_NUMBER = re.compile(r"\s*[-+]?[\d.,]*\d\s*%?")


class _TextColumns:
    """Columns that hold text, so that one meant as numbers is not passed over in silence."""

    def __init__(self) -> None:
        self.cells: dict[str, dict[str, str]] = {}  # each distinct text, with where it first stood

    def see(self, record: Record, name: str) -> None:
        texts = self.cells.setdefault(name, {})
        if len(texts) < 1000:
            texts.setdefault(record[name], record.where)

    def complaints(self, numeric: Iterable[str]) -> Iterator[str]:
        for name, texts in self.cells.items():
            is_number = Counter(bool(_LIKE_A_NUMBER.fullmatch(text)) for text in texts)
            if name in numeric or is_number[True] > is_number[False]:
                stray = min(texts, key=lambda text: bool(_LIKE_A_NUMBER.fullmatch(text)))
                yield (
                    f"{quote(name)} is left out, since {texts[stray]} has the text "
                    f"{quote(stray)} in it"
                )


def correlate(
    records: Iterable[Record],
    field: str = "cosine",
    columns: Sequence[str] = (),
    spearman: bool = False,
) -> Iterator[Record]:
    cells: dict[CellKey, Cell] = {}
    texts = _TextColumns()
    for record in records:
        if field not in record:
            raise record.error(f"there is no {quote(field)}; {RUN_SCORE}, or choose a --field")
        if columns:
            numbers = {name: record.number(name) for name in columns}
        else:
            numbers = {}
            for name, value in record.items():
                if type(value) in (int, float):
                    if name not in FIELDS:
                        numbers[name] = value
                elif type(value) is str and name not in FIELDS:
                    texts.see(record, name)
        numbers[field] = record.number(field)
        key = CellKey(GroupKey.of(record), (), hashable(record.get("method")))
        (cells.get(key) or cells.setdefault(key, Cell())).add(record, numbers)

    numeric = dict.fromkeys(name for cell in cells.values() for name in cell.names if name != field)
    if absent := [name for name in columns if name not in numeric]:
        raise CceError(f"--with: no record has a number for {listing(absent)}")
    complaints = list(texts.complaints(numeric))
    chosen = columns or [
        name for name in numeric if name not in texts.cells and not _UNNAMED.fullmatch(name)
    ]
    if not chosen:
        raise CceError(
            "; ".join([f"there is no numeric column to correlate {field} with", *complaints[:1]])
        )
    for complaint in complaints:
        note(complaint)
    settings = {"field": field, "kind": "spearman" if spearman else "pearson"}
    for key, cell in cells.items():
        group = key.group.fields()
        extended = signature.extend(group.pop("signature", None), "correlate", settings)
        scores = cell[field]
        for name in (name for name in chosen if name in cell.names):
            values = cell[name]
            both = ~np.isnan(scores) & ~np.isnan(values)
            x, y = (
                stats.ranks(each[both]) if spearman else each[both] for each in (scores, values)
            )
            r = stats.clustered_correlation(x, y, *(side[both] for side in cell.constituents))
            yield Record(group | {"method": key.method, "with": name}).plus(
                n=len(x), r=r.value, r_ci=r.interval, p=r.p, signature=extended
            )
