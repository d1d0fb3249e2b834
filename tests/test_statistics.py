"""Summaries against SciPy, and the coverage of their intervals."""

import numpy as np
import pytest
from scipy import stats as reference
from scipy.spatial.distance import jensenshannon

from cce import stats
from cce.messages import Error
from tests.helpers import as_jsonl, call, column, embedded, failure, records


def design(kind, draw):
    if kind == "crossed":
        return np.divmod(np.arange(625), 25)
    return (
        np.minimum(draw.zipf(1.5, 900), draw.integers(1, 300, 900)) + 8 * draw.integers(0, 12, 900)
        for _ in range(2)
    )


def shared_noise(first, second, draw):
    return (
        draw.normal(size=500)[first] + draw.normal(size=500)[second] + draw.normal(size=len(first))
    )


@pytest.mark.parametrize("kind", ["crossed", "skewed"])
def test_intervals_for_a_mean_cover_95_percent(kind):
    draw = np.random.default_rng(0)
    covered, naive = [], []
    for _ in range(1500):
        first, second = design(kind, draw)
        values = shared_noise(first, second, draw)
        low, high = stats.clustered_mean(values, first, second).interval
        covered.append(low < 0 < high)
        naive.append(abs(values.mean()) < 1.96 * reference.sem(values))
    assert 0.93 < np.mean(covered) < 0.975
    assert np.mean(naive) < 0.6


@pytest.mark.parametrize("spearman", [False, True])
def test_intervals_for_a_correlation_cover_95_percent(spearman):
    draw = np.random.default_rng(0)
    truth = 6 / np.pi * np.arcsin(0.2) if spearman else 0.4
    covered = []
    for _ in range(1000):
        first, second = design("crossed", draw)
        x = shared_noise(first, second, draw)
        y = 0.4 * x + np.sqrt(1 - 0.16) * shared_noise(first, second, draw)
        pair = map(stats.ranks, (x, y)) if spearman else (x, y)
        low, high = stats.clustered_correlation(*pair, first, second).interval
        covered.append(low < truth < high)
    assert 0.92 < np.mean(covered) < 0.975


def test_with_nothing_shared_the_interval_is_students():
    values, each = np.random.default_rng(0).normal(0.2, 1, 40), np.arange(40)
    ours, theirs = stats.clustered_mean(values, each, each), reference.ttest_1samp(values, 0)
    assert (*ours.interval, ours.p) == pytest.approx((*theirs.confidence_interval(), theirs.pvalue))
    assert stats.clustered_mean(values, each, each % 9).interval is None


@pytest.mark.parametrize(("right", "n"), [(0, 5), (49, 50), (349, 400)])
def test_wilson(right, n):
    assert stats.wilson(right / n, n) == pytest.approx(
        list(reference.binomtest(right, n).proportion_ci(method="wilson"))
    )


@pytest.fixture(scope="module")
def scores():
    draw = np.random.default_rng(0)
    rows = embedded(model="good") + embedded(noise=2, model="org/poor")
    rows = [
        row | {"rating": int(draw.integers(5)) or None, "label": "x", "kind": n % 2}
        for n, row in enumerate(rows)
    ]
    return call("score", given=call("compose", given=rows))


def own(rows, method, name, model="good"):
    return np.array(
        [row[name] for row in rows if (row["model"], row["method"]) == (model, method)], float
    )


def test_jsdiv_agrees_with_scipy(scores):
    summary = call("jsdiv", "--bins", 30, given=scores)[0]
    cosines, baseline = own(scores, "add", "cosine"), own(scores, "add", "baseline")
    edges = np.histogram_bin_edges([*cosines, *baseline], 30)
    counts = [np.histogram(values, edges)[0] for values in (cosines, baseline)]
    expected = {
        "n": 225,
        "cosine": cosines.mean(),
        "rank": np.median(own(scores, "add", "rank")),
        "js_distance": jensenshannon(*counts),
        "js_divergence": jensenshannon(*counts, base=2) ** 2,
        "auc": reference.mannwhitneyu(cosines, baseline).statistic / 225**2,
        "gain": (cosines - own(scores, "mean", "cosine")).mean(),
    }
    assert {name: summary[name] for name in expected} == pytest.approx(expected)
    assert 0.1 < summary["js_noise"] < 0.25
    assert list(summary).index("rank") < list(summary).index("cosine")


def test_js_is_null_below_the_baseline_and_for_short_lists(scores):
    reversed_roles = [
        row | {"cosine": row["baseline"], "baseline": row["cosine"]} for row in scores
    ]
    assert call("jsdiv", given=reversed_roles)[0]["js_distance"] is None
    assert call("jsdiv", given=scores[: 99 * 7])[0]["js_distance"] is None


def test_against_model_pairs_log_ranks(scores):
    first, *_, last = call("jsdiv", "--against-model", "poor", "--against", "c1", given=scores)
    gain = np.log(own(scores, "add", "rank", "org/poor") / own(scores, "add", "rank")).mean()
    assert first["log_rank_gain"] == pytest.approx(gain)
    assert first["log_rank_p"] < 0.001
    assert last["log_rank_gain"] is None


def test_by_splits_further(scores):
    assert column(call("jsdiv", "--by", "kind", given=scores), "n")[::7] == [113, 112, 113, 112]


@pytest.mark.parametrize("option", ["--by", "--against", "--against-model"])
def test_a_name_that_is_not_there_is_refused(scores, option):
    with pytest.raises(Error, match="nope"):
        call("jsdiv", option, "nope", given=scores)


