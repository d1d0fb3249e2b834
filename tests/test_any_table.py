"""For any table, each of the user's columns comes back with its cells, or the file is refused."""

import csv
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from hypothesis import Phase, event, given, settings
from hypothesis import strategies as st

from cce.messages import Error
from cce.records.fields import FIELDS
from tests.helpers import call, column, run

NAME = st.sampled_from(
    sorted(
        {*FIELDS, "shard", "embed_model", "input_rank", "Rank", "head", "RT (ms)", "a.b", "a/b"}
        - {"compound", "c1", "c2", "dataset", "alternatives"}  # these are read, as documented
    )
) | st.text("abé=+-._ 1", min_size=1, max_size=4).map(str.strip).filter(bool)
KINDS = [
    ["1", "2", "-3", "007", "0", "12345678901234567890", "+1", "1E3", "12e-1"],
    ["1.1", "1.10", "6.125", "0.5", ".5", "856", "1.020", "-2.50"],
    ["1,5", "1,234", "2,25", "1.234,5", "1,234.5", "7"],
    ["TRUE", "FALSE", "true", "yes"],
    ["", "NA", "none", "null", "-", "#N/A", "nan"],
    ["=1+1", "'quoted", "'=1", "@x", 'say "hi"', "a,b", "a;b", "two\nlines", "é", "[1, 2]", "{}"],
    ["embed:abc", "1/2@x", "2027-01-05", "# note"],
]
ROWS = 4
COLUMN = st.lists(st.sampled_from(KINDS), min_size=1, max_size=2).flatmap(
    lambda kinds: st.lists(st.sampled_from(sum(kinds, [])), min_size=ROWS, max_size=ROWS)  # noqa: RUF017
)
TABLE = st.dictionaries(NAME, COLUMN, min_size=1, max_size=4)
MODEL = ["-m", "static:vectors.npy", "--keys", "keys.txt"]


def save(table, kind):
    rows = [["compound", "c1", "c2", *table]]
    rows += [["red ball", "red", "ball", *cells] for cells in zip(*table.values(), strict=True)]
    name = "table.xlsx" if kind == "xlsx" else "table.csv"
    if kind == "xlsx":
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        for cell in (cell for row in book.active for cell in row):
            cell.data_type = "s"
        book.save(name)
    else:
        with open(name, "w", newline="") as file:
            csv.writer(file, delimiter=kind).writerows(rows)
    return name


def own_column(rows, name, table):
    """Under its name or, if cce needs that, under the first free one after `input_`."""
    kept_as = f"input_{name}"
    while kept_as in table:
        kept_as = f"input_{kept_as}"
    return column(rows, kept_as if name.lower() in FIELDS and kept_as in rows[0] else name)


def may_mean(cell):
    """What a cell may come back as, worked out with no help from cce."""
    meanings = [cell, cell[1:] if cell == "'=1" else cell]
    if cell in KINDS[4]:
        meanings.append(None)
    meanings += {"true": [True], "false": [False], "[1, 2]": [[1, 2]]}.get(cell.lower(), [])
    if any(cell in kind for kind in KINDS[:3]):
        meanings += [float(cell.replace(a, "").replace(b, ".")) for a, b in (",.", ".,")]
    return meanings


@pytest.mark.parametrize("kind", [",", ";", "\t", "xlsx"])
@settings(max_examples=40, phases=[Phase.generate])
@given(table=TABLE)
def test_a_users_columns_come_back_in_every_format(kind, table):
    np.save("vectors.npy", np.eye(3, dtype="f") + 1)
    Path("keys.txt").write_text("red ball\nred\nball\n")
    try:
        embedded = call("embed", save(table, kind), *MODEL)
    except Error as error:
        event("refused")
        assert str(error).startswith("table."), error  # noqa: PT017
        return
    for suffix in ("h5", "parquet", "csv"):
        run("embed", save(table, kind), *MODEL, "-o", f"out.{suffix}")
    through = [call("compose", name, "--method", "add") for name in ("out.h5", "out.parquet")]
    with open("out.csv", newline="") as file:
        as_csv = list(csv.DictReader(file))
    for name, cells in table.items():
        values = own_column(embedded, name, table)
        assert all(value in may_mean(cell) for value, cell in zip(values, cells, strict=True))
        distinct = {repr(v) for v, cell in zip(values, cells, strict=True) if cell}
        assert len(distinct) == len(set(cells) - {""})
        alone = {name: cells}
        assert values == own_column(call("embed", save(alone, kind), *MODEL), name, alone)
        assert all(values == own_column(rows, name, table) for rows in through)
        unescaped = [{key.removeprefix("'"): cell for key, cell in row.items()} for row in as_csv]
        for value, cell in zip(values, own_column(unescaped, name, table), strict=True):
            assert cell.lower() in spellings(value)


def spellings(value):
    """As CSV has it. A ' keeps a spreadsheet from running a text."""
    text = "" if value is None else str(value).lower()
    return [text.replace(" ", "") if isinstance(value, list) else text, f"'{text}"]
