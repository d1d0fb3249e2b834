"""Entries into items, and the data sets."""

import re
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from wordfreq import zipf_frequency

from cce.datasets.entries import Parts, split_entry
from cce.datasets.items import to_items
from cce.datasets.options import Splitting
from cce.messages import Error
from cce.records.record import Record
from cce.records.skipping import Skipper
from tests.helpers import call, column, failure, output, records, shared

LADEC = "data/LADECv1-2019.csv"
WORD = st.text("abcdéß", min_size=1, max_size=6)


def item(splitting=None, **fields):
    [made] = to_items([Record(fields)], splitting or Splitting(), Skipper())
    return made["compound"], made["c1"], made["c2"]


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"compound": "book+store"}, ("bookstore", "book", "store")),
        ({"compound": "ice cream + cone"}, ("ice cream cone", "ice cream", "cone")),
        ({"compound": "mother-+in-law"}, ("mother-in-law", "mother", "in-law")),
        ({"compound": " guinea_pig "}, ("guinea pig", "guinea", "pig")),
        ({"compound": "night-owl"}, ("night-owl", "night", "owl")),
        ({"compound": "Bookstore"}, ("Bookstore", "Book", "store")),
        ({"compound": "[tooth brush] holder"}, ("tooth brush holder", "tooth brush", "holder")),
        ({"compound": "[tooth+brush]+holder"}, ("toothbrushholder", "toothbrush", "holder")),
        ({"compound": "toy [[red oak] box]"}, ("toy red oak box", "toy", "red oak box")),
        ({"compound": "[[ice cream] [x-ray]]"}, ("ice cream x-ray", "ice cream", "x-ray")),
        ({"compound": "电脑 游戏"}, ("电脑游戏", "电脑", "游戏")),
        ({"compound": "电脑＋游戏"}, ("电脑游戏", "电脑", "游戏")),
        ({"compound": "[火 车]站"}, ("火车站", "火车", "站")),
        ({"compound": "火山"}, ("火山", "火", "山")),
        ({"compound": "アイス・ティー"}, ("アイス・ティー", "アイス", "ティー")),
        ({"c1": "携帯", "c2": "電話"}, ("携帯電話", "携帯", "電話")),
        ({"c1": "김치", "c2": "찌개"}, ("김치 찌개", "김치", "찌개")),
        ({"c1": "red", "c2": "ball"}, ("red ball", "red", "ball")),
        ({"compound": "truelove", "c1": "TRUE", "c2": "love"}, ("truelove", "true", "love")),
        ({"compound": "falsehood", "c1": False, "c2": "hood"}, ("falsehood", "false", "hood")),
        (
            {"compound": "disco voador", "c1": "voador", "c2": "disco"},
            ("disco voador", "disco", "voador"),
        ),
        ({"compound": "lua cheia", "c1": "cheio", "c2": "lua"}, ("lua cheia", "lua", "cheio")),
        ({"compound": "Schulkind", "c1": "Schule", "c2": "Kind"}, ("Schulkind", "Schule", "Kind")),
    ],
)
def test_what_an_entry_means(fields, expected):
    assert item(**fields) == expected


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("mother-in-law", r"'mother-in-\+law'.*--split first\|last"),
        ("qzxwvqzxwv", r"book\+store.*--split"),
        ("a+b+c", "one +"),
        ("red+", "a part on each side"),
        ("[a b] c d", "two parts outside"),
        ("[a b c", "without its partner"),
        ("[] a", "a part on each side"),
        ("电脑游戏", "--language zh"),
    ],
)
def test_an_entry_with_no_one_split_is_refused(entry, message):
    with pytest.raises(Error, match=message):
        item(compound=entry)


