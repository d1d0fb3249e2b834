"""Each format's round trip, and what other programs see in our files."""

import csv
import gzip
import io
import string
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cce.formats.display import render
from cce.formats.options import Input, Output
from cce.formats.read import read_records
from cce.formats.write import write_records
from cce.records.shapes import Shape
from tests.helpers import as_jsonl, call, embedded, failure, matrix, output, records, write_jsonl

TEXT = st.text(
    st.characters(exclude_categories=["Cs"], exclude_characters="\0\ufeff"), min_size=1
) | st.sampled_from(
    [
        "null",
        "NA",
        "007",
        "1,5",
        "=1+1",
        "'=x",
        "-ish",
        "TRUE",
        " a",
        'a "b"',
        "a,b\nc,d",
        "[1]",
        "\t",
    ]
)
NUMBER = st.floats(allow_nan=False, allow_infinity=False)
VECTOR = st.lists(
    st.floats(width=32, allow_nan=False, allow_infinity=False), min_size=3, max_size=3
).map(np.float32)
RECORD = st.fixed_dictionaries(
    {"compound": TEXT, "signature": st.just("embed:model=m")},
    optional={
        "word": TEXT | st.none(),
        "Sepal.Length": NUMBER | st.none(),
        "count": st.integers(-(10**15), 10**15) | st.none(),
        "flag": st.booleans() | st.none(),
        "cosine_ci": st.lists(NUMBER, min_size=2, max_size=2),
        "vectors": st.dictionaries(st.sampled_from(["compound", "c1"]), VECTOR),
        "predicted": st.dictionaries(st.sampled_from(["add", "a/b", "v1.2"]), VECTOR),
        "fit": st.fixed_dictionaries({"weighted": st.fixed_dictionaries({"alpha": NUMBER})}),
    },
)


def comparable(value):
    """Null and absent are the same."""
    if isinstance(value, dict):
        inner = {name: comparable(each) for name, each in value.items()}
        return {name: each for name, each in inner.items() if each not in (None, {})}
    return value.tolist() if isinstance(value, np.ndarray) else value


@pytest.mark.parametrize(
    "suffix", ["jsonl", "h5", "parquet", "csv", "tsv", "jsonl.gz", "csv.gz", "h5.gz"]
)
@given(rows=st.lists(RECORD, min_size=1, max_size=6), as_lists=st.booleans())
def test_round_trip(suffix, rows, as_lists):
    write_records(
        rows,
        Output(
            f"stream.{suffix}",
            vectors="list" if as_lists and not suffix.startswith(("h5", "parquet")) else None,
        ),
    )
    back = read_records(Input((f"stream.{suffix}",)), Shape((("compound",),)))
    assert list(map(comparable, back)) == list(map(comparable, rows))


CELL = st.lists(
    st.sampled_from(["a", "é" * 1200, '"', ",", "\t", " ", "\n", "\r\n"]), max_size=4
).map("".join)


@pytest.mark.parametrize(("kind", "separator"), [("csv", ","), ("tsv", "\t")])
@given(table=st.lists(st.lists(CELL, min_size=3, max_size=3), min_size=1, max_size=4))
def test_long_and_quoted_cells_agree_with_the_csv_module(kind, separator, table):
    names = ["signature", "compound", "c1", "c2"]
    table = [["embed:model=1,b=2", *cells] for cells in table]
    rows = [dict(zip(names, cells, strict=True)) for cells in table]
    write_records(rows, Output(f"a.{kind}", escape=False))
    with open(f"a.{kind}", newline="") as file:
        assert list(csv.reader(file, delimiter=separator, strict=True)) == [names, *table]
    back = read_records(Input((f"a.{kind}",), format=kind), Shape((("compound",),)))
    assert [[row[name] or "" for name in names] for row in back] == table


def test_a_long_row_keeps_its_line_number_and_loses_its_padding():
    long = "a" * 2000
    Path("a.csv").write_text(f'c1,c2,note\r\nx, y, {long}\r\nx,y,"a,{long}\r\nb"\r\n ,y,{long}\r\n')
    rows = list(read_records(Input(("a.csv",)), Shape((("c1", "c2"),))))
    assert [(row.where, row["c1"], row["c2"], row["note"]) for row in rows] == [
        ("a.csv, line 2", "x", "y", long),
        ("a.csv, line 3", "x", "y", f"a,{long}\r\nb"),
        ("a.csv, line 5", None, "y", long),
    ]


JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**62), 2**62) | NUMBER | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=5,
)


@given(
    st.lists(
        st.dictionaries(st.text(string.punctuation + " é", max_size=3), JSON, max_size=4),
        min_size=1,
        max_size=5,
    )
)
def test_hdf5_keeps_any_field_of_the_user(rows):
    rows = [row | {"signature": "embed:model=m"} for row in rows]
    write_records(rows, Output("stream.h5"))
    assert list(map(comparable, read_records(Input(("stream.h5",))))) == list(map(comparable, rows))


@pytest.mark.full
@pytest.mark.parametrize("kind", ["h5", "parquet", "csv", "tsv", "jsonl"])
def test_each_format_passes_through_pipes_gzipped_or_not(kind):
    stream = as_jsonl(embedded())
    expected = records("cce compose | cce score | cce jsdiv", stream)
    piped = f"cce compose --format {kind} | gzip | cce score --format {kind} | cce jsdiv"
    assert records(piped, stream) == expected


