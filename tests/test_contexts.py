"""Compounds in sentences: finding them, pooling their parts, and drawing from a corpus."""

import gzip
from collections import Counter
from itertools import pairwise, starmap
from pathlib import Path

import numpy as np
import pytest

import cce
from cce.compounds.occurrences import Finder
from cce.compounds.sampling import REACH, draw
from cce.messages import Error
from tests.helpers import call, column, failure, matrix
from tests.test_embed import states

FORMS = [
    ("en", "couch potato|couch|potato", "Two [Couch]-[Potatoes] sat."),
    ("en", "couch potato|couch|potato", "a [couch] - [potato] 's day"),
    ("en", "flower child|flower|child", "The [flower] [children] left."),
    ("en", "case study|case|study", "We read [case] [studies]."),
    ("en", "fireman|fire|man", "Four [fire][men] came."),
    ("en", "bookstore|book|store", "The [book] [stores] shut."),
    ("en", "tea pot|tea|pot", "A [TEA][POT] broke."),
    ("en", "mother-in-law|mother|in-law", "Both [mothers]-[in-law] came."),
    ("en", "lion's share|lion's|share", "He took the [lion ' s] [share] ."),
    ("en", "hot dog|hot|dog", "Of all hot dogs, this [hot] [dog] is best."),
    ("de", "Arbeitszimmer|Arbeit|Zimmer", "In den [Arbeits][zimmern] ist es kalt."),
    ("de", "Bratapfel|Brat|Apfel", "Sie isst [Brat][äpfel] gern."),
    ("pt", "caixa preta|caixa|preta", "As [caixas] [pretas] sumiram."),
    ("pt", "pé de moleque|pé|moleque", "Comeu [Pés]-de-[moleque] ontem."),
    ("zh", "电脑游戏|电脑|游戏", "我喜欢[电脑][游戏]。"),
]


@pytest.mark.parametrize(("language", "item", "marked"), FORMS)
def test_a_compound_is_found_in_any_form(language, item, marked):
    item, sentence = tuple(item.split("|")), marked.replace("[", "").replace("]", "")
    [(_, start, end, first_end, second_start)] = found = Finder(language).find(item, sentence)
    cuts = [0, start, first_end, second_start, end, None]
    assert (
        "{}[{}]{}[{}]{}".format(*map(sentence.__getitem__, starmap(slice, pairwise(cuts))))
        == marked
    )
    Path("corpus.txt").write_text(f"Nothing here.\n{sentence}\n")
    assert draw("corpus.txt", [item], 5, 0, language).occurrences[item] == found


@pytest.mark.parametrize(
    "sentence",
    [
        "They held the firing line.",
        "A ceasefire line.",
        "They saw fire. Line up!",
        "With fire, line and hook.",
        "See http://example.org/fire-line.html",
    ],
)
def test_what_only_looks_like_it_is_not_found(sentence):
    assert Finder("en").find(("fire line", "fire", "line"), sentence) == []


ROW = {"compound": "red ball", "a": "They saw the red ball.", "b": "The Red-ball is lovely."}


def test_parts_are_pooled_where_they_stand_and_averaged(tiny):
    embed = ("embed", "-m", tiny("bert"), "--parts", "in-context", "--context")
    each = call(*embed, "a,b,c", given=[ROW | {"c": None}])
    assert column(each, "context_from") == ["a", "b"]
    first, second = (states(tiny("bert"), ROW[name])[-1] for name in "ab")
    expected = {
        "c1": [first[4], second[2]],
        "c2": [first[5], second[4]],
        "compound": [first[4:6].mean(0), second[2:5].mean(0)],
    }
    [wide] = call(*embed, "a,b", "--average", given=[ROW])
    long = [{"compound": "red ball", "s": ROW[name], "rating": 2, "id": name} for name in "ab"]
    [tall] = call(*embed, "s", "--average", given=long)
    assert (wide["n_sentences"], tall["n_sentences"], tall["rating"]) == (2, 2, 2)
    assert not {"s", "id"} & tall.keys()
    for role, vectors in expected.items():
        assert np.allclose(matrix(each, role), vectors, atol=1e-5)
        assert np.allclose(matrix([wide, tall], role), np.mean(vectors, axis=0), atol=1e-5)
    assert len(call(*embed, "a,b", given=each)) == 2


