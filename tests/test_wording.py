"""The model reads the text that the user meant, and that text alone is scored."""

import pytest

from tests.helpers import call, column, shared, texts
from tests.test_framing import own_ids
from tests.test_surprisal import chain_rule, plain, surprisal

UNCORRECTED = "--no-boundary-correction"


def bits(*values):
    return pytest.approx(list(values), abs=0.005)


def fault(name, *options):
    path = shared(f"inputs/faults/{name}")
    return call("surprisal", path, "-m", "distilgpt2", UNCORRECTED, *options)


def token_bits(folder, text):
    return chain_rule(plain(folder)[1], [0, *own_ids(folder, text)])


def test_a_line_break_reaches_the_model():
    assert column(fault("verse.jsonl", "--unit", "sentence"), "surprisal") == bits(82.9427)


@pytest.mark.parametrize("typed", ["The hat\n\nis", " The  hat \r\n\r\n\tis\n", "The hat\r\ris"])
def test_line_breaks_count_with_the_word_before_them(tiny, typed):
    expected = token_bits(tiny("gpt2"), "The hat\n\nis")
    cut = len(own_ids(tiny("gpt2"), "The hat\n\n"))
    _, hat, last = surprisal(tiny("gpt2"), UNCORRECTED, given=texts(typed))
    assert hat["n_tokens"] == 3
    assert [hat["surprisal"], last["surprisal"]] == bits(
        sum(expected[cut - 3 : cut]), sum(expected[cut:])
    )


def test_a_target_may_run_over_a_line_break(tiny):
    row = {"text": "The blue\nhat.", "target": "blue hat"}
    [scored] = surprisal(tiny("gpt2"), UNCORRECTED, given=[row])
    assert [scored["surprisal"]] == bits(sum(token_bits(tiny("gpt2"), "The blue\nhat")[1:]))
