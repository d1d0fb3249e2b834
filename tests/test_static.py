"""Static vectors against gensim, on files that gensim wrote."""

import bz2
import gzip
import hashlib
import lzma
import os
import pickle
import shutil
import zipfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from gensim.models import FastText, KeyedVectors
from gensim.models.fasttext import load_facebook_vectors, save_facebook_model

from cce import files
from cce.messages import Error
from tests.helpers import call, column, items, matrix, output, shell

WORDS = [
    "the",
    "flea",
    "market",
    "flea_market",
    "book",
    "store",
    "bookstore",
    "café",
    "null",
    "red",
    "ball",
]
KNOWN = items("flea market", "book+store")


@pytest.fixture
def vectors():
    made = KeyedVectors(40)
    words = WORDS + [f"filler{number}" for number in range(9000)]  # more than one block of the file
    made.add_vectors(words, np.random.default_rng(0).normal(size=(len(words), 40)).astype("f"))
    return made


@pytest.mark.parametrize(
    ("file", "options"),
    [
        ("w.txt", {}),
        ("w.bin", {"binary": True}),
        ("w.bin.gz", {"binary": True}),
        ("w.vec.gz", {}),
        ("glove.txt", {"write_header": False}),
    ],
)
def test_word_vector_files(vectors, file, options):
    vectors.save_word2vec_format(file, **options)
    rows = call(
        "embed",
        "-m",
        f"static:{file}",
        given=[*KNOWN, {"compound": "null", "c1": "café", "c2": "filler8999"}],
    )
    assert np.array_equal(matrix(rows), vectors[["flea_market", "bookstore", "null"]])
    for role in ("c1", "c2"):
        assert np.array_equal(matrix(rows, role), vectors[column(rows, role)])


def test_fasttext_builds_unknown_texts_from_subwords():
    save_facebook_model(
        FastText([WORDS] * 20, vector_size=12, min_count=1, bucket=500, workers=1), "model.bin"
    )
    rows = call("embed", "-m", "static:model.bin", given=[*KNOWN, *items("red ball", "zoo+café")])
    theirs = load_facebook_vectors("model.bin")
    np.testing.assert_allclose(
        matrix(rows), theirs[["flea_market", "bookstore", "red ball", "zoocafé"]], atol=1e-7
    )
    np.testing.assert_allclose(matrix(rows, "c1"), theirs[column(rows, "c1")], atol=1e-7)


def test_a_users_own_vectors_for_the_texts_listed():
    texts = output(
        "cce embed --list-texts -o keys.txt; cat keys.txt", "flea market\nbook+store\n"
    ).splitlines()
    own = np.random.default_rng(0).normal(size=(len(texts), 5))
    np.save("own.npy", own)
    pd.DataFrame({"phrase": texts, "embedding": list(own)}).to_parquet("own.parquet")
    for options in (["static:own.parquet"], ["static:own.npy", "--keys", "keys.txt"]):
        assert np.array_equal(
            matrix(call("embed", "-m", *options, given=KNOWN)), own[[0, 3]].astype("f")
        )
    Path("keys.txt").write_text("flea\n")
    with pytest.raises(Error, match="1 lines"):
        call("embed", "-m", "static:own.npy", "--keys", "keys.txt", given=KNOWN)


def test_files_longer_than_one_block(vectors):
    words = vectors.index_to_key
    vectors.save_word2vec_format("w.txt")
    np.save("w.npy", np.asfortranarray(vectors.vectors))
    Path("keys.txt").write_text("\n".join(words))
    pd.DataFrame({"text": words, "vector": list(vectors.vectors)}).to_parquet("w.parquet")
    given = [{"compound": word, "c1": "red", "c2": "ball"} for word in words[:-2500:-1]]
    for model in (["static:w.txt"], ["static:w.parquet"], ["static:w.npy", "--keys", "keys.txt"]):
        rows = call("embed", "-m", *model, given=given)
        assert np.array_equal(matrix(rows), vectors[column(given, "compound")])


@pytest.mark.parametrize(
    ("text", "vector", "cause"),
    [
        ("red", [1.0, 3.0], "two different vectors for 'red'"),
        ("red ball", [1.0, 2.0, 3.0], "'red ball' has 3 numbers, and others 2"),
        ("red ball", [0.0, 0.0], "no vector for 1 text: 'red ball'"),
    ],
)
def test_a_row_that_does_not_fit_its_table(text, vector, cause):
    table = {"text": ["red", "ball", text], "vector": [[1.0, 2.0], [2.0, 1.0], vector]}
    pd.DataFrame(table).to_parquet("w.parquet")
    with pytest.raises(Error, match=cause):
        call("embed", "-m", "static:w.parquet", given=items("red ball"))