@pytest.mark.parametrize(
    ("language", "entry", "parts"),
    [
        ("de", "Arbeitszimmer", "Arbeit Zimmer"),
        ("de", "Arbeits+zimmer", "Arbeit Zimmer"),
        ("de", "Sonnenblume", "Sonne Blume"),
        ("de", "Hühnersuppe", "Huhn Suppe"),
        ("de", "Schulbus", "Schule Bus"),
        ("de", "Eisbär", "Eis Bär"),
        ("de-AT", "Haustür", "Haus Tür"),
        ("nl", "zonnebloem", "zon bloem"),
        ("nl", "stadspark", "stad park"),
        ("nl", "dansschool", "dans school"),
        ("sv", "arbetsrum", "arbete rum"),
        ("sv", "gatukök", "gata kök"),
        ("sv", "fotboll", "fot boll"),
        ("zh", "电脑游戏", "电脑 游戏"),
        ("zh", "火车站", "火车 站"),
        ("ja", "携帯電話", "携帯 電話"),
    ],
)
def test_the_parts_of_a_closed_compound_are_words(language, entry, parts):
    made = item(Splitting(language=language), compound=entry)
    assert made == (entry.replace("+", ""), *parts.split())


def test_a_language_with_no_word_list_gets_no_other_languages():
    with pytest.raises(Error, match="no word frequencies for --language cy"):
        item(Splitting(language="cy"), compound="bookstore")


def test_three_columns_are_bracketed_as_asked_and_kept():
    Path("three.csv").write_text(
        "c1,c2,C3,Side\ntooth,brush,holder,left\ntoy,fire,engine,Right\nred,ball,,\n"
    )
    rows = call("embed", "three.csv", "--branching", "side")
    assert [(row["c1"], row["c2"], row.get("bracketing")) for row in rows] == [
        ("tooth brush", "holder", "[tooth brush] holder"),
        ("toy", "fire engine", "toy [fire engine]"),
        ("red", "ball", None),
    ]
    assert [rows[1][name] for name in ("compound", "input_c2", "input_C3")] == [
        "toy fire engine",
        "fire",
        "engine",
    ]
    assert column(call("embed", given=rows), "vectors") == column(rows, "vectors")
    closed = {"compound": "Zahnbürstenhalter", "c1": "Zahn", "c2": "Bürste", "c3": "Halter"}
    assert item(Splitting(branching="left"), **closed)[1:] == ("Zahnbürste", "Halter")


def test_a_row_that_lacks_its_constituents_is_not_split_by_a_guess():
    with pytest.raises(Error, match="has no c1"):
        item(compound="Total", c1=None, c2=None)


def texts_in(name, *options):
    return output(f"cce embed --list-texts {shared(f'inputs/faults/{name}')} {' '.join(options)}")


@pytest.mark.full
@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("three.csv", "", "third part, 'holder'"),
        ("head-first.csv", "--language pt", "--columns c1=head"),
        ("tagged.txt", "", "--strip-tags"),
        ("total.csv", "", "line 4: 'Total' looks like a row of totals"),
        ("plus.txt", "", "may be text or a mark"),
    ],
)
def test_an_item_with_another_likely_reading_is_refused(name, options, message):
    assert message in failure(f"cce embed --list-texts {shared(f'inputs/faults/{name}')} {options}")


@pytest.mark.full
@pytest.mark.parametrize(
    ("name", "options", "texts"),
    [
        ("rated-parts.csv", "", "guinea pig,guinea,pig,flea market,flea,market"),
        (
            "head-first.csv",
            "--language pt --columns c1=head,c2=modifier",
            "vinho tinto,vinho,tinto",
        ),
        ("tagged.txt", "--strip-tags", "rain coat,rain,coat,flea market,flea,market"),
        ("plus.txt", "--split last", "Disney+ subscription,Disney+,subscription,LGBTQ+ rights"),
    ],
)
def test_the_texts_are_those_meant(name, options, texts):
    assert texts_in(name, options).replace("\n", ",").startswith(texts)


