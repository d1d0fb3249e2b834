"""Composition and scoring, against their formulas and scikit-learn, and for leaks."""

import random

import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from sklearn.linear_model import Ridge

from cce.compounds import folds, ranks
from cce.datasets.entries import split_entry
from cce.messages import Error
from tests.helpers import (
    as_jsonl,
    call,
    column,
    cosine,
    embedded,
    failure,
    matrix,
    records,
    shared,
    shell,
    word,
    write_jsonl,
)


def arrays(rows):
    return (
        np.array([row["vectors"][role] for row in rows], float) for role in ("compound", "c1", "c2")
    )


def renamed(rows):
    return [row | {"compound": "new " + row["compound"]} for row in rows]


def test_each_method_is_its_formula_at_its_best_parameter():
    train, test = embedded(), renamed(embedded(5, 5, seed=1))
    composed = call("compose", "--train", write_jsonl("train.jsonl", train), given=test)

    def dilation(u, v, stretch):
        return (u * u).sum(1)[:, None] * v + (stretch - 1) * (u * v).sum(1)[:, None] * u

    w, u, v = arrays(train)
    alpha = minimize_scalar(lambda a: -cosine(a * u + (1 - a) * v, w).mean(), (0, 1)).x
    stretch = minimize_scalar(lambda s: -cosine(dilation(u, v, s), w).mean(), (1, 5)).x
    assert composed[0]["fit"]["weighted"] == pytest.approx(
        {"alpha": alpha, "beta": 1 - alpha}, abs=1e-4
    )
    assert composed[0]["fit"]["dilation"] == pytest.approx({"lambda": stretch}, rel=1e-4)
    mean, (_, u, v) = w.mean(0), arrays(test)
    expected = {
        "add": u + v,
        "weighted": alpha * u + (1 - alpha) * v,
        "multiply": u * v,
        "dilation": dilation(u, v, composed[0]["fit"]["dilation"]["lambda"]),
        "mean": np.tile(mean, (25, 1)),
        "c1": u,
        "c2": v,
    }
    assert list(composed[0]["predicted"]) == list(expected)
    for method, predicted in expected.items():
        np.testing.assert_allclose(
            matrix(composed, method, "predicted"), predicted, atol=1e-4, rtol=1e-5
        )


@pytest.mark.parametrize(
    "size", [4, 20, 200], ids=["more-words-than-dimensions", "between", "fewer"]
)
@pytest.mark.parametrize("penalty", [1.0, 0.001, 50.0, 200.0])
def test_ridge_equals_scikit_learns_on_each_fold(size, penalty):
    rows = embedded(30, 8, size)
    ours = matrix(
        call("compose", "--method", "ridge", "--ridge-alpha", penalty, given=rows),
        "ridge",
        "predicted",
    )
    w, u, v = arrays(rows)
    x = np.hstack([u, v])
    for train, test in folds.held_out_folds(
        folds.families([(r["compound"], r["c1"], r["c2"]) for r in rows], "en"), 5, 42
    ):
        order = np.argsort(column(rows, "compound"))
        train, test = order[train], order[test]
        np.testing.assert_allclose(
            ours[test], Ridge(penalty).fit(x[train], w[train]).predict(x[test]), atol=5e-5
        )


def test_grids_and_an_automatic_penalty():
    options = ("--alpha-grid", "0.1,0.9,0.2", "--lambda-grid", "-1,1,0.5", "--ridge-alpha", "auto")
    clean, noisy = (
        call(
            "compose",
            "--method",
            "weighted,dilation,ridge",
            *options,
            given=embedded(size=40, noise=noise),
        )[0]
        for noise in (0.001, 30)
    )
    assert (clean["fit"]["weighted"]["alpha"], clean["fit"]["dilation"]["lambda"]) == (0.7, 1)
    assert clean["fit"]["ridge"]["ridge_alpha"] < 10 < noisy["fit"]["ridge"]["ridge_alpha"]
    assert "alpha_grid=0.1:0.9:0.2" in clean["signature"]


def noise_with_twins(spellings):
    """Unrelated random vectors, each under several spellings of one compound."""
    draw = np.random.default_rng(0)
    rows = []
    for number in range(150):
        c1, c2 = word(number), word(500 + number)
        vectors = dict(zip(("compound", "c1", "c2"), draw.normal(size=(3, 128)), strict=True))
        rows += [
            {
                "compound": spelling.format(c1, c2, c1.upper()),
                "c1": c1,
                "c2": c2,
                "vectors": vectors,
            }
            for spelling in spellings
        ]
    return rows


def mean_cosines(rows, *options):
    summary = call("jsdiv", given=call("score", given=call("compose", *options, given=rows)))
    return dict(zip(column(summary, "method"), column(summary, "cosine"), strict=True))