def test_one_bad_sentence_is_an_error_or_is_dropped_alone(tiny):
    embed = ("embed", "-m", tiny("bert"), "--context", "a,b", "--average")
    with pytest.raises(Error, match="not in its 'b'"):
        call(*embed, given=[ROW | {"b": "sent2: see the corpus"}])
    for bad in ("sent2", "red ball " + "the " * 999):
        assert call(*embed, "--skip-invalid", given=[ROW | {"b": bad}])[0]["n_sentences"] == 1


def test_parts_in_one_token_are_refused(tiny):
    row = {"compound": "love+ly", "s": "The hat is lovely."}
    with pytest.raises(Error, match="both parts in one token"):
        call("embed", "-m", tiny("bert"), "--context", "s", "--parts", "in-context", given=[row])


BALL = ("red ball", "red", "ball")


def drawn(path, count=5, seed=0, items=(BALL,)):
    return [each.sentence for each in draw(path, items, count, seed, "en").occurrences[BALL]]


def test_a_draw_is_seeded_even_and_the_same_however_the_text_is_saved():
    sentences = [f"Dr. Jo saw {number} red balls." for number in range(20)]
    Path("lines.txt").write_text("\n".join([*sentences, *sentences[:1] * 50, "A red balling."]))
    Path("windows.txt").write_bytes("\r\n".join(sentences).encode("utf-8-sig"))
    Path("line.gz").write_bytes(gzip.compress(" Yes! ".join(sentences[::-1]).encode()))
    assert drawn("lines.txt") == drawn("windows.txt") == drawn("line.gz")
    assert drawn("lines.txt") == drawn("lines.txt", items=[("Jo saw", "Jo", "saw"), BALL])
    assert sorted(drawn("lines.txt", 99)) == sorted(sentences)
    counts = Counter(each for seed in range(12) for each in drawn("lines.txt", 10, seed))
    assert len(counts) == 20
    assert max(counts.values()) < 12


def test_a_text_with_no_sentences_is_cut_between_words():
    Path("flat.txt").write_text("word " * 300_000 + "red ball " + "café " * 300_000)
    [sentence] = drawn("flat.txt")
    assert set(sentence.split()) == {"word", "red", "ball", "café"}
    assert len(sentence) <= 2 * REACH + len("red ball")


def test_a_corpus_gives_what_its_sentences_would(tiny):
    Path("corpus.txt").write_text(f"{ROW['a']} It is blue. {ROW['b']}")
    options = {"model": tiny("bert"), "parts": "in-context", "average": True}
    ours = cce.embed(["red ball"], corpus="corpus.txt", **options)
    theirs = cce.embed([ROW], context=["a", "b"], **options)
    assert np.allclose(ours["vectors.c2"][0], theirs["vectors.c2"][0], atol=1e-6)
    one = cce.check(["red ball"], corpus="corpus.txt", samples=1, seed=3, model=tiny("bert"))
    assert len(set(one["sentence"])) == 1
    assert "samples=1,seed=3" in one["signature"][0]
    with pytest.raises(Error, match="'blue hat' is not in corpus"):
        cce.embed(["blue hat"], corpus="corpus.txt", **options)
    Path("old.txt").write_bytes("A red ball café".encode("cp1252"))
    assert "not UTF-8" in failure(f"cce check 'red ball' -m {tiny('bert')} --corpus old.txt")


@pytest.mark.parametrize("gap", ["\u00a0", "\u00a0 ", "\u202f"])
def test_a_no_break_space_in_a_corpus_is_a_space(gap):
    Path("corpus.txt").write_text(f"She sold hot{gap}dogs.\n")
    item = ("hot dog", "hot", "dog")
    [found] = draw("corpus.txt", [item], 5, 0, "en").occurrences[item]
    assert found[:3] == ("She sold hot dogs.", 9, 17)
