"""`correlate` against SciPy and plain regressions, and its intervals by simulation."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from wordfreq import zipf_frequency

import cce
from cce.messages import Error
from tests.helpers import call, failure, output, word


def scores(count=60, seed=0, **columns):
    """Unrelated compounds, with a rating `y` that `a` and `b` each tell something of."""
    z = np.random.default_rng(seed).normal(size=(4, count))
    first, second = ([word(start + n) for n in range(count)] for start in (0, 500))
    named = {"compound": [f"{u} {v}" for u, v in zip(first, second, strict=True)]}
    numbers = {"y": z[0] + z[1], "a": z[0] + z[1] + z[2], "b": z[0] + z[3], "c": z[1]}
    return pd.DataFrame(named | {"c1": first, "c2": second} | numbers | columns)


def log_likelihood(y, *predictors):
    design = np.column_stack([np.ones(len(y)), *predictors])
    left = y - design @ np.linalg.lstsq(design, y)[0]
    return stats.norm.logpdf(left, scale=left.std()).sum(), left


@pytest.mark.parametrize("spearman", [False, True])
def test_a_control_gives_the_partial_correlation_and_the_gain(spearman):
    table = scores()
    table.loc[3, "c"] = None
    [row] = cce.correlate(table, field="a", control="b,c", spearman=spearman).to_dict("records")
    own = table.dropna()[["y", "a", "b", "c"]]
    y, a, b, c = (own.rank() if spearman else own).T.to_numpy()
    (base, rest), (_, ours) = log_likelihood(y, b, c), log_likelihood(a, b, c)
    assert (row["with"], row["n"]) == ("y", 59)
    assert row["r"] == pytest.approx(stats.pearsonr(ours, rest)[0])
    assert row["delta_ll"] == pytest.approx(log_likelihood(y, a, b, c)[0] - base)
    explained = cce.correlate(table.assign(d=2 * table["a"]), field="a", control="d", with_="y")
    assert explained["r"].isna().all()


def test_several_fields_and_splits_give_what_each_gives_alone():
    table = scores(half=["x", "z"] * 30)
    together = cce.correlate(table, field="a,b", with_="y", by="half").set_index(["half", "field"])
    for (half, field), row in together.iterrows():
        own = table[table["half"] == half]
        assert row["r"] == pytest.approx(stats.pearsonr(own[field], own["y"])[0])
    assert len(together) == 4


def test_the_interval_is_the_jackknifes_over_the_clusters_named():
    table = scores(story=list(range(12)) * 5)
    [row] = cce.correlate(table, field="a", with_="y", cluster="story").to_dict("records")
    z = [np.arctanh(table.query(f"story != {n}")[["a", "y"]].corr().iloc[0, 1]) for n in range(12)]
    expected = stats.t.interval(0.95, 11, np.arctanh(row["r"]), np.sqrt(11 * np.var(z)))
    assert row["r_ci"] == pytest.approx(np.tanh(expected))


def test_a_word_that_many_read_is_one_cluster():
    words = scores()[["a", "y"]].rename(columns={"a": "surprisal"})
    once, often = (cce.correlate(pd.concat([words] * n), field="surprisal") for n in (1, 30))
    assert often["r_ci"][0] == pytest.approx(once["r_ci"][0])


def test_models_are_compared_on_the_items_that_both_have():
    table = scores()
    one, two = table.assign(model="one"), table.assign(model="org/two", a=table["b"])
    both = pd.concat([one, two.iloc[10:].sample(frac=1, random_state=0)])
    ours, theirs = cce.correlate(both, field="a", with_="y", against_model="two").to_dict("records")
    shared = table.iloc[10:][["y", "a", "b"]].corr()["y"]
    assert ours["r_difference"] == pytest.approx(shared["a"] - shared["b"])
    assert (ours["n"], np.isnan(theirs["r_difference"])) == (60, True)


def layered(table, signal):
    """Eight layers, of which the fourth tells most."""
    random = np.random.default_rng(int(abs(table["y"][0]) * 1e9))
    shared = random.normal(size=len(table))
    noises = shared + random.normal(size=(8, len(table)))
    return pd.concat(
        table.assign(model="m", layer=n, a=signal * (1 if n == 3 else 0.3) * table["y"] + noise)
        for n, noise in enumerate(noises)
    )


def test_the_best_layer_and_a_combination_are_found():
    [best] = cce.correlate(layered(scores(200), -1), field="a", with_="y", best_layer=True).iloc
    assert (best["layer"], best["layer_agreement"]) == (3, 1)
    assert best["r"] == pytest.approx(-(0.5**0.5), abs=0.08)
    [both] = cce.correlate(scores(200), field="b,c", with_="y", combine=True).iloc
    assert both["r"] == pytest.approx(0.75**0.5, abs=0.05)
    assert both["weights"] == pytest.approx({"b": 0.5, "c": 0.5**0.5}, abs=0.08)


def test_choosing_and_combining_give_about_zero_on_noise():
    chosen, combined, naive = [], [], []
    for seed in range(40):
        table = layered(scores(seed=seed), 0)
        [best] = cce.correlate(table, field="a", with_="y", best_layer=True).iloc
        every = cce.correlate(table, field="a", with_="y").set_index("layer")["r"]
        chosen.append(best["r"] * np.sign(every[best["layer"]]))
        naive.append(every.abs().max())
        noise = np.random.default_rng(99 + seed).normal(size=(5, 60))
        table = scores(seed=seed, **dict(zip("abcde", noise, strict=True)))
        combined += [*cce.correlate(table, field=list("abcde"), with_="y", combine=True)["r"]]
    assert abs(np.mean(chosen)) < 0.07 < np.mean(naive) / 2
    assert abs(np.mean(combined)) < 0.07


def clustered(seed):
    z = np.repeat(np.random.default_rng(10**6 + seed).normal(size=(4, 20)), 5, axis=1)
    own = scores(100, seed, story=np.repeat(range(20), 5))
    return own.assign(y=own["y"] + z[0] + z[1], a=own["a"] + z[0] + z[1] + z[2])


def two_models(seed):
    table = scores(90, seed)
    return pd.concat([table.assign(model="one"), table.assign(model="two", a=table["b"])])


SIMULATED = {
    "control": (lambda seed: scores(90, seed), {"control": "c"}, "r", 0.5**0.5),
    "cluster": (clustered, {"cluster": "story"}, "r", (2 / 3) ** 0.5),
    "against": (two_models, {"against_model": "two"}, "r_difference", (2 / 3) ** 0.5 - 0.5),
    "combine": (lambda seed: scores(90, seed), {"combine": True, "field": "b,c"}, "r", 0.75**0.5),
    "layer": (lambda seed: layered(scores(90, seed), 1), {"best_layer": True}, "r", 0.5**0.5),
    "noise": (lambda seed: layered(scores(90, seed), 0), {"best_layer": True}, "r", 0),
}


@pytest.mark.full
@pytest.mark.parametrize("design", SIMULATED)
def test_each_interval_covers_93_to_97_percent(design):
    make, options, field, truth = SIMULATED[design]
    results = (cce.correlate(make(n), with_="y", **{"field": "a"} | options) for n in range(600))
    intervals = [each[f"{field}_ci"][0] for each in results]
    assert 0.93 <= np.mean([low <= truth <= high for low, high in intervals]) <= 0.97


def test_a_table_is_joined_whatever_its_spelling_of_the_key(caplog):
    table = scores(12)
    ratings = table[["compound", "y"]].assign(a=1, rank=2).iloc[1:]
    ratings["compound"] = ratings["compound"].str.replace(" ", "_").str.title()
    pd.concat([ratings, ratings[:1]]).rename(columns={"compound": "Stim"}).to_csv(
        "r.csv", index=False
    )
    given = table.drop(columns="y")
    [row] = cce.correlate(given, field="a", with_="y", join="r.csv").iloc
    assert row["r"] == pytest.approx(stats.pearsonr(table["a"][1:], table["y"][1:])[0])
    assert "no match for 1 row of 12" in caplog.text
    assert "'joined_a', 'joined_rank'" in caplog.text
    by_part = table[["c1", "y"]].rename(columns={"c1": "word"})
    assert cce.correlate(given, field="a", with_="y", join=by_part, join_on="c1=word")["n"][0] == 12
    with pytest.raises(Error, match="has another 'y' at"):
        cce.correlate(given, field="a", join=pd.concat([ratings, ratings[:1].assign(y=0)]))
    with pytest.raises(Error, match="no row has a match"):
        cce.correlate(given, field="a", join=by_part, join_on="c2=word")


def test_covariates_are_wordfreqs(tiny):
    given = [{"compound": "book+store", "length": "mine"}]
    [row] = call("embed", "-m", tiny("bert"), "--covariates", given=given)
    for suffix, text in {"": "bookstore", "_c1": "book", "_c2": "store"}.items():
        assert (row[f"zipf{suffix}"], row[f"length{suffix}"]) == (
            zipf_frequency(text, "en"),
            len(text),
        )
    assert row["input_length"] == "mine"
    words = cce.surprisal(["Der Hut."], model=tiny("gpt2"), covariates=True, language="de")
    assert words[["zipf", "length"]].iloc[1].tolist() == [zipf_frequency("Hut", "de"), 4]


def test_a_pivot_has_one_value_a_cell():
    rows = [scores(20, n, model=f"m_{n % 2}", dataset=f"set{n // 2}") for n in range(4)]
    pd.concat(rows).to_csv("scores.csv", index=False)
    long = cce.correlate("scores.csv", field="a", with_="y")
    wide = cce.correlate("scores.csv", field="a", with_="y", pivot="model,dataset,r")
    assert wide.set_index("model").equals(long.pivot(index="model", columns="dataset", values="r"))
    correlate = "cce correlate scores.csv --with y --pivot model,dataset,r"
    output(f"{correlate} --field a -o table.tex")
    assert f"m\\_0 & {long['r'][0]:.4f}" in " ".join(Path("table.tex").read_text().split())
    assert "model+field,dataset,r" in failure(f"{correlate} --field a,b")
