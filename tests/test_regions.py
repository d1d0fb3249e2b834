"""Regions in each of their three layouts, and a span given by its words."""

from pathlib import Path

import pytest

from cce.messages import Error
from tests.helpers import call, column, texts
from tests.test_surprisal import surprisal

REGIONS = ["They saw the", "", "hot dog", ",", "and the cats", "sleep", "."]
TEXT = "They saw the hot dog, and the cats sleep."
ROWS = [{"item": 1, "region_number": n, "content": text} for n, text in enumerate(REGIONS, 1)]
BY_ROW = ("--regions", "content", "--text-by", "item", "--order", "region_number")


@pytest.mark.parametrize("name", ["gpt2", "bert"])
def test_regions_add_up_to_their_sentence_and_an_empty_one_is_zero(tiny, name):
    rows = surprisal(tiny(name), *BY_ROW, "--no-boundary-correction", given=ROWS[::-1])[::-1]
    [whole] = surprisal(tiny(name), "--unit", "sentence", given=texts(TEXT))
    assert column(rows, "content") == REGIONS
    assert (rows[1]["surprisal"], rows[1]["n_tokens"]) == (0, 0)
    assert sum(column(rows, "surprisal")) == pytest.approx(whole["surprisal"], abs=1e-4)


def test_a_region_is_the_sum_of_its_words(tiny):
    words = column(surprisal(tiny("gpt2"), given=texts(TEXT)), "surprisal")
    rows = surprisal(tiny("gpt2"), *BY_ROW, given=ROWS)
    assert rows[0]["surprisal"] == pytest.approx(sum(words[:3]), abs=1e-4)
    assert rows[4]["surprisal"] == pytest.approx(sum(words[5:8]), abs=1e-4)


def test_columns_and_marks_give_what_rows_give(tiny):
    expected = column(surprisal(tiny("gpt2"), *BY_ROW, given=ROWS), "surprisal")
    names = list("abcdefg")
    Path("wide.tsv").write_text("\t".join(names) + "\n" + ("\t".join(REGIONS) + "\n") * 2)
    Path("marked.txt").write_text((" | ".join(REGIONS) + "\n") * 2)
    wide = call("surprisal", "wide.tsv", "-m", tiny("gpt2"), "--regions", ",".join(names))
    marked = call("surprisal", "marked.txt", "-m", tiny("gpt2"), "--separator", "|")
    assert column(wide, "region_name") == names * 2
    for rows in (wide, marked):
        assert column(rows, "region_number") == [1, 2, 3, 4, 5, 6, 7] * 2
        assert column(rows, "surprisal") == pytest.approx(expected * 2, abs=1e-4)


@pytest.mark.parametrize(
    ("options", "given", "message"),
    [
        (BY_ROW, ROWS[:2] + ROWS[3:], "jumps from 2 to 4"),
        (BY_ROW, [ROWS[0] | {"content": " "}], "every region"),
        (("--separator", "|"), texts("a | hat", "a hat"), "line 2.*no '|'"),
        (("--regions", "a,b"), [{"a": "hat"}], "no 'b'"),
    ],
)
def test_regions_that_make_no_text_are_refused(tiny, options, given, message):
    with pytest.raises(Error, match=message):
        surprisal(tiny("gpt2"), *options, given=given)


def test_a_span_may_be_given_by_its_words(tiny):
    def retention(*options, **fields):
        rows = call("retention", "-m", tiny("gpt2"), *options, given=[{"text": TEXT, **fields}])
        return column(rows, "cosine")

    expected = retention("--span", "1,4")
    assert retention("--span", "saw,dog") == retention(span=["saw", 4]) == expected
    with pytest.raises(Error, match="occurs 2 times"):
        retention("--span", "the,dog")
