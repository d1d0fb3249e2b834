"""Neighbours, density and ranks among words, against gensim and plain NumPy."""

from pathlib import Path

import numpy as np
import pytest
from gensim.models import KeyedVectors
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import cce
from cce.arrays import largest
from cce.messages import Error
from tests.helpers import (
    as_jsonl,
    call,
    column,
    cosine,
    embedded,
    failure,
    items,
    output,
    records,
    word,
)

OWN = ["couch", "potato", "couch_potato", "Couches", "potatoes", "couch-potatoes"]
STATIC = ("-m", "static:words.txt")
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


@pytest.fixture
def vectors():
    words = ["</s>", ",", *OWN, "red", "ball", "red_ball", *map(word, range(300))]
    matrix = np.random.default_rng(0).normal(1, 1, (len(words), 24)).astype("f")
    matrix[2:8] = matrix[4] + matrix[2:8] / 10  # so that they would be the nearest
    made = KeyedVectors(24)
    made.add_vectors(words, matrix)
    made.save_word2vec_format("words.txt")
    return made


def nearest(vectors, target, left_out, count):
    words = vectors.index_to_key[2:]
    unit = vectors.get_normed_vectors()[2:]
    centred = KeyedVectors(24)
    centred.add_vectors(words, unit - unit.mean(0))
    found = centred.similar_by_vector(target / np.linalg.norm(target) - unit.mean(0), len(words))
    return [pair for pair in found if pair[0] not in left_out][:count]


def assert_same(listed, expected):
    assert column(listed, "word") == [name for name, _ in expected]
    assert column(listed, "cosine") == pytest.approx([value for _, value in expected], abs=2e-6)


def test_neighbours_are_gensims_without_the_parts_and_their_forms(vectors):
    composed = call("compose", given=call("embed", *STATIC, given=items("couch potato")))
    [row] = call("neighbours", "--top", 7, given=composed)
    expected = nearest(vectors, vectors["couch_potato"], OWN, 50)
    assert_same(row["neighbours"], expected[:7])
    assert row["density"] == pytest.approx(np.mean([value for _, value in expected]), abs=1e-6)
    added = vectors["couch"] + vectors["potato"]
    assert_same(row["predicted_neighbours"]["add"], nearest(vectors, added, OWN, 7))


def test_overlap_and_literalness(tiny):
    words = [
        f"{a} {b}"
        for a in "the a this they saw is of hot".split()
        for b in "the a this they saw is of hot".split()
    ]
    texts = [*words, "red ball", "red", "ball", "idiom metaphor slang expression"]
    given = [{"compound": text, "c1": "x", "c2": "x"} for text in texts]
    made = {"model": tiny("bert"), "pooling": "mean"}
    vectors = np.stack(cce.embed(given, **made)["vectors.compound"])
    unit = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    centred = unit - unit[:-4].mean(0)
    w, u, v = (cosine(centred[:-4], each) for each in centred[-4:-1])
    overlap = np.mean([w[np.argsort(part)[-50:]] for part in (u, v)])
    [row] = cce.neighbours(cce.embed(["red ball"], **made), vocabulary=words).iloc
    expected = row["density"] + overlap - unit[-4] @ unit[-1] / 2
    assert (row["overlap"], row["literalness"]) == pytest.approx((overlap, expected), abs=1e-4)


@given(arrays(np.float32, (3, 700), elements=st.integers(-40, 40)), st.integers(1, 800))
def test_largest_is_a_stable_sort(values, count):
    assert np.array_equal(largest(values, count), np.argsort(-values, kind="stable")[:, :count])


@pytest.mark.parametrize("suffix", ["jsonl", "csv", "h5", "parquet"])
def test_later_stages_and_every_format_keep_the_fields(vectors, suffix):
    Path("list.txt").write_text("couch potato\nred ball\n")
    embed = "cce embed list.txt -m static:words.txt"
    output(f"{embed} | cce compose | cce neighbours -o near.{suffix}")
    scores = records(f"cce score near.{suffix} -o s.{suffix}; cce check {embed[10:]} --neighbours")
    assert scores == records(f"cce score near.{suffix}")
    assert scores[0]["predicted_neighbours"] != scores[1]["predicted_neighbours"]
    before = records(f"{embed} | cce neighbours | cce compose | cce score")
    again = records(f"cce compose near.{suffix} | cce score")
    for others in (before, again):
        assert column(others, "neighbours") == column(scores, "neighbours")
        assert column(others, "density") == column(scores, "density")
        assert not any("predicted_neighbours" in row for row in others)


