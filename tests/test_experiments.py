"""Published stimuli and reading times, against values from plain transformers and SciPy."""

from pathlib import Path

import pytest

import cce
from tests.helpers import call, column, output, records, shared

pytestmark = pytest.mark.full
SUITE = "--regions content --text-by item_number,condition_name --order region_number"
EFFECT = "reduced_ambig - unreduced_ambig"
INTERACTION = f"({EFFECT}) - (reduced_unambig - unreduced_unambig)"


def near(expected):
    return pytest.approx(expected, abs=0.005)


def scored(suite):
    return f"cce surprisal {shared(f'data/public/{suite}.csv')} {SUITE} --no-boundary-correction"


def fifth(pipeline):
    return [row for row in records(f"{pipeline} --by region_number") if row["region_number"] == 5]


def test_a_cloze_item():
    given = [{"text": "He mailed the letter without a stamp", "target": "stamp"}]
    [row] = call(
        "surprisal", "-m", "distilgpt2", "--measures", "entropy,rank", "--top", 3, given=given
    )
    assert (row["entropy"], row["rank"]) == (near(6.6107), 170)
    assert column(row["top"], "token") == ["response", "reply", "single"]
    assert column(row["top"], "probability") == pytest.approx([0.1906, 0.1493, 0.0469], abs=1e-4)


def test_the_main_verb_garden_path():
    means = fifth(f"{scored('mvrr')} | tee regions.jsonl | cce contrast")
    assert column(means, "mean") == near([16.2904, 11.7664, 13.6869, 11.7344])
    effect, interaction = fifth(
        f"cce contrast regions.jsonl --test '{EFFECT}' --test '{INTERACTION}'"
    )
    assert [effect["difference"], *effect["difference_ci"]] == near([4.5240, 3.4166, 5.6314])
    assert (effect["n"], effect["share_positive"]) == (28, 27 / 28)
    assert [interaction["difference"], *interaction["difference_ci"]] == near(
        [2.5715, 1.5109, 3.6321]
    )
    assert [f"{row['p']:.1e}" for row in (effect, interaction)] == ["5.4e-09", "3.3e-05"]
    output("cce plot regions regions.jsonl -o regions.svg")
    assert "Disambiguator" in Path("regions.svg").read_text()


def test_the_same_in_python():
    regions = cce.surprisal(
        shared("data/public/mvrr.csv"),
        regions="content",
        text_by=["item_number", "condition_name"],
        order="region_number",
        boundary_correction=False,
    )
    effects = cce.contrast(regions[regions.region_number == 5], test=INTERACTION)
    assert list(effects.difference) == near([2.5715])
    first_condition = next(
        line for line in cce.plot("regions", regions).axes[0].lines if len(line.get_ydata()) == 6
    )
    assert first_condition.get_ydata()[4] == near(16.2904)


def test_the_object_garden_path():
    test = "(ambig_nocomma - ambig_comma) - (unambig_nocomma - unambig_comma)"
    [row] = fifth(f"{scored('npz_ambig')} | cce contrast --test '{test}'")
    assert [row["n"], row["difference"], *row["difference_ci"]] == near(
        [24, 6.2171, 4.5308, 7.9034]
    )


def test_natural_stories():
    [row] = records(
        f"awk 'NR == 1 || ($3 == 1 && $2 <= 600)' {shared('data/public/processed_wordinfo.tsv')}"
        " | cce surprisal -m distilgpt2 --words word --text-by item --order zone --covariates"
        " --no-boundary-correction"
        " | cce correlate --field surprisal --with meanItemRT --control length,zipf"
    )
    assert (row["n"], row["r"]) == (600, pytest.approx(0.2324, abs=5e-4))
    assert row["delta_ll"] == near(16.655)