def test_plain_h5py_pandas_and_gzip_read_our_files():
    write_jsonl("items.jsonl", embedded(4, 4))
    composed = records("cce compose items.jsonl")
    output("cce compose items.jsonl -o c.h5; cce score c.h5 -o s.csv.gz")
    with h5py.File("c.h5") as file:
        assert file["predicted/add"].dtype == np.float32
        assert np.array_equal(file["predicted/add"], matrix(composed, "add", "predicted"))
        assert file["compound"].asstr()[0] == composed[0]["compound"]
    table = pd.read_csv("s.csv.gz")
    assert (len(table), table["cosine"].dtype, table["rank"].isna().all()) == (16 * 7, float, True)
    assert b"fit.weighted.alpha" in gzip.decompress(Path("s.csv.gz").read_bytes())


def test_vectors_made_elsewhere_enter_from_plain_hdf5():
    rows = embedded(3, 3)
    with h5py.File("mine.h5", "w") as file:
        for role in ("compound", "c1", "c2"):
            file[role] = [row[role] for row in rows]
            file[f"vectors/{role}"] = np.array([row["vectors"][role] for row in rows], float)
    first = call("compose", "mine.h5", "--vectors", "list")[0]
    assert first["predicted"]["add"] == pytest.approx(
        rows[0]["vectors"]["c1"] + rows[0]["vectors"]["c2"]
    )


def test_hdf5_holds_one_vector_size():
    stream = as_jsonl(embedded(2, 2, size=4, model="a") + embedded(2, 2, size=5, model="b"))
    assert "JSONL" in failure("cce compose -o both.h5", stream)
    assert not list(Path().iterdir())


@pytest.mark.parametrize("kind", ["csv", "tsv"])
def test_tables_joined_with_cat_are_read_whole(kind):
    write_jsonl("a.jsonl", embedded(4, 4))
    write_jsonl("b.jsonl", embedded(4, 4, seed=1))
    for name in "ab":
        output(f"cce compose {name}.jsonl --dataset one | cce score -o {name}.{kind}")
    assert records(f"cat a.{kind} b.{kind} | cce jsdiv")[0]["n"] == 32


def test_hdf5_files_joined_with_cat_are_refused():
    output("cce data sanc -o a.h5")
    assert "cannot be joined" in failure("cat a.h5 a.h5 | cce embed --list-texts")


def test_formulas_are_escaped_in_csv_but_numbers_are_not():
    row = {"word": "=cmd()", "note": "@x", "suffix": "-ish", "value": -1.5, "=head": "+1"}
    write_records([row], Output("a.csv"))
    write_records([row], Output("b.csv", escape=False))
    assert list(csv.reader(io.StringIO(Path("a.csv").read_text()))) == [
        ["word", "note", "suffix", "value", "'=head"],
        ["'=cmd()", "'@x", "'-ish", "-1.5", "'+1"],
    ]
    assert "'" not in Path("b.csv").read_text()


@pytest.mark.parametrize(
    ("style", "text", "shown"),
    [
        ("table", "[red]ball[/red]", "[red]ball[/red]"),
        ("table", "\x1b[2Jgone\n", r"\x1b[2Jgone\n"),
        ("table", "007", "007"),
        ("markdown", "a|b *c* <i>", r"a\|b \*c\* \<i\>"),
        ("latex", r"50% of $_& \x", r"50\% of \$\_\& \textbackslash{}x"),
        ("latex", "[1em] a--b", "{[}1em{]} a-{}-b"),
    ],
)
def test_text_stays_text_in_tables(style, text, shown):
    assert render([{text: text, "n": 1}], style).count(shown) == 2


def test_a_wide_table_goes_on_below_itself():
    lines = render(
        [{"method": "add", **{f"measure_{n}": 0.5 + n for n in range(9)}}], width=50
    ).splitlines()
    assert max(map(len, lines)) <= 50
    assert [cell for line in lines if line.startswith("add") for cell in line.split()[1:]] == [
        f"{n}.5" for n in range(9)
    ]


def test_fields_chooses_columns_and_refuses_an_unknown_one():
    assert output("cce data sanc --fields c2,c1 --format csv").startswith("c2,c1\napple,beige\n")
    assert "'c3'" in failure("cce data sanc --fields c3 -o out.csv")


def test_a_users_column_is_set_aside_and_a_rerun_drops_old_work():
    first = call("compose", "--method", "add,mean", given=embedded(4, 4, rank=7, Method="mine"))
    again = call("compose", "--method", "c1", "--seed", "1", given=first)
    assert list(again[0]["predicted"]) == ["c1"]
    assert again[0]["signature"].count("compose:") == 1
    scored = call("score", given=again)[0]
    assert (scored["input_rank"], scored["input_Method"], scored["method"]) == (7, "mine", "c1")


def test_files_of_one_name_in_two_folders_are_two_data_sets():
    for folder in "ab":
        Path(folder).mkdir()
        write_jsonl(f"{folder}/list.jsonl", embedded(2, 2))
    assert {row["dataset"] for row in call("compose", "a/list.jsonl", "b/list.jsonl")} == {
        "a/list.jsonl",
        "b/list.jsonl",
    }