@pytest.mark.full
def test_fitted_methods_get_nothing_from_noise_even_with_plurals_and_repeats():
    twins = noise_with_twins(["{0}{1}", "{0}{1}", "{0}{1}s", "{2} {1}", "{0}s-{1}"])
    cosines = mean_cosines(twins, "--method", "all")
    assert {"ridge", "lexical", "transweight"} <= cosines.keys()
    assert max(map(abs, cosines.values())) < 0.03
    # The same vectors under unrelated names do leak, so the test above can fail.
    leaky = mean_cosines(
        noise_with_twins(["{0}{1}", "a{0}{1}", "e{0}{1}", "i{0}{1}"]),
        "--method",
        "ridge,mlp,lexical,transweight",
    )
    assert min(leaky.values()) > 0.5


@pytest.mark.parametrize(
    ("first", "second", "language"),
    [
        ("fire+man", "fire+men", "en"),
        ("zorb+knife", "zorb+knives", "en"),
        ("tea leaf", "tea leaves", "en"),
        ("mouse trap", "mice traps", "en"),
        ("café table", "cafe tables", "en"),
        ("bull's eye", "bulls+eye", "en"),
        ("cat\u2019s paw", "cat's paw", "en"),
        ("Baum+haus", "Baum+häuser", "de"),
    ],
)
def test_twins_by_lemma_accent_and_apostrophe(first, second, language):
    parts = [split_entry(entry) for entry in (first, second, "red ball")]
    assert folds.families(parts, language).tolist() == [0, 0, 1]


@pytest.mark.full
def test_an_irregular_plural_does_not_train_its_singular():
    scores = call("check", shared("inputs/faults/plurals.csv"), "--method", "ridge")
    assert np.mean(column(scores, "cosine")) == pytest.approx(0.72, abs=0.02)


def test_train_leaves_out_twins_and_needs_the_same_embedding():
    singulars, plurals = noise_with_twins(["{0}{1}"]), noise_with_twins(["{0}{1}s"])
    write_jsonl("train.jsonl", singulars)
    assert (
        abs(mean_cosines(plurals[:75], "--method", "ridge", "--train", "train.jsonl")["ridge"])
        < 0.04
    )
    with pytest.raises(Error, match="twins aside"):
        call("compose", "--method", "ridge", "--train", "train.jsonl", given=plurals)
    with pytest.raises(Error, match="same model"):
        call("compose", "--train", "train.jsonl", given=embedded(size=128, model="other"))


def test_group_by_holds_out_whole_heads():
    draw = np.random.default_rng(0)
    heads = {word(500 + number): draw.normal(size=60) for number in range(15)}
    rows = [
        row | {"vectors": row["vectors"] | {"compound": heads[row["c2"]]}}
        for row in embedded(size=60)
    ]
    assert mean_cosines(rows, "--method", "ridge")["ridge"] > 0.99
    assert abs(mean_cosines(rows, "--method", "ridge", "--group-by", "c2")["ridge"]) < 0.15


@pytest.mark.full
def test_shuffling_the_records_changes_no_number():
    rows = embedded(24, 24, model="a") + embedded(11, 11, seed=1, model="b")
    rows += [rows[0], rows[1] | {"vectors": rows[2]["vectors"]}]
    rows = [row | {"rating": number % 7} for number, row in enumerate(rows)]

    def results(seed):
        def shuffled(stream):
            return random.Random(seed).sample(stream, len(stream))

        scores = call(
            "score", given=shuffled(call("compose", "--method", "all", given=shuffled(rows)))
        )
        summaries = call("jsdiv", "--baseline-size", 100, given=shuffled(scores)) + call(
            "correlate", given=shuffled(scores)
        )
        return sorted(map(repr, summaries)), sorted(
            repr((r["compound"], r["method"], r["cosine"], r["baseline"])) for r in scores
        )

    assert results(1) == results(2)


def test_short_lists_leave_out_what_they_cannot_fit():
    short = as_jsonl(embedded(3, 3))
    assert shell("cce compose", short).stderr == b""
    asked = shell("cce compose --method all", short)
    assert b"left out weighted, dilation, ridge, mlp, lexical, transweight, mean" in asked.stderr
    assert list(call("compose", given=embedded(4, 4))[0]["predicted"]) == [
        "add",
        "weighted",
        "multiply",
        "dilation",
        "mean",
        "c1",
        "c2",
    ]
    assert "ridge" in call("compose", given=embedded(25, 20))[0]["predicted"]


