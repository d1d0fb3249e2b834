"""Compounds and people: the reference values on the field's rated sets."""

from functools import cache

import pytest
from scipy import stats

import cce
from tests.helpers import column, output, records, shared

pytestmark = pytest.mark.full


def public(name):
    return shared(f"data/public/{name}")


@cache
def scored(name):
    return cce.check(public(name), method="add", neighbours=True, covariates=True)


@pytest.mark.parametrize(
    ("field", "control", "expected", "tolerance"),
    [
        ("cosine", None, (-0.2616, 0.0645), 0.001),
        ("cosine_parts", None, (0.3475, 0.3783), 0.001),
        ("cosine_parts", "zipf_c1,zipf_c2", (0.1951, 0.3645), 0.001),
        ("density", None, (0.50, 0.41), 0.04),
        ("both", None, (0.55, 0.48), 0.04),
    ],
)
def test_reddy_and_cordeiro(field, control, expected, tolerance):
    for name, rho in zip(["reddy_90.txt", "cordeiro_90.txt"], expected, strict=True):
        table = scored(name)
        table = table.assign(
            both=stats.zscore(table[["density", "cosine_parts"]].to_numpy()).sum(1)
        )
        options = {"with_": "compositionality", "spearman": True, "control": control}
        assert cce.correlate(table, field=field, **options)["r"][0] == pytest.approx(
            rho, abs=tolerance
        )


@pytest.mark.parametrize("name", ["reddy_90.txt", "cordeiro_90.txt"])
def test_literalness_agrees_with_people(name):
    table = scored(name)
    assert stats.spearmanr(table["literalness"], table["compositionality"])[0] >= 0.5


def test_nctti_by_layer():
    scores = records(
        f"cce check {public('data_en.tsv')} --join {public('sentids_en.csv')} --skip-invalid "
        "--context sentence1,sentence2,sentence3 --parts in-context --average "
        "-m bert-base-uncased --layer all --method add | tee scores.jsonl"
    )
    assert 542 <= sum(row["n_sentences"] for row in scores if row["layer"] == 0) <= 544
    correlate = "cce correlate scores.jsonl --field cosine_parts --with CompType --spearman"
    curve = f"{correlate} | cce plot layers"
    output(f"{curve} -o curve.pdf")
    rho = column(records(f"{curve} --data"), "r")
    assert [*rho[:5], rho[12]] == pytest.approx([0.25, 0.46, 0.48, 0.46, 0.43, 0.21], abs=0.03)


def test_buijtelaar_and_pezzelle():
    made = {"model": "bert-large-uncased", "template": "This is a {}", "engine": "torch"}
    scores = cce.check(public("juhasz.csv"), layer="all", method="add", cache=False, **made)
    for field, rating, layer, rho in [
        ("dominance", "LMD", 18, -0.492),
        ("cosine_mean", "TRAN", 20, 0.308),
    ]:
        curve = cce.correlate(scores, field=field, with_=rating, spearman=True)
        assert curve["r"][layer] == pytest.approx(rho, abs=0.001)
        assert list(cce.plot("layers", curve).axes[0].lines[0].get_ydata()) == list(curve["r"])