@pytest.mark.parametrize(
    "fields",
    [
        {"compound": "bookstore_NOUN"},
        {"compound": "flea-n market-n"},
        {"compound": "rain/NN coat/NN"},
        {"c1": "red_J", "c2": "ball_N"},
    ],
)
def test_tags_are_refused_or_stripped(fields):
    with pytest.raises(Error, match="--strip-tags"):
        item(**fields)
    assert item(Splitting(strip_tags=True), **fields)[0].replace(" ", "").isalpha()


def test_what_only_looks_like_a_tag_a_number_or_a_mark_is_text():
    assert item(compound="vitamin-a") == ("vitamin-a", "vitamin", "a")
    assert item(compound="4 wheel", c1=4, c2="wheel") == ("4 wheel", "4", "wheel")
    assert item(compound="C++ + compiler") == ("C++ compiler", "C++", "compiler")
    assert item(Splitting(split="last"), compound="Black+Decker drill")[1] == "Black+Decker"
    with pytest.raises(Error, match=r"0\.4 is no part"):
        item(compound="guinea pig", c1=0.4, c2=0.5)


def test_joiner_and_split():
    assert item(Splitting(joiner=""), c1="book", c2="store")[0] == "bookstore"
    with pytest.raises(Error, match="guesses nothing"):
        item(Splitting(split="last"), compound="bookstore")


@given(st.lists(WORD, min_size=2, max_size=5), st.data())
def test_any_phrase_splits_where_it_is_told_to(words, data):
    phrase = " ".join(words)
    cut = data.draw(st.integers(1, len(words) - 1))
    left, right = " ".join(words[:cut]), " ".join(words[cut:])
    assert split_entry(f"{left} + {right}") == Parts(phrase, left, right)
    assert split_entry(f"{left}+{right}") == Parts(left + right, left, right)
    assert split_entry(phrase, Splitting(split="first")) == Parts(
        phrase, words[0], " ".join(words[1:])
    )
    assert split_entry(phrase, Splitting(split="last")) == Parts(
        phrase, " ".join(words[:-1]), words[-1]
    )


@pytest.mark.full
def test_guessed_splits_get_ladec_right():
    parses = call("data", "ladec", shared(LADEC))
    right = {(row["compound"], row["c1"]) for row in parses}
    guesses = list(
        to_items(
            (Record({"compound": word}) for word in {w for w, _ in right}),
            Splitting(),
            Skipper(True),
        )
    )
    assert (
        sum((row["compound"], row["c1"]) in right for row in guesses) / len({w for w, _ in right})
        > 0.988
    )


@pytest.mark.full
def test_ladec():
    correct, every = (
        call("data", "ladec", shared(LADEC)),
        call("data", "ladec", shared(LADEC), "--all-parses", "--all-columns"),
    )
    assert (len(correct), len(every), len(correct[0])) == (8372, 8956, 3 + 28 + 1)
    assert all(row["c1"] + row["c2"] == row["compound"] for row in every)
    assert {"true", "none"} <= {row[part] for row in every for part in ("c1", "c2")}
    table = pd.read_csv(shared(LADEC))
    for norm in set(correct[0]) - {"compound", "c1", "c2", "dataset"}:
        assert pd.Series(column(every, norm), dtype=float).tolist() == pytest.approx(
            table[norm].tolist(), nan_ok=True
        )


@pytest.mark.full
def test_novel_compounds_are_new_and_seeded():
    novel = call("data", "ladec-nc", shared(LADEC))
    words = set(column(novel, "compound"))
    assert len(words) == 10_000
    assert words.isdisjoint(pd.read_csv(shared(LADEC))["stim"])
    assert not any(zipf_frequency(word, "en") for word in words)
    assert call("data", "ladec-nc", shared(LADEC), "-n", 5) == novel[:5]
    assert call("data", "ladec-nc", shared(LADEC), "-n", 5, "--seed", 1) != novel[:5]