def test_a_users_own_density_is_kept(vectors):
    rows = call("embed", *STATIC, given=[{"compound": "red ball", "density": 7}])
    assert call("compose", given=rows)[0]["density"] == 7
    assert call("neighbours", given=rows)[0]["input_density"] == 7


def test_three_compounds_are_ranked_among_the_words(vectors):
    composed = call(
        "compose", given=call("embed", *STATIC, given=items("couch potato", "red ball"))
    )
    rows = records("cce score --vocabulary", as_jsonl(composed))
    rivals = [name for name in vectors.index_to_key[2:] if name != "red_ball"]
    similarities = cosine(vectors[rivals], vectors["red_ball"])
    for row in rows[4:]:
        assert row["pool"] == len(rivals) + 1
        assert row["rank"] == 1 + np.count_nonzero(similarities > row["cosine"] + 1e-6)
    assert "--model needs --vocabulary" in failure("cce score -m gpt2", status=2)


@pytest.mark.parametrize(
    "options",
    [{"pooling": "mean", "layer": [0, 2]}, {"template": "a {} ."}, {"prefix": "the "}],
    ids=str,
)
def test_words_are_embedded_as_the_items_were(tiny, empty_cache, options):
    words = ["hat", "blue", "lovely", "color"]
    own = {"model": tiny("bert"), **options}
    compound = cce.embed(["red ball"], **own)
    alone = cce.embed([f"{each} ball" for each in words], **own)
    found = cce.neighbours(compound, vocabulary=words)
    for index, listed in enumerate(found["neighbours"]):
        unit = np.stack(alone["vectors.c1"][index :: len(compound)])
        unit /= np.linalg.norm(unit, axis=1, keepdims=True)
        target = compound["vectors.compound"].iloc[index]
        expected = cosine(unit - unit.mean(0), target / np.linalg.norm(target) - unit.mean(0))
        assert {n["word"]: n["cosine"] for n in listed} == pytest.approx(
            dict(zip(words, expected, strict=True)), abs=1e-3
        )
    assert found["density"].isna().all()
    assert cce.neighbours(compound, vocabulary=words)["neighbours"].equals(found["neighbours"])
    assert list(cce.cache().query("kind == 'vocabulary'")["texts"]) == [4] * len(compound)
    cce.cache(clear=True)
    assert not list((empty_cache / "vocabularies").iterdir())


def test_another_model_than_the_items_is_refused(vectors):
    rows = call("embed", *STATIC, given=items("red ball"))
    Path("words.txt").rename("moved.txt")
    assert call("neighbours", "-m", "static:moved.txt", given=rows)[0]["neighbours"]
    vectors.vectors[20] += 1
    vectors.save_word2vec_format("words.txt")
    with pytest.raises(Error, match="the items were with"):
        call("neighbours", given=rows)
    with pytest.raises(Error, match="no signature says"):
        call("neighbours", given=embedded(2, 2))
    with pytest.raises(Error, match="--device needs a Hugging Face model"):
        call("neighbours", "-m", "static:moved.txt", "--device", "cpu", given=rows)


def test_a_hosted_model_is_sent_only_a_vocabulary_that_is_named(service):
    Path("words.txt").write_text("\n".join(map(word, range(60))))
    check = f"cce check 'red ball' --neighbours {service.options('openai')}"
    assert "would send 20,000 words to openai:openai-model, in 10 requests" in failure(check)
    assert len(service.sent()) == 3
    for _ in range(2):
        assert records(f"{check} --vocabulary words.txt")[0]["density"] is not None
        assert len(service.sent()) == 63


def test_compounds_in_another_script_get_no_english_neighbours():
    assert "--language" in failure("cce check 电脑+游戏 --neighbours")


@pytest.mark.full
def test_couch_potato_is_read_literally():
    shown = output("cce check 'couch potato' --neighbours --top 3 --format table")
    assert "couch potato: sofa, cushion, furniture\n" in shown


@pytest.mark.full
@pytest.mark.parametrize(
    ("language", "entries", "expected"),
    [("de", "Sonnenblume Arbeitszimmer", "büro"), ("zh", "电脑游戏 火车站", "车站")],
)
def test_other_languages_on_a_multilingual_model(language, entries, expected):
    command = f"cce embed -m {MULTILINGUAL} --language {language} | cce neighbours --top 10"
    rows = records(command, entries.replace(" ", "\n"))
    assert expected in column(rows[1]["neighbours"], "word")