def test_groups_are_never_pooled_and_parts_are_not_taken_for_a_whole():
    first, second = embedded(model="a"), embedded(model="b", seed=1)
    mixed = [row for pair in zip(first, second, strict=True) for row in pair]
    assert call("compose", given=mixed) == call("compose", given=first) + call(
        "compose", given=second
    )
    parts = call("compose", "--method", "add", given=first[:100]) + call(
        "compose", "--method", "add", given=first[100:]
    )
    assert column(call("jsdiv", given=call("score", given=parts)), "n") == [100, 125]


@pytest.mark.parametrize("rank", ["compound", "prediction"])
def test_scores_by_brute_force(rank):
    rows = embedded(11, 11)
    scores = call(
        "score", "--rank", rank, given=call("compose", "--method", "add", given=[*rows, rows[0]])
    )
    w, u, v = arrays(rows)
    for index, row in enumerate(scores[:-1]):
        own, others = cosine(u[index] + v[index], w[index]), np.delete(w, index, 0)
        rivals = cosine(others, w[index] if rank == "compound" else u[index] + v[index])
        assert (row["rank"], row["pool"]) == (1 + (rivals > own).sum(), 121)
        assert row["cosine"] == pytest.approx(own, abs=1e-6)
        assert abs(cosine(others, w[index]) - row["baseline"]).min() < 1e-6
        assert row["dominance"] == pytest.approx(
            cosine(w[index], u[index]) - cosine(w[index], v[index]), abs=1e-6
        )
    assert "vectors" not in scores[0]


@pytest.mark.parametrize("rank", ["compound", "prediction"])
def test_a_prediction_that_only_some_items_have(rank):
    whole = [
        row | {"predicted": {r: row["vectors"][r] for r in ("c1", "c2")}} for row in embedded()
    ]
    lacking = [row | {"predicted": row["predicted"] | {"c1": None}} for row in whole[:100]]
    ragged = lacking + whole[100:]
    expected, scores = (call("score", "--rank", rank, given=rows) for rows in (whole, ragged))
    assert scores == expected[1:200:2] + expected[200:]


def test_score_keeps_no_predictions_on_disk():
    write_jsonl("items.jsonl", embedded(size=1024))
    # The compounds take 1 MB there, and their predictions would take 6.
    scores = records("cce compose items.jsonl | (ulimit -f 2000; cce score)")
    assert len(scores) == 225 * 7


def test_ranks_are_exact_where_all_cosines_are_nearly_one():
    rows = [
        row | {"vectors": {role: v + 300 for role, v in row["vectors"].items()}}
        for row in embedded(noise=1)
    ]
    scores = call("score", given=call("compose", "--method", "c1", given=rows))
    w, u, _ = arrays(rows)
    exact = (cosine(w[:, None], w[None]) > cosine(u, w)[:, None]).sum(1)
    assert min(column(scores, "baseline")) > 0.9999
    assert abs(column(scores, "rank") - exact).max() <= 1


def test_a_sampled_pool_gives_every_item_as_many_rivals(monkeypatch):
    monkeypatch.setattr(ranks, "LARGEST_POOL", 150)
    opposite = [row | {"predicted": {"worst": -row["vectors"]["compound"]}} for row in embedded()]
    assert {(row["rank"], row["pool"]) for row in call("score", given=opposite)} == {(150, 150)}


def test_compounds_with_one_vector_get_null_scores():
    same = [
        row | {"vectors": dict.fromkeys(row["vectors"], np.ones(4))} for row in embedded(25, 20)
    ]
    [*summaries] = records("cce compose | cce score | cce jsdiv", as_jsonl(same))
    assert {(row["n"], row["cosine"], row["rank"]) for row in summaries} == {(0, None, None)}


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ([0.0] * 12, "zero vector"),
        ([1.0] * 11 + [float("nan")], "not finite"),
        ([1e99] * 12, "not finite"),
        ([1.0] * 5, "has 5 numbers"),
        ("@@@", "neither a list"),
        (None, "no vectors.c2"),
    ],
)
def test_a_bad_vector_is_named_with_its_line(value, message, tmp_path):
    rows = embedded(2, 2)
    rows[2]["vectors"] = rows[2]["vectors"] | {"c2": value}
    line = failure(f"cce compose {write_jsonl('bad.jsonl', rows)} -o out.jsonl")
    assert "bad.jsonl, line 3" in line
    assert message in line
    assert [path.name for path in tmp_path.iterdir()] == ["bad.jsonl"]


def test_the_wrong_stream_names_the_command_to_run():
    assert "`cce compose`" in failure("cce score", as_jsonl(embedded(2, 2)))
    assert "`cce embed`" in failure("cce compose", '{"compound": "a b"}\n')
    assert "`cce score`" in failure("cce jsdiv", as_jsonl(embedded(2, 2)))
