"""What users stored with a release must open in every later one. Never change these samples."""

import gzip
from pathlib import Path

import numpy as np
import pytest

from cce.formats.options import Input
from cce.formats.read import read_records
from tests.helpers import call, column, matrix, parse
from tests.services import vector_of

SAMPLES = Path(__file__).parent / "stored" / "format-1"
FORMATS = pytest.mark.parametrize("suffix", ["jsonl", "h5", "parquet", "csv", "tsv"])


@FORMATS
def test_a_stream_of_vectors(suffix):
    first, second = read_records(Input((str(SAMPLES / f"composed.{suffix}"),)))
    assert [first[name] for name in ("compound", "rating", "note", "model")] == [
        "red ball",
        4.5,
        "=1+1",
        "openai:openai-model",
    ]
    assert (second["c1"], second.get("rating"), second["split_guessed"]) == ("book", None, True)
    assert np.array_equal(first["vectors"]["c2"], vector_of("ball", 4))
    assert np.array_equal(second["predicted"]["add"], vector_of("book", 4) + vector_of("store", 4))
    assert first["fit"]["weighted"] == {"alpha": 0.25, "beta": 0.75}
    assert (
        column(call("score", SAMPLES / f"composed.{suffix}"), "method") == ["add", "weighted"] * 2
    )


@FORMATS
def test_a_stream_of_retention(suffix):
    [row] = read_records(Input((str(SAMPLES / f"retention.{suffix}"),)))
    assert (row["span"], row["word"], len(row["layers"])) == ([1, 2], "hat", 13)
    assert row["cosine"] == pytest.approx(np.mean(row["layers"]))


@pytest.mark.parametrize(
    "options",
    [
        "-m openai:openai-model --base-url http://127.0.0.1:18080/v1 --dimensions 4",
        "-m mistral:mistral-model --base-url http://127.0.0.1:18080",
        "-m google:google-model --base-url http://127.0.0.1:18080 --task-type CLUSTERING",
    ],
)
def test_paid_vectors_are_found_again(empty_cache, options):
    empty_cache.mkdir()
    (empty_cache / "paid.sqlite").write_bytes(
        gzip.decompress((SAMPLES / "paid.sqlite.gz").read_bytes())
    )
    arguments = ("embed", *options.split(), "--retries", 0)
    assert call(*arguments, "--dry-run", given=[{"compound": "red ball"}])[0]["to_send"] == 0
    assert np.array_equal(
        matrix(call(*arguments, given=[{"compound": "red ball"}])), [vector_of("red ball", 4)]
    )


def test_a_saved_fit():
    expected = parse((SAMPLES / "fit-applied.jsonl").read_text())
    rows = call("compose", SAMPLES / "fit-applied.jsonl", "--fit", SAMPLES / "fit.safetensors")
    assert len(expected[0]["predicted"]) == 11
    for method in expected[0]["predicted"]:
        ours, then = (matrix(each, method, "predicted") for each in (rows, expected))
        assert np.allclose(ours, then, atol=1e-5), method


def test_the_key_of_each_providers_own_endpoint_stays_the_same():
    from cce.models.options import Embedding
    from cce.models.registry import open_embedder

    keys = [
        open_embedder(name, Embedding()).cache_key(None)
        for name in ("openai:m", "mistral:m", "google:m")
    ]
    unset = {"endpoint": None, "dimensions": None}
    assert keys == [
        {"model": "openai:m", **unset},
        {"model": "mistral:m", **unset},
        {"model": "google:m", **unset, "task_type": "RETRIEVAL_QUERY"},
    ]
