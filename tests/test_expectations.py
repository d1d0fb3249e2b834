"""Entropy, ranks, likely tokens, scales and lags, against plain transformers."""

import math

import pytest
import torch
import transformers as tf

from cce.messages import Error
from tests.helpers import call, column, texts
from tests.test_surprisal import plain, surprisal

TEXT, SOURCE = "the blue hat is lovely.", "They saw the hot dog."
ENGINES = pytest.mark.parametrize("engine", ["onnx", "torch"])
ASKED = ("--unit", "token", "--measures", "entropy,rank", "--top", 3)


def causal(name):
    tokenizer, model = plain(name)
    ids = tokenizer(TEXT, add_special_tokens=False)["input_ids"]
    return ids, model(torch.tensor([[tokenizer.bos_token_id, *ids]])).logits[0, :-1]


def masked(name):
    tokenizer, model = plain(name, tf.AutoModelForMaskedLM)
    ids = torch.tensor(tokenizer(TEXT)["input_ids"])  # each word of TEXT is one token
    hidden = ids.repeat(len(ids), 1).fill_diagonal_(tokenizer.mask_token_id)
    return ids[1:-1].tolist(), model(hidden).logits.diagonal().T[1:-1]


def decoded(name):
    tokenizer, model = plain(name, tf.AutoModelForSeq2SeqLM)
    labels = tokenizer(text_target=TEXT, return_special_tokens_mask=True)
    source = torch.tensor([tokenizer(SOURCE)["input_ids"]])
    logits = model(source, labels=torch.tensor([labels["input_ids"]])).logits[0]
    own = [n for n, is_special in enumerate(labels["special_tokens_mask"]) if not is_special]
    return [labels["input_ids"][n] for n in own], logits[own]


@ENGINES
@pytest.mark.parametrize(
    ("name", "reference"),
    [
        ("gpt2", causal),
        ("bert", masked),
        ("t5", decoded),
        ("bart", decoded),
        pytest.param("distilbert/distilgpt2", causal, marks=pytest.mark.full),
        pytest.param("google-bert/bert-base-uncased", masked, marks=pytest.mark.full),
        pytest.param("google-t5/t5-small", decoded, marks=pytest.mark.full),
    ],
)
def test_the_measures_are_those_of_the_whole_distribution(tiny, name, reference, engine):
    name = name if "/" in name else tiny(name)
    with torch.no_grad():
        ids, logits = reference(name)
    p = logits.double().softmax(-1)
    own = p[range(len(ids)), ids]
    given = [{"text": TEXT, "source": SOURCE}, {"text": "a hat", "source": "Cats sleep."}]
    context = ("--context", "source") if reference is decoded else ()
    rows = surprisal(name, *ASKED, *context, "--engine", engine, given=given)[: len(ids)]
    assert column(rows, "token_id") == ids
    assert column(rows, "surprisal") == pytest.approx((-own.log2()).tolist(), abs=2e-4)
    entropy = torch.special.entr(p).sum(-1) / math.log(2)
    assert column(rows, "entropy") == pytest.approx(entropy.tolist(), abs=2e-4)
    assert column(rows, "rank") == (1 + (p > own[:, None]).sum(-1)).tolist()
    for row, chances, best in zip(rows, *p.topk(3), strict=True):
        assert column(row["top"], "token_id") == best.tolist()
        assert column(row["top"], "probability") == pytest.approx(chances.tolist(), rel=2e-4)
        assert not any("Ġ" in token or "▁" in token for token in column(row["top"], "token"))


@pytest.mark.parametrize("name", ["gpt2", "bert"])
def test_a_word_has_the_measures_of_its_first_token(tiny, name):
    given = texts("a pomegranates hat")
    tokens = surprisal(tiny(name), *ASKED, given=given)
    first = next(row for row in tokens if row["position"] == 1)
    _, word, _ = surprisal(tiny(name), *ASKED[2:], given=given)
    [target] = surprisal(tiny(name), *ASKED[2:], "--target", 1, given=given)
    assert word["n_tokens"] > 1
    for row in (word, target):
        assert (row["entropy"], row["rank"]) == pytest.approx((first["entropy"], first["rank"]))


def test_an_encoder_decoder_needs_a_source(tiny):
    with pytest.raises(Error, match="--context"):
        surprisal(tiny("t5"), given=texts(TEXT))


@pytest.mark.parametrize(("per", "length"), [("word", 5), ("character", 23), ("token", None)])
def test_a_sum_is_divided_and_counted_in_nats(tiny, per, length):
    whole = ("--unit", "sentence")
    [bits] = surprisal(tiny("gpt2"), *whole, given=texts(TEXT))
    [scaled] = surprisal(tiny("gpt2"), *whole, "--per", per, "--nats", given=texts(TEXT))
    expected = bits["surprisal"] * math.log(2) / (length or bits["n_tokens"])
    assert scaled["surprisal"] == pytest.approx(expected)
    assert f"per={per},in=nats" in scaled["signature"]


@pytest.mark.parametrize(
    "summary",
    [
        "accuracy --against-model one",
        "accuracy --pivot model,condition,accuracy",
        "contrast --item pair --condition good --against-model one",
        "plot surprisal --data",
    ],
)
def test_no_summary_mixes_scales(tiny, summary):
    pairs = [{"good": "a hat", "bad": "an hat"}]
    rows = [
        row | {"model": model}
        for model, name, scale in (("one", "gpt2", ()), ("two", "llama", ("--nats",)))
        for row in surprisal(tiny(name), "--pair", "good,bad", *scale, given=pairs)
    ]
    with pytest.raises(Error, match="would mix bits and nats"):
        call(*summary.split(), given=rows)


def test_a_lag_stays_within_its_text_whatever_the_order_of_the_rows(tiny):
    rows = [
        {"item": item, "zone": zone, "word": word}
        for item in (1, 2)
        for zone, word in enumerate(TEXT.split()[item:])
    ]
    layout = ("--words", "word", "--text-by", "item", "--order", "zone")
    scored = surprisal(tiny("gpt2"), *layout, "--lag", 2, "--covariates", given=rows[::-1])
    by_place = {(row["item"], row["zone"]): row for row in scored}
    for (item, zone), row in by_place.items():
        for lag in (1, 2):
            before = by_place.get((item, zone - lag), {})
            for name in ("surprisal", "zipf", "length"):
                assert row[f"{name}_lag{lag}"] == before.get(name)


def test_a_users_column_of_a_measures_name_is_kept(tiny):
    [row] = surprisal(tiny("gpt2"), "--measures", "rank", given=[{"text": "hat", "rank": "high"}])
    assert (row["input_rank"], type(row["rank"])) == ("high", int)
