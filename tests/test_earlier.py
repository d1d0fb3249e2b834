"""A stage keeps another stage's results, with their model and signature."""

import numpy as np
import pytest

from tests.helpers import call, column, items, matrix, output, parse, write_jsonl

PHRASES = items("red ball", "hot dog", "book store", "blue hat", "magenta lamp")
AS_TEXT = ["--columns", "text=compound", "--unit", "sentence"]


@pytest.fixture
def checked(tiny):
    return call("check", "-m", tiny("bert"), "--method", "add,c1", given=PHRASES)


def test_surprisal_keeps_the_scores_of_check(tiny, checked):
    both = call("surprisal", "-m", tiny("gpt2"), *AS_TEXT, given=checked)
    for name in ("method", "cosine", "dominance"):
        assert column(both, name) == column(checked, name)
    assert column(both, "embed_model") == column(checked, "model")
    assert column(both, "embed_signature") == column(checked, "signature")
    assert set(column(both, "model")) == {tiny("gpt2")}
    assert call("jsdiv", given=both) == call("jsdiv", given=checked)


@pytest.mark.parametrize("kind", ["jsonl", "csv", "h5"])
def test_two_models_scores_are_correlated_apart(tiny, checked, kind):
    models = [tiny("gpt2"), tiny("llama")]
    both = call("surprisal", "-m", models[0], "-m", models[1], *AS_TEXT, given=checked)
    write_jsonl("checked.jsonl", checked)
    given = f"-m {models[0]} -m {models[1]} {' '.join(AS_TEXT)}"
    output(f"cce surprisal checked.jsonl {given} -o both.{kind}")
    found = call("correlate", f"both.{kind}", "--with", "surprisal")
    assert [(row["model"], row["surprisal_model"], row["method"]) for row in found] == [
        (tiny("bert"), model, method) for model in models for method in ("add", "c1")
    ]
    for row in found:
        own = [
            r for r in both if (r["model"], r["method"]) == (row["surprisal_model"], row["method"])
        ]
        expected = np.corrcoef(column(own, "cosine"), column(own, "surprisal"))[0, 1]
        assert (row["n"], row["r"]) == (5, pytest.approx(expected))


def test_retention_keeps_the_surprisal(tiny):
    stimuli = call("data", "bluehat", "--generate", "--nouns", "hat", "--adjectives", "blue")
    scored = call("surprisal", "-m", tiny("bert"), "--stride", 20, given=stimuli)
    both = call("retention", "-m", tiny("llama"), given=scored)
    assert {(r["line"], r["adjusted"], r["surprisal_signature"]) for r in both} == {
        (r["line"], r["adjusted"], r["signature"]) for r in scored
    }
    assert call("accuracy", given=both) == call("accuracy", given=scored)
    plotted = [call("plot", "surprisal", "--data", given=rows) for rows in (both, scored)]
    assert plotted[0] == plotted[1]


def test_a_cosine_stays_its_stages_through_two_others(tiny, checked):
    scored = call("surprisal", "-m", tiny("gpt2"), *AS_TEXT, given=checked)
    every = call("retention", "-m", tiny("llama"), "--span", "0,1", given=scored)
    assert column(every, "embed_cosine") == column(checked, "cosine") != column(every, "cosine")
    assert call("jsdiv", given=every) == call("jsdiv", given=checked)


def test_vectors_pass_through_surprisal(tiny):
    embedded = call("embed", "-m", tiny("bert"), given=PHRASES)
    write_jsonl("embedded.jsonl", embedded)
    composed = parse(
        output(
            f"cce surprisal embedded.jsonl -m {tiny('gpt2')} {' '.join(AS_TEXT)} --format h5 "
            "| cce compose --method add"
        )
    )
    assert np.array_equal(matrix(composed), matrix(embedded))
    assert {(row["model"], row["surprisal_model"]) for row in composed} == {
        (tiny("bert"), tiny("gpt2"))
    }


def test_a_rerun_replaces_only_its_own_results(tiny, checked):
    first = call("surprisal", "-m", tiny("gpt2"), *AS_TEXT, given=checked)
    again = call("surprisal", "-m", tiny("llama"), "--unit", "sentence", given=first)
    assert again == call("surprisal", "-m", tiny("llama"), *AS_TEXT, given=checked)


def test_a_users_column_of_a_kept_name_is_set_aside(tiny, checked):
    own = [row | {"embed_model": "mine", "embed_layer": 7} for row in checked]
    both = call("surprisal", "-m", tiny("gpt2"), *AS_TEXT, given=own)
    assert {(r["embed_model"], r["input_embed_model"], r["input_embed_layer"]) for r in both} == {
        (tiny("bert"), "mine", 7)
    }


def test_a_users_column_of_a_kept_name_is_correlated(checked):
    own = [row | {"embed_layer": n} for n, row in enumerate(checked)]
    assert set(column(call("correlate", given=own), "with")) == {"embed_layer"}