def test_unknown_texts_are_listed_or_their_items_skipped(vectors):
    vectors.save_word2vec_format("w.txt")
    entries = "red ball\nflea market\nzoo+book\n"
    refused, skipped = (
        shell(f"cce embed -m static:w.txt {flag}", entries) for flag in ("", "--skip-invalid")
    )
    assert (refused.returncode, refused.stdout) == (1, b"")
    assert b"3 texts: 'red ball', 'zoobook', 'zoo'" in refused.stderr
    assert (skipped.stdout.count(b"\n"), b"skipped 2 invalid rows" in skipped.stderr) == (1, True)


@pytest.mark.parametrize("binary", [False, True])
def test_a_file_cut_short_is_refused(vectors, binary):
    vectors.save_word2vec_format("w", binary=binary)
    Path("w").write_bytes(Path("w").read_bytes()[:-500])
    with pytest.raises(Error, match="cannot read its vectors"):
        call("embed", "-m", "static:w", given=KNOWN)


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("ran"),)


def test_no_pickle_is_loaded():
    Path("w.kv").write_bytes(pickle.dumps(Trap()))
    np.save("w.npy", np.array([[Trap()]], object))
    Path("keys").write_text("flea\n")
    for arguments in (
        ["embed", "-m", "static:w.kv"],
        ["embed", "-m", "static:w.npy", "--keys", "keys"],
        ["compose", "w.kv"],
    ):
        with pytest.raises(Error):
            call(*arguments, given=KNOWN)
    assert not Path("ran").exists()


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("packing", ["bz2", "xz", "zip", "zip/v/w"])
def test_vectors_as_they_are_published(vectors, packing, binary):
    vectors.save_word2vec_format("w", binary=binary)
    if packing.startswith("zip"):
        with zipfile.ZipFile("w.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            archive.write("w", "v/w")
            archive.writestr("README", "About")
            archive.writestr("meta.json" if packing == "zip" else "other.txt", "a 1 2")
    else:
        compress = {"bz2": bz2.compress, "xz": partial(lzma.compress, preset=0)}[packing]
        Path(f"w.{packing}").write_bytes(compress(Path("w").read_bytes()))
    rows = call("embed", "-m", f"static:w.{packing}", given=KNOWN)
    assert np.array_equal(matrix(rows), vectors[["flea_market", "bookstore"]])
    if "/" in packing:
        with pytest.raises(Error, match=r"holds 'v/w', 'other.txt'; name one"):
            call("embed", "-m", "static:w.zip", given=KNOWN)


def test_a_packed_fasttext_model():
    save_facebook_model(FastText([WORDS], vector_size=4, min_count=1, bucket=50), "model.bin")
    Path("model.bin.gz").write_bytes(gzip.compress(Path("model.bin").read_bytes()))
    plain, packed = (call("embed", "-m", f"static:model.bin{s}", given=KNOWN) for s in ("", ".gz"))
    assert np.array_equal(matrix(plain), matrix(packed))


@pytest.mark.parametrize(
    "content",
    [
        b"\x28\xb5\x2f\xfd \x00\xff \x01\n\xfe\n",
        b"flea 1 2\n\xff\x00\n",
        b"the 1 2\nflea \xff \x01\n",
        b"PK\x03\x04\xff\xff",
        b"\xfd7zXZ\x00\xff",
        b"\x1f\x8b\xff\xff\x00\x00\x00\x00\x00\x00",
        b"\x93NUMPY\x01\x00\x04\x00\xff\x00\x01\n",
    ],
)
def test_no_message_shows_raw_bytes(content):
    Path("w").write_bytes(content)
    with pytest.raises(Error, match=r"^w: ") as raised:
        call("embed", "-m", "static:w", given=KNOWN)
    assert str(raised.value).isprintable()
    assert "\\x" not in str(raised.value)


@pytest.mark.parametrize("kind", ["static", "folder"])
def test_copies_of_a_model_are_one_group(vectors, tiny, kind):
    if kind == "static":
        vectors.save_word2vec_format("here")
        shutil.copy("here", "there")
    else:
        for name in ("here", "there"):
            shutil.copytree(tiny("bert"), name, copy_function=shutil.copy)
    prefix, options = ("static:", ()) if kind == "static" else ("", ("--engine", "torch"))
    parts = [
        call("embed", "-m", prefix + name, *options, given=[entry])[0]
        for name, entry in zip(("here", "there"), KNOWN, strict=True)
    ]
    scores = call("score", given=call("compose", "--method", "add", given=parts))
    assert column(call("jsdiv", given=scores), "n") == [2]


def test_a_digest_is_remembered_until_the_file_changes(empty_cache, monkeypatch):
    monkeypatch.setattr(files, "_SETTLED_NS", -(10**9))
    path = Path("w")
    path.write_text("a 1 2\n")
    first, stat = files.content_digest(path), path.stat()
    with monkeypatch.context() as patch:
        patch.delattr(hashlib, "file_digest")
        assert files.content_digest(path) == first == hashlib.sha256(b"a 1 2\n").hexdigest()
    while path.stat().st_ctime_ns == stat.st_ctime_ns:
        path.write_text("a 1 3\n")
    os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert files.content_digest(path) != first
