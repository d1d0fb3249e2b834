"""Parquet streams, as cce and other programs read and write them."""

import datetime
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from cce.formats.options import Input, Output
from cce.formats.read import read_records
from cce.formats.write import write_records
from cce.messages import Error
from tests.helpers import call, column, embedded, matrix, run, write_jsonl


@pytest.fixture
def composed():
    run("compose", write_jsonl("items.jsonl", embedded(4, 4)), "-o", "composed.parquet")
    return call("compose", "items.jsonl")


def test_pandas_polars_and_duckdb_open_it_as_it_is(composed):
    w = matrix(composed)
    assert pq.read_schema("composed.parquet").field("vectors.c1").type.value_type == pa.float32()
    by_pandas = np.stack(pd.read_parquet("composed.parquet")["vectors.compound"])
    assert by_pandas.dtype == np.float32
    assert np.array_equal(by_pandas, w)
    assert pl.read_parquet("composed.parquet")["vectors.compound"].to_list() == w.tolist()
    query = """SELECT list_cosine_similarity("vectors.compound", "predicted.add")
        FROM 'composed.parquet'"""
    scores = [row for row in call("score", "composed.parquet") if row["method"] == "add"]
    by_duckdb = [cosine for (cosine,) in duckdb.sql(query).fetchall()]
    assert by_duckdb == pytest.approx(column(scores, "cosine"), abs=1e-6)


def test_what_other_programs_save_is_read(composed):
    expected = call("score", given=composed)
    frame = pd.read_parquet("composed.parquet").assign(when=datetime.date(2027, 1, 5))
    frame[::-1][::-1].set_axis(list("abcdefghijklmnop")).to_parquet("pandas.parquet")
    pl.from_pandas(frame).write_parquet("polars.parquet")
    duckdb.sql("COPY (FROM 'polars.parquet') TO 'duckdb.parquet'")
    for name in ("pandas", "polars", "duckdb"):
        scores = call("score", f"{name}.parquet")
        assert scores == [row | {"when": "2027-01-05"} for row in expected]


def test_a_struct_of_float64_vectors_is_read():
    rows = [
        row | {"vectors": {k: v.tolist() for k, v in row["vectors"].items()}}
        for row in embedded(2, 2)
    ]
    pq.write_table(pa.Table.from_pylist(rows), "given.parquet")
    assert call("compose", "given.parquet") == call("compose", given=rows)


def test_intervals_are_lists_and_vectors_may_differ_in_size():
    rows = embedded(size=4, model="a") + embedded(size=5, model="b")
    run("compose", write_jsonl("items.jsonl", rows), "-o", "composed.parquet")
    run("score", "composed.parquet", "-o", "scores.parquet")
    run("jsdiv", "scores.parquet", "-o", "summary.parquet")
    expected = call("jsdiv", given=call("score", given=call("compose", "items.jsonl")))
    assert pl.read_parquet("summary.parquet")["cosine_ci"].to_list() == column(
        expected, "cosine_ci"
    )


def test_joined_cut_and_later_files_are_refused(composed):
    whole = Path("composed.parquet").read_bytes()
    table = pq.read_table("composed.parquet")
    pq.write_table(table.replace_schema_metadata({"cce_format": "2"}), "later.parquet")
    Path("joined.parquet").write_bytes(whole * 2)
    Path("cut.parquet").write_bytes(whole[:-50])
    for name, cause in [("joined", "with cat"), ("cut", "cut short"), ("later", "later release")]:
        with pytest.raises(Error, match=cause):
            call("score", f"{name}.parquet")


def test_a_file_that_expands_too_far_is_refused():
    pq.write_table(pa.table({"compound": pa.repeat("a b", 10**7)}), "bomb.parquet")
    with pytest.raises(Error, match="unpacks to more than"):
        call("embed", "bomb.parquet")


@pytest.mark.parametrize(
    "values",
    [
        [1, "1"],
        [2**63, 1],
        [2**60 + 1, 0.5],
        [True, 1],
        [[1, None], []],
        [{"a": 1}, [[1]]],
        ["", None],
    ],
)
def test_a_column_of_mixed_values_comes_back_the_same(values):
    write_records([{"x": value} for value in values], Output("a.parquet"))
    assert repr(column(read_records(Input(("a.parquet",))), "x")) == repr(values)