def test_sanc_and_paraphrases():
    assert Counter(column(call("data", "sanc"), "category")) == {
        "color": 300,
        "material": 175,
        "size/shape": 150,
    }
    phrases = {row["compound"]: row for row in call("data", "paraphrases")}
    assert list(phrases["red ball"]["alternatives"].values())[:3] == [
        "red-colored ball",
        "ball is red-colored",
        "color of ball is red",
    ]
    assert len(phrases) == 300
    assert all(
        {row["c1"], row["c2"]}.isdisjoint(row["alternatives"]["unrelated"].split())
        for row in phrases.values()
    )


@pytest.mark.full
@pytest.mark.parametrize(
    ("name", "file", "count"), [("ladec", LADEC, 8372), ("bluehat", "data/bluehat_index.txt", 800)]
)
def test_a_download_is_checked_and_happens_once(httpserver, empty_cache, name, file, count):
    whole = shared(file).read_bytes()
    httpserver.expect_request("/whole").respond_with_data(whole)
    httpserver.expect_request("/part").respond_with_data(b"".join(whole.splitlines(True)[:100]))
    httpserver.expect_request("/page").respond_with_data("<html>Sign in</html>")
    address = f"http://127.0.0.1:{httpserver.port}"
    for path in ("part", "page", "absent"):
        assert "get it from https://" in failure(f"cce data {name} --url {address}/{path}")
    assert not list((empty_cache / "data").iterdir())
    for _ in range(2):
        assert len(records(f"cce data {name} --url {address}/whole")) == count
    assert len(httpserver.log) == 4


@pytest.mark.full
def test_bluehat_as_published_is_the_authors_text():
    ours = column(
        call("data", "bluehat", shared("data/bluehat_index.txt"), "--as-published"), "text"
    )
    lines = shared("data/bluehat-published/gpt2.csv").read_text().splitlines()[1:]
    assert [text.replace(" ", "") for text in ours] == [
        re.split(",Ġ", line)[0].replace(" ", "").strip('"') for line in lines
    ]


def test_generated_pairs_are_balanced_and_minimal():
    lines = call("data", "bluehat", "--generate")
    assert set(Counter((row["condition"], row["combinatory"]) for row in lines).values()) == {100}
    assert set(Counter((row["condition"], row["probe"]) for row in lines).values()) == {2}
    for first, second in zip(lines[::2], lines[1::2], strict=True):
        assert [first[name] for name in ("probe", "span", "pair")] == [
            second[name] for name in ("probe", "span", "pair")
        ]
        for row in (first, second):
            words = re.findall(r"\w+", row["context"])
            assert {words[position] for position in row["span"]} == set(row["probe"].split()[1:])
            assert all(words.count(word) == 1 for word in row["probe"].split()[1:])
            assert not re.search(r"\ba [aeio]|\ban [^aeiou]", row["context"])
    assert (
        call("data", "bluehat", "--generate")
        == lines
        != call("data", "bluehat", "--generate", "--seed", 1)
    )


@pytest.mark.full
def test_generated_pairs_are_not_in_bluehat():
    published = set(column(call("data", "bluehat", shared("data/bluehat_index.txt")), "context"))
    own_words = ("--adjectives", "blue,green,red", "--nouns", "hat,lamp,book")
    assert published.isdisjoint(
        column(call("data", "bluehat", "--generate", *own_words), "context")
    )


def test_generating_from_a_users_words():
    Path("nouns.txt").write_text("knife/knives\r\nbox\r\n")
    probes = column(
        call("data", "bluehat", "--generate", "--adjectives", "red", "--nouns", "nouns.txt"),
        "probe",
    )
    assert set(probes) == {"this red knife", "these red knives", "this red box", "these red boxes"}
    assert "single word" in failure("cce data bluehat --generate --nouns 'tea cup'")
    assert "does not apply" in failure("cce data sanc --all-parses", status=2)