@pytest.mark.parametrize(
    ("options", "theirs"), [((), reference.pearsonr), (("--spearman",), reference.spearmanr)]
)
def test_correlate_agrees_with_scipy_on_the_rows_that_have_both(scores, options, theirs):
    results = call("correlate", *options, given=scores)
    assert set(column(results, "with")) == {"rating", "kind"}
    x, y = own(scores, "add", "cosine"), own(scores, "add", "rating")
    [result] = [
        row
        for row in results
        if (row["model"], row["method"], row["with"]) == ("good", "add", "rating")
    ]
    both = np.isfinite(y)
    assert (result["n"], result["r"]) == pytest.approx((both.sum(), theirs(x[both], y[both])[0]))
    assert result["r_ci"][0] < result["r"] < result["r_ci"][1]


def test_a_stray_text_among_ratings_is_named(scores):
    rows = [
        row | {"rating": "n.d." if number == 3 else str(number)}
        for number, row in enumerate(scores[:30])
    ]
    assert "line 4 has the text 'n.d.'" in failure(
        "cce correlate", as_jsonl(row | {"kind": None} for row in rows)
    )


RATINGS = """pair,condition,combinatory,rating
1,a,TRUE,5
1,a,TRUE,1
1,a,FALSE,2.5
2,a,TRUE,3
2,a,FALSE,3
1,b,yes,4
1,b,no,2
1,b,no,NA
"""


def test_accuracy_of_ratings_averages_repeats_and_counts_ties():
    rows = records("cce accuracy --field rating --expect higher", RATINGS)
    assert [(row["condition"], row["n"], row["ties"]) for row in rows] == [
        ("a", 2, 1),
        ("b", 1, 0),
        ("overall", 3, 1),
        ("mean", 3, 1),
    ]
    assert column(rows, "accuracy") == pytest.approx([0.5, 1, 2 / 3, 0.75])
    assert column(rows, "difference") == pytest.approx([0.25, 2, 2.5 / 3, 1.125])
    assert records("cce accuracy --field rating --expect higher --log", RATINGS)[0]["accuracy"] == 0


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ("3,b,TRUE,4\n", "line 10: pair 3 of 'b' lacks its false member"),
        ("3,b,TRUE,4\n3,b,FALSE,\n", "lacks a value for 'rating'"),
        ("3,b,maybe,4\n", "line 10: 'combinatory' is 'maybe'"),
    ],
)
def test_a_broken_pair_is_refused_or_skipped(more, message):
    assert message in failure("cce accuracy --field rating", RATINGS + more)
    assert records("cce accuracy --field rating --skip-invalid", RATINGS + more)[2]["n"] == 3


def test_a_causal_models_rounding_is_a_tie():
    pair = [
        {
            "pair": 0,
            "good": good,
            "surprisal": 5 - 3e-5 * good,
            "signature": "surprisal:scoring=causal",
        }
        for good in (True, False)
    ]
    assert [(row["accuracy"], row["ties"]) for row in call("accuracy", given=pair)] == [(0, 1)]


def test_a_models_pair_with_a_third_sentence_is_not_averaged():
    rows = [
        {"pair": 0, "good": n % 2 == 0, "surprisal": n, "signature": "surprisal:unit=sentence"}
        for n in range(4)
    ]
    assert "--pair-by" in failure("cce accuracy", as_jsonl(rows))


def scores_of(rows, methods="add,mean"):
    return call("score", given=call("compose", "--method", methods, given=rows))


def test_repeated_items_pass_no_gate():
    rows = embedded(2, 1) * 60
    assert "mean" not in call("compose", given=rows)[0]["predicted"]
    [summary] = call("jsdiv", given=scores_of(rows, "add"))
    assert (summary["n"], summary["js_distance"]) == (2, None)


def test_an_item_counts_once_however_often_it_comes():
    rows = [row | {"rating": n % 7} for n, row in enumerate(embedded())]
    raters = [rows[0] | {"rating": rating} for rating in (-1, 1) * 30]
    for command, fields in [
        ("jsdiv", ("n", "cosine", "cosine_ci")),
        ("correlate", ("n", "r", "p")),
    ]:
        [once], [often] = (call(command, given=scores_of(r, "add")) for r in (rows, rows + raters))
        assert all(often[name] == pytest.approx(once[name]) for name in fields)
        assert "repeats=merged" in often["signature"]


def test_a_pair_that_a_model_scored_counts_once(tiny):
    pairs = [{"a": "The hat is", "b": "The hat are"}, {"a": "Cats sleep", "b": "Cats sleeps"}] * 9
    scored = call("surprisal", "-m", tiny("gpt2"), "--pair", "a,b", given=pairs)
    assert call("accuracy", given=scored)[0]["n"] == 2


def test_rivals_are_not_sought_among_all_groups(monkeypatch):
    """Counted in looks at the groups, since a clock would make the test flaky."""
    from cce.analysis import jsdiv as summary

    class Counted(dict):
        passes = 0

        def __iter__(self):
            Counted.passes += 1
            return super().__iter__()

    find = summary.score_samples
    monkeypatch.setattr(summary, "score_samples", lambda *given: Counted(find(*given)))
    scores = scores_of(embedded(10, 10, model="a") + embedded(10, 10, seed=1, model="b"), "add")
    rows = call("jsdiv", "--by", "compound", "--against-model", "a", given=scores)
    assert sum(row["log_rank_gain"] is not None for row in rows) == 100
    assert Counted.passes < 10
