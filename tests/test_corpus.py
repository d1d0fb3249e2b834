"""A corpus with one word a row."""

import random
from pathlib import Path

import pytest

from cce.datasets import spacing
from cce.messages import Error
from tests.helpers import call, column, texts
from tests.test_surprisal import surprisal
from tests.test_wording import UNCORRECTED, bits, fault

CORPUS = ("--words", "word", "--text-by", "item", "--order", "zone")


def test_a_corpus_comes_back_row_for_row(tiny):
    sentences = {1: ["The", "blue hat", "null"], 2: ["They", "saw", "1"]}
    rows = [
        {"item": item, "zone": zone, "word": word, "subject": subject}
        for item, words in sentences.items()
        for zone, word in enumerate(words, 1)
        for subject in "ab"
    ]
    random.Random(0).shuffle(rows)
    Path("times.csv").write_text(
        "item,zone,word,subject\n"
        + "".join(",".join(map(str, row.values())) + "\n" for row in rows)
    )
    scored = call("surprisal", "times.csv", "-m", tiny("gpt2"), *CORPUS)
    assert [{name: row[name] for name in rows[0]} for row in scored] == rows
    bits = column(
        surprisal(tiny("gpt2"), given=texts("The blue hat null", "They saw 1")), "surprisal"
    )
    expected = {1: [bits[0], bits[1] + bits[2], bits[3]], 2: bits[4:]}
    assert column(scored, "surprisal") == pytest.approx(
        [expected[row["item"]][row["zone"] - 1] for row in rows], abs=1e-4
    )
    shards = [
        row
        for part in ("1/3", "2/3", "3/3")
        for row in call("surprisal", "times.csv", "-m", tiny("gpt2"), *CORPUS, "--shard", part)
        if "word" in row  # of two texts in three parts, one part is empty
    ]
    assert column(shards, "word") == column(
        sorted(scored, key=lambda row: row["item"] != rows[0]["item"]), "word"
    )


@pytest.mark.parametrize(
    ("zone", "message"), [(4, "jumps from 2 to 4"), (2, "is 'c' here but 'b' at")]
)
def test_a_gap_or_a_clash_in_a_corpus_is_refused(tiny, zone, message):
    rows = [
        {"item": 1, "zone": zone, "word": word} for zone, word in [(1, "a"), (2, "b"), (zone, "c")]
    ]
    with pytest.raises(Error, match=f"line 3.*{message}"):
        surprisal(tiny("gpt2"), *CORPUS, given=rows)


def one_a_row(*sentences):
    return [
        {"item": item, "zone": zone, "word": word}
        for item, sentence in enumerate(sentences, 1)
        for zone, word in enumerate(sentence.split(" "), 1)
    ]


@pytest.mark.full
@pytest.mark.parametrize(
    ("name", "order", "total"),
    [("tokenised.tsv", "zone", 45.4728), ("chinese.csv", "pos", 97.3336)],
)
def test_the_rows_add_up_to_the_sentence_as_it_is_written(name, order, total):
    for ordered in ((), ("--order", order)):
        rows = fault(name, "--words", "word", "--text-by", "item", *ordered)
        assert [sum(column(rows, "surprisal"))] == bits(total)


@pytest.mark.parametrize(
    ("rows", "written"),
    [
        ('He said , " yes , I \'m sure . " ( Really ! )', 'He said, "yes, I\'m sure." (Really!)'),
        ("the dogs ' bone and the cats ' toy", "the dogs' bone and the cats' toy"),
        ("she says ' no ' to ' maybe '", "she says 'no' to 'maybe'"),
        ("`` Hi , '' it 's $ 5 or 10 %", "``Hi,'' it's $5 or 10%"),
        ('he said "yes sir " twice -- no', 'he said "yes sir" twice -- no'),
        ("Er sagte „ ja “ und ging", "Er sagte „ja“ und ging"),
        ("¿ l' homme qu' il voit ?", "¿l'homme qu'il voit?"),
        ("'that is all' he said", "'that is all' he said"),
        ("我 喜欢 iPhone 手机 。", "我喜欢iPhone手机。"),
        ("私 は 猫 です", "私は猫です"),
        ("ฉัน กิน ข้าว", "ฉันกินข้าว"),
        ("the word 茶 means tea", "the word 茶 means tea"),
        ("나는 사과를 먹는다 .", "나는 사과를 먹는다."),
        ("red,\r\n violets", "red,\nviolets"),
    ],
)
def test_rows_are_spaced_as_a_person_would(rows, written):
    text, places = spacing.join(rows.split(" "))
    assert text == written
    assert [text[start:end] for start, end in places] == rows.split()


@pytest.mark.parametrize("name", ["gpt2", "bert"])
@pytest.mark.parametrize(
    ("options", "read"),
    [((), "The hat isn't, red."), (("--joiner", " "), "The hat is n't , red .")],
)
def test_the_rows_of_a_word_add_up_to_the_word(tiny, name, options, read):
    rows = surprisal(tiny(name), *CORPUS, *options, given=one_a_row("The hat is n't , red ."))
    words = surprisal(tiny(name), given=texts(read))
    assert [sum(column(rows, "surprisal"))] == bits(sum(column(words, "surprisal")))
    assert column(rows, "surprisal")[:2] == bits(*column(words, "surprisal")[:2])
    assert ("joiner=auto" in rows[0]["signature"]) == (not options)


def test_a_token_that_two_rows_share_counts_once_and_is_marked(tiny):
    given = [{"item": 1, "zone": n, "word": w} for n, w in enumerate(["The", "red h", "at", "."])]
    rows = surprisal(tiny("gpt2"), *CORPUS, "--joiner", "", UNCORRECTED, given=given)
    [whole] = surprisal(tiny("gpt2"), "--unit", "sentence", given=texts("Thered hat."))
    assert [row.get("shared_token") for row in rows] == [None, True, True, None]
    assert (rows[2]["surprisal"], rows[2]["n_tokens"]) == (0, 0)
    assert [sum(column(rows, "surprisal"))] == bits(whole["surprisal"])


@pytest.mark.full
def test_a_text_that_starts_late_is_refused():
    with pytest.raises(Error, match=r"line 6.*starts at zone 3 and another at 1"):
        fault("late-start.tsv", *CORPUS)


def test_without_an_order_the_files_holds(tiny, capsys):
    given = one_a_row("hat blue The")[::-1]
    rows = surprisal(tiny("gpt2"), *CORPUS[:4], given=given)
    expected = surprisal(tiny("gpt2"), given=texts("The blue hat"))
    assert column(rows, "surprisal") == bits(*column(expected, "surprisal"))
    assert "add --order zone" in capsys.readouterr().err


@pytest.mark.parametrize("rows", ["a hat a hat", "a a a hat hat hat"])
def test_without_an_order_several_readers_rows_are_refused(tiny, rows):
    with pytest.raises(Error, match=r"several readers.*--order"):
        surprisal(tiny("gpt2"), *CORPUS[:4], given=one_a_row(rows))


@pytest.mark.full
def test_a_quoted_word_keeps_its_marks_or_is_asked_about():
    with pytest.raises(Error, match=r"line 4.*'yes'.*--no-quotes"):
        fault("said.tsv", *CORPUS)
    rows = fault("said.tsv", *CORPUS, "--no-quotes")
    expected = surprisal("distilgpt2", UNCORRECTED, given=texts('He said "yes" twice.'))
    assert column(rows, "word") == column(expected, "word")
    assert column(rows, "surprisal") == bits(*column(expected, "surprisal"))
