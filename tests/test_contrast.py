"""`contrast`, and the tests of `accuracy`, against SciPy."""

from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from cce.analysis.combinations import weights
from cce.messages import Error
from tests.helpers import call, column

VALUES = np.random.default_rng(0).normal([0, 1, 0, 0.5], 1, (2, 20, 4))  # model, item, condition
ROWS = [
    {"model": f"m{model}", "item": item, "condition": "abcd"[condition], "surprisal": value}
    for (model, item, condition), value in np.ndenumerate(VALUES)
]


def assert_t_test(values, row, *names):
    theirs = stats.ttest_1samp(values, 0)
    expected = (values.mean(), list(theirs.confidence_interval()), theirs.pvalue)
    for name, value in zip(names, expected, strict=False):
        assert row[name] == pytest.approx(value)


def test_tests_and_the_difference_of_two_models():
    tests = ("--test", "(a - b) - (c - d)", "--test", "b - (a + c) / 2")
    rows = call("contrast", *tests, "--against-model", "m0", given=ROWS[::-1])
    for row, weighted in zip(rows[:2], ([1, -1, -1, 1], [-0.5, 1, -0.5, 0]), strict=True):
        theirs, ours = VALUES @ weighted
        assert (row["model"], row["n"], row["share_positive"]) == ("m1", 20, np.mean(ours > 0))
        assert_t_test(ours, row, "difference", "difference_ci", "p")
        assert_t_test(ours - theirs, row, *(f"model_difference{end}" for end in ("", "_ci", "_p")))
    assert column(rows[2:], "model_difference") == [None, None]


def test_peoples_repeats_are_averaged_within_an_item():
    lines = [
        f"{item};{'xy'[condition // 2]};{condition % 2};{value + shift:.9f}".replace(".", ",")
        for (item, condition), value in np.ndenumerate(VALUES[0])
        for shift in [-1, 1] * (1 + item % 3)
    ]
    Path("times.csv").write_text("Item;Verb;Comma;RT\n" + "\n".join(lines))
    rows = call("contrast", "times.csv", "--condition", "verb,comma", "--field", "rt")
    assert column(rows, "condition") == ["x_0", "x_1", "y_0", "y_1"]
    for row, values in zip(rows, VALUES[0].T, strict=True):
        assert_t_test(values, row, "mean", "mean_ci")


@pytest.mark.parametrize("test", [(), ("--test", "a - b")])
def test_an_item_that_lacks_a_condition_is_an_error_or_skipped(test):
    with pytest.raises(Error, match="item 0 has no value in the condition 'a'"):
        call("contrast", *test, given=ROWS[1:80])
    assert set(column(call("contrast", *test, "--skip-invalid", given=ROWS[1:80]), "n")) == {19}


def test_an_item_needs_only_the_conditions_of_its_test():
    assert column(call("contrast", "--test", "c - d", given=ROWS[1:80]), "n") == [20]


def test_regions_are_not_averaged_unasked_and_equal_openings_tie(tiny):
    given = [
        {"item": item, "condition": condition, "text": f"{opening} | {ending}"}
        for item, opening in enumerate(["The blue hat", "They saw the", "She bought a"])
        for condition, ending in (("a", "is lovely."), ("b", "near this lamp is in the store."))
    ]
    scored = call("surprisal", "-m", tiny("gpt2"), "--separator", "|", given=given)
    with pytest.raises(Error, match="--by region_number"):
        call("contrast", "--test", "a - b", given=scored)
    scored[0]["surprisal"] += 1e-5  # as another batch might round it
    first, second = call("contrast", "--test", "b - a", "--by", "region_number", given=scored)
    assert (first["difference"], first["p"], second["share_positive"]) == (0, 1, 1)


@pytest.mark.parametrize(
    ("test", "conditions", "expected"),
    [
        ("-a+2*b\u2212c*.5", "a,b,c", {"a": -1, "b": 2, "c": -0.5}),
        ("no comma - no-comma(x)", "no comma,no-comma(x),no", {"no comma": 1, "no-comma(x)": -1}),
        ("0.5*(1 + 2) - 0", "0,1,2", {"1": 0.5, "2": 0.5, "0": -1}),
        ("'a-b' - if", "a,b,a-b,if", {"a-b": 1, "if": -1}),
        ("a - (a - ab)", "a,ab", {"ab": 1}),
    ],
)
def test_a_test_is_read_as_weights(test, conditions, expected):
    assert weights(test, conditions.split(",")) == expected


@pytest.mark.parametrize(
    ("test", "message"),
    [
        ("a-b", "two readings"),
        ("a - c", "'c', which is no condition"),
        ("a * b", "multiplies"),
        ("a / 2", "2.0"),
        ("a - 1", "adds a number"),
        ("a - a", "no condition any weight"),
        ("a b", "not a sum"),
        ("a(b)", "not a sum"),
        ("a / 0", "not a sum"),
        ("", "not a sum"),
        ("a > b", "no condition"),
        ("open('ran', 'w')", "no condition"),
        ("(" * 900 + "a" + ")" * 900, "not a sum"),
        ("a + " * 600 + "b", "limit"),
    ],
)
def test_any_other_test_is_refused(test, message):
    with pytest.raises(Error, match=message):
        weights(test, ["a", "b", "a-b", "2"])


PAIRS = [
    {"model": f"m{m}", "pair": item, "condition": "xy"[item < 8], "good": not c, "surprisal": value}
    for (m, item, c), value in np.ndenumerate(VALUES[..., :2])
]


def test_accuracy_has_t_intervals_and_mcnemars_test():
    theirs, ours = VALUES[..., 0] - VALUES[..., 1]
    *_, overall, mean = call("accuracy", "--against-model", "m0", given=PAIRS)
    assert_t_test(ours, overall, "difference", "difference_ci")
    welch = stats.ttest_ind(ours[:8] / 2, -ours[8:] / 2, equal_var=False)
    assert mean["difference_ci"] == pytest.approx(list(welch.confidence_interval()))
    wins, losses = sum((ours < 0) & (theirs > 0)), sum((ours > 0) & (theirs < 0))
    assert (overall["wins"], overall["losses"]) == (wins, losses) != (losses, wins)
    assert overall["mcnemar_p"] == pytest.approx(stats.binomtest(wins, wins + losses).pvalue)
    assert overall["accuracy_difference"] == pytest.approx((wins - losses) / 20)


def test_two_models_are_compared_on_the_same_pairs():
    with pytest.raises(Error, match="pair 0 of 'y' is not among the pairs of m0"):
        call("accuracy", "--against-model", "m0", given=PAIRS[2:])
