"""The composition methods as estimators on plain arrays."""

from itertools import compress

import numpy as np
import pytest
import safetensors.numpy
from sklearn.base import clone
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge as ReferenceRidge

from cce.compounds import methods
from cce.compounds.methods.registry import METHODS
from cce.messages import Error
from tests.helpers import call, embedded, matrix, write_jsonl

ROWS = embedded(8, 8)


def arrays(rows):
    return [np.array([row["vectors"][role] for row in rows]) for role in ("c1", "c2", "compound")]


def words(rows):
    return [(row["c1"], row["c2"]) for row in rows]


@pytest.mark.parametrize("name", METHODS)
def test_an_estimator_gives_what_compose_does(name):
    train, test = ROWS[:48], ROWS[48:]
    trained = ["--train", write_jsonl("train.jsonl", train)] * bool(METHODS[name].least_items)
    composed = call("compose", "--method", name, *trained, given=test)
    fitted = getattr(methods, METHODS[name].class_name)().fit(*arrays(train), words(train))
    assert fitted.predict(*arrays(test)[:2], words(test)) == pytest.approx(
        matrix(composed, name, "predicted"), rel=1e-4, abs=1e-5
    )
    assert fitted.reported == composed[0]["fit"].get(name, {})


@pytest.mark.parametrize("name", methods.__all__)
def test_a_fit_can_be_saved_and_used_alone(name):
    u, v, w = arrays(ROWS)
    fitted = getattr(methods, name)().fit(u, v, w)
    saved = safetensors.numpy.save(fitted.parameters_)
    again = clone(fitted).with_parameters(safetensors.numpy.load(saved))
    assert np.array_equal(again.predict(v, u), fitted.predict(v, u))


@pytest.mark.parametrize("size", [3, 40])
def test_ridge_equals_scikit_learns_on_unseen_words(size):
    u, v, w = arrays(embedded(6, 7, size))
    new_u, new_v, _ = arrays(embedded(3, 3, size, seed=1))
    theirs = ReferenceRidge(alpha=0.5).fit(np.hstack([u, v]).astype(float), w)
    assert methods.Ridge(0.5).fit(u.tolist(), v, w).predict(new_u, new_v) == pytest.approx(
        theirs.predict(np.hstack([new_u, new_v])), abs=1e-5
    )


def test_ridge_chooses_its_penalty_as_compose_does():
    train = ROWS[:48]
    options = ["--method", "ridge", "--ridge-alpha", "auto"]
    composed = call("compose", *options, "--train", write_jsonl("t.jsonl", train), given=ROWS[48:])
    fitted = methods.Ridge("auto").fit(*arrays(train), words(train))
    assert fitted.reported == composed[0]["fit"]["ridge"]


# In the second case a word has more items than twice the dimensions, which is solved another way.
@pytest.mark.parametrize(("firsts", "seconds", "size"), [(9, 11, 20), (4, 40, 3)])
def test_lexical_equals_scikit_learns_kernel_ridge(firsts, seconds, size):
    rows = embedded(firsts, seconds, size)
    is_trained = np.random.default_rng(0).random(len(rows)) < 0.8
    is_trained[:seconds] = False  # so that one word is unseen
    u, v, w = arrays(rows)
    c1, c2 = np.array(words(rows)).T
    a, b = (side.astype(float) - side[is_trained].mean(0) for side in (u, v))
    scale = np.mean((a[is_trained] ** 2 + b[is_trained] ** 2).sum(1)) / 2
    uu, vv = a @ a.T / scale, b @ b.T / scale
    kernel = uu + vv + (c1[:, None] == c1) * (1 + vv) / 2 + (c2[:, None] == c2) * (1 + uu) / 2
    mean = w[is_trained].mean(0)
    theirs = KernelRidge(kernel="precomputed").fit(
        kernel[is_trained][:, is_trained], w[is_trained] - mean
    )
    known = words(compress(rows, is_trained))
    ours = methods.Lexical().fit(u[is_trained], v[is_trained], w[is_trained], known)
    assert ours.predict(u, v, words(rows)) == pytest.approx(
        mean + theirs.predict(kernel[:, is_trained]), abs=1e-3
    )


def test_wrong_arrays_are_refused():
    u, v, w = arrays(ROWS)
    with pytest.raises(Error, match="not fitted"):
        methods.Ridge().predict(u, v)
    with pytest.raises(Error, match="one shape"):
        methods.Weighted().fit(u, v[:1], w)
    with pytest.raises(Error, match="w holds a number that is not finite"):
        methods.Mean().fit(u, v, w * np.nan)
