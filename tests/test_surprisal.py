"""Surprisal and retention against minicons and plain transformers."""

import itertools
import math
import random
from functools import cache

import numpy as np
import pytest
import torch
import transformers as tf
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.peer_jobs import causal_scorer, masked_scorer
from cce.datasets.options import Wording
from cce.datasets.stimuli import Stimulus
from cce.messages import Error
from cce.models.huggingface.opening import open_network
from cce.models.options import Runtime
from cce.records.record import Record
from tests.helpers import call, column, cosine, texts
from tests.tiny_models import WINDOW

PROSE = [
    "The ferryman's daughter, who never learned to swim, counted 1,204 herons.",
    "Colorless green ideas sleep furiously.",
    '"Unbelievable!" whispered the naïve palaeontologist (twice).',
    "The ferryman's daughter never came back",
]
WORDS = st.text("abht é字🎉.,'\"-", min_size=1, max_size=12).filter(str.strip) | st.sampled_from(
    ["The blue hat", "The blue lamp is"]
)


def surprisal(model, *options, given):
    return call("surprisal", "-m", model, *options, given=given)


@cache
def plain(folder, kind=tf.AutoModelForCausalLM):
    return tf.AutoTokenizer.from_pretrained(folder), kind.from_pretrained(
        folder, dtype=torch.float32
    )


def chain_rule(model, ids):
    with torch.no_grad():
        log_p = model(torch.tensor([ids])).logits[0].double().log_softmax(-1)
    return (-log_p[range(len(ids) - 1), ids[1:]] / math.log(2)).tolist()


def by_word(token_scores, counts):
    ends = list(itertools.accumulate(counts, initial=0))
    assert ends[-1] == len(token_scores)
    return [
        sum(score for _, score in token_scores[start:end])
        for start, end in itertools.pairwise(ends)
    ]


@pytest.mark.full
@pytest.mark.parametrize("model", ["gpt2", "HuggingFaceTB/SmolLM2-135M-Instruct"])
def test_a_causal_model_agrees_with_minicons(model):
    peer = causal_scorer(model)
    start = ("--start-token", peer.tokenizer.bos_token)  # minicons takes it for any model
    words, sentences = (
        surprisal(model, *start, given=texts(*PROSE)),
        surprisal(model, *start, "--unit", "sentence", given=texts(*PROSE)),
    )
    for line, text in enumerate(PROSE, 1):
        ours = [row for row in words if row["line"] == line]
        [tokens] = peer.token_score(
            text, surprisal=True, base_two=True, bos_token=True, bow_correction=True
        )
        assert column(ours, "word") == text.split()
        assert column(ours, "surprisal") == pytest.approx(
            by_word(tokens[1:], column(ours, "n_tokens")), abs=1e-3
        )
    expected = peer.sequence_score(
        PROSE, reduction=lambda x: -x.sum().item(), base_two=True, bos_token=True
    )
    assert column(sentences, "surprisal") == pytest.approx(expected, abs=2e-3)


@pytest.mark.full
@pytest.mark.parametrize("model", ["bert-base-uncased", "roberta-base"])
def test_a_masked_model_agrees_with_minicons(model):
    expected = masked_scorer(model).token_score(
        PROSE, surprisal=True, base_two=True, PLL_metric="within_word_l2r"
    )
    words = surprisal(model, given=texts(*PROSE))
    counts = column(words, "n_tokens")
    assert column(words, "surprisal") == pytest.approx(
        by_word(list(itertools.chain(*expected)), counts), abs=1e-3
    )
    sums = [sum(score for _, score in tokens) for tokens in expected]
    assert column(
        surprisal(model, "--unit", "sentence", given=texts(*PROSE)), "surprisal"
    ) == pytest.approx(sums, abs=2e-3)


@pytest.mark.full
def test_a_real_models_scores_do_not_depend_on_their_neighbours():
    together = column(surprisal("gpt2", given=texts(*PROSE)), "surprisal")
    alone = [row["surprisal"] for text in PROSE for row in surprisal("gpt2", given=texts(text))]
    assert together == pytest.approx(alone, abs=1e-4)


@pytest.mark.full
def test_pair_accuracy_equals_minicons_on_200_pairs():
    subjects = "author farmer pilot senator dancer guard teacher surgeon clerk officer".split()
    others = [
        "near the cars",
        "behind the doors",
        "that the guards like",
        "next to the students",
        "with the keys",
    ]
    verbs = [("is", "are"), ("laughs", "laugh"), ("has left", "have left"), ("swims", "swim")]
    pairs = [
        {
            "good": f"The {subject} {other} {right}.",
            "bad": f"The {subject} {other} {wrong}.",
            "pair": 0,
        }
        for subject, other, (right, wrong) in itertools.product(subjects, others, verbs)
    ]
    scored = surprisal("gpt2", "--pair", "good,bad", given=pairs)
    peer = causal_scorer("gpt2")
    good, bad = (
        np.array(
            peer.sequence_score(
                column(pairs, name), reduction=lambda x: x.sum().item(), bos_token=True
            )
        )
        for name in ("good", "bad")
    )
    [summary] = call("accuracy", given=scored)
    assert (summary["n"], summary["accuracy"]) == (200, np.mean(good > bad))
    assert 0.3 < summary["accuracy"] < 1
    assert (scored[1]["input_pair"], scored[1]["pair"], scored[1]["good"], scored[1]["text"]) == (
        0,
        1,
        False,
        pairs[0]["bad"],
    )


@pytest.mark.parametrize("engine", ["onnx", "torch"])
@pytest.mark.parametrize("name", ["gpt2", "llama", "sliding-window", "alibi"])
def test_shared_openings_give_the_plain_pass_whatever_the_architecture(tiny, name, engine):
    opening = "The blue hat near this lamp is lovely, and they saw the"
    sentences = [
        f"{opening} {ending}" for ending in ("hot dog.", "red ball.", "red book store.")
    ] + ["Cats sleep.", opening]
    tokenizer, model = plain(tiny(name))
    expected = [
        bits
        for text in sentences
        for bits in chain_rule(model, [0, *tokenizer(text, add_special_tokens=False)["input_ids"]])
    ]
    ours = surprisal(tiny(name), "--unit", "token", "--engine", engine, given=texts(*sentences))
    assert column(ours, "surprisal") == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("name", "packs"),
    [("gpt2", True), ("llama", True), ("sliding-window", False), ("alibi", False)],
)
def test_only_a_model_that_passes_the_check_shares_openings(tiny, name, packs):
    from cce.models.huggingface.engines.engine import Task

    engine = open_network(tiny(name), Runtime()).runner.engines.on_torch(Task())
    engine.try_packing()
    assert bool(engine.pack_tokens) is packs


def test_xlnet_equals_transformers_own_prefix_by_prefix(tiny):
    tokenizer, model = plain(tiny("xlnet"))
    text = "the blue hat is odd."
    ids = tokenizer(text, add_special_tokens=False)["input_ids"]
    expected = [None]
    for length in range(1, len(ids)):
        inputs = model.prepare_inputs_for_generation(torch.tensor([ids[:length]]), use_mems=False)
        expected.append(
            pytest.approx(
                -model(**inputs).logits[0, 0].log_softmax(-1)[ids[length]].item() / math.log(2),
                abs=1e-4,
            )
        )
    assert (
        column(surprisal(tiny("xlnet"), "--unit", "token", given=texts(text)), "surprisal")
        == expected
    )
    assert (
        len(call("retention", "-m", tiny("xlnet"), "--span", "1,3", given=texts(text))[0]["layers"])
        == 4
    )


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("gpt2", tf.AutoModelForCausalLM),
        ("bert", tf.AutoModelForMaskedLM),
        ("xlnet", tf.AutoModelForCausalLM),
    ],
)
def test_visible_scoring_reads_each_token_in_its_own_place(tiny, name, kind):
    tokenizer, model = plain(tiny(name), kind)
    ids = tokenizer("the blue hat is", add_special_tokens=False)["input_ids"]
    expected = -model(torch.tensor([ids])).logits[0].log_softmax(-1)[
        range(len(ids)), ids
    ] / math.log(2)
    rows = surprisal(
        tiny(name), "--scoring", "visible", "--unit", "token", given=texts("the blue hat is")
    )
    assert column(rows, "surprisal") == pytest.approx(expected.tolist(), abs=1e-4)
    assert "not-surprisal" in rows[0]["signature"]


def test_without_a_start_token_the_first_word_is_null(tiny):
    first, second = surprisal(tiny("gpt2-no-start"), given=texts("Pomegranate hat"))
    assert first["surprisal"] is None
    assert second["surprisal"] > 0


@pytest.mark.parametrize("name", ["gpt2", "bert"])
@settings(max_examples=25)
@given(sentences=st.lists(WORDS, min_size=1, max_size=5), seed=st.integers(0, 9))
def test_words_add_up_and_batch_order_and_neighbours_change_nothing(tiny, name, sentences, seed):
    rows = [{"text": text, "line": line} for line, text in enumerate(sentences)]
    together = surprisal(
        tiny(name), "--no-boundary-correction", given=random.Random(seed).sample(rows, len(rows))
    )
    for row in rows:
        words = [word for word in together if word["line"] == row["line"]]
        [alone] = surprisal(tiny(name), "--unit", "sentence", "--batch-tokens", 1, given=[row])
        assert column(words, "word") == row["text"].split()
        assert sum(column(words, "n_tokens")) == alone["n_tokens"]
        assert sum(column(words, "surprisal")) == pytest.approx(alone["surprisal"], abs=1e-4)


@pytest.mark.parametrize("name", ["gpt2", "bert", "xlnet"])
@given(text=st.text(st.characters(exclude_categories=["Cs"]), max_size=30).filter(str.split))
def test_each_token_belongs_to_one_word(tiny, name, text):
    network, stimulus = cached_network(tiny(name)), Stimulus(Record({"text": text}), Wording())
    [tokens] = network.split([stimulus.text])
    owned = tokens.of_words(stimulus.chars)
    assert [index for indexes in owned for index in indexes] == list(range(len(tokens.ids)))
    if name == "gpt2":
        spelled = [
            network.splitter().tokenizer.decode([tokens.ids[index] for index in indexes]).strip()
            for indexes in owned
        ]
        assert spelled == stimulus.text.split()


cached_network = cache(lambda name: open_network(name, Runtime()))


@pytest.mark.parametrize(
    ("fields", "meant"),
    [
        ({"text": "the hat near the hat", "target": -1}, (17, 20)),
        ({"text": 'A "blue" hat, no?', "target": 1}, (3, 7)),
        ({"text": "  A  blue hat.", "target": "blue hat"}, (2, 10)),
        ({"text": "The cat saw the dog", "target": "the"}, (12, 15)),
        ({"text": "Hats are that", "target": "hats"}, (0, 4)),
        ({"text": "It was 1984.", "target": "1984"}, (7, 11)),
        ({"text": "It was odd", "target": "2"}, (7, 10)),
        ({"context": "A hat.", "probe": "this hat"}, (12, 15)),
    ],
)
def test_a_target_is_the_word_meant(fields, meant):
    assert Stimulus(Record(fields), Wording()).pointed_at("target") == meant


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"text": "the hat near the hat", "target": "hat"}, "occurs 2 times"),
        ({"text": "the hat", "target": "at"}, "not in the text"),
        ({"text": "the hat", "target": 2}, "out of range"),
        ({"text": "0 or 2 hats", "target": "0 "}, None),
        ({"text": "take 2 hats", "target": "2"}, "position or a word"),
        ({"text": " ", "target": 0}, "empty"),
        ({"text": "the hat"}, "no target"),
        ({"text": "hat " * 60, "target": 0}, r"reads 47; --stride"),
    ],
)
def test_a_bad_stimulus_is_named(tiny, row, message):
    rows = [{"text": "a hat", "target": 1}, row]
    if message:
        with pytest.raises(Error, match=f"line 2.*{message}"):
            surprisal(tiny("gpt2"), given=rows)
    assert len(surprisal(tiny("gpt2"), "--skip-invalid", given=rows)) == (1 if message else 2)


def test_a_target_is_corrected_only_where_a_space_follows(tiny):
    rows = [{"text": "The hat. It", "target": 1}, {"text": "The hat is", "target": 1}]
    stopped, final = column(surprisal(tiny("gpt2"), given=rows), "surprisal")
    tokenizer, model = plain(tiny("gpt2"))
    ids = [0, *tokenizer("The hat")["input_ids"]]
    starts = [index for token, index in tokenizer.get_vocab().items() if token.startswith("Ġ")]
    before, after = (
        -model(torch.tensor([ids])).logits[0, -2:].softmax(-1)[:, starts].sum(-1).log2()
    ).tolist()
    own = chain_rule(model, ids)[-1]
    assert (stopped, final) == pytest.approx((own - before, own - before + after), abs=1e-4)


@pytest.mark.parametrize(("name", "special"), [("gpt2", "<|endoftext|>"), ("bert", "[MASK]")])
def test_text_that_spells_a_special_token_is_text(tiny, name, special):
    assert surprisal(tiny(name), given=texts(f"a {special}"))[1]["n_tokens"] >= 3


def test_a_word_that_the_model_cannot_read_is_marked(tiny):
    assert [row.get("unknown_token") for row in surprisal(tiny("bert"), given=texts("a 字"))] == [
        None,
        True,
    ]


@pytest.mark.parametrize("name", ["headless-bert", "classifier", "clip"])
def test_a_model_with_no_trained_head_is_refused(tiny, name):
    with pytest.raises(Error, match="no trained language-model head"):
        surprisal(tiny(name), given=texts("a hat"))


def story(words):
    return " ".join(random.Random(0).choices(" ".join(PROSE).split(), k=words))


@pytest.mark.full
@pytest.mark.parametrize(
    ("name", "words", "window", "stride"), [("gpt2", 3000, 1023, 900), (None, 150, WINDOW - 1, 10)]
)
def test_stride_scores_each_token_once_in_the_first_window_that_holds_it(
    tiny, name, words, window, stride
):
    name = name or tiny("gpt2")
    tokenizer, model = plain(name)
    ids = tokenizer(story(words))["input_ids"]
    expected = []
    for start in range(0, len(ids) - window + stride, stride):
        expected += chain_rule(model, [tokenizer.bos_token_id, *ids[start : start + window]])[
            len(expected) - start :
        ]
    rows = surprisal(name, "--unit", "token", "--stride", stride, given=texts(story(words)))
    assert column(rows, "token_id") == ids
    assert column(rows, "surprisal") == pytest.approx(expected, abs=1e-3)


def test_a_masked_model_scores_each_token_in_its_most_central_window(tiny):
    tokenizer, model = plain(tiny("bert"), tf.AutoModelForMaskedLM)
    text = " ".join(random.Random(0).choices("the blue hat near this lamp".split(), k=100))
    ids, size = tokenizer(text, add_special_tokens=False)["input_ids"], WINDOW - 2
    expected = []
    for index, token in enumerate(ids):
        start = min(range(0, 61, 20), key=lambda start: abs(start + (size - 1) / 2 - index))
        window = [tokenizer.cls_token_id, *ids[start : start + size], tokenizer.sep_token_id]
        window[index - start + 1] = tokenizer.mask_token_id
        expected.append(
            -model(torch.tensor([window]))
            .logits[0, index - start + 1]
            .log_softmax(-1)[token]
            .item()
            / math.log(2)
        )
    assert column(
        surprisal(tiny("bert"), "--stride", 20, given=texts(text)), "surprisal"
    ) == pytest.approx(expected, abs=1e-4)


def test_word_records_are_no_input_for_accuracy_or_surprisal(tiny):
    words = surprisal(tiny("gpt2"), given=[{"text": "a hat", "pair": 1, "good": True}])
    for command in ("accuracy", "surprisal", "retention"):
        with pytest.raises(Error, match="record of one word"):
            call(command, given=words)


def test_retention_is_the_cosine_of_mean_token_states(tiny):
    tokenizer, model = plain(tiny("bert"), tf.AutoModel)
    row = {
        "context": "The pomegranate, this hat.",
        "probe": "this hat",
        "span": [1, 3],
        "mine": "kept",
    }
    with torch.no_grad():
        states = torch.cat(
            model(
                **tokenizer("The pomegranate, this hat. this hat ...", return_tensors="pt"),
                output_hidden_states=True,
            ).hidden_states
        ).numpy()
    first = states[:, 2:13].mean(1)
    rows = call("retention", "-m", tiny("bert"), "--to-end", given=[row])
    assert [(r["distance"], r["word"], r["mine"]) for r in rows] == [
        (1, "this", "kept"),
        (2, "hat", "kept"),
        (3, "this", "kept"),
        (4, "hat", "kept"),
    ]
    expected = np.array([cosine(first, states[:, place]) for place in (14, 15, 17, 18)])
    np.testing.assert_allclose(column(rows, "layers"), expected, atol=1e-5)
    np.testing.assert_allclose(column(rows, "cosine"), expected.mean(1), atol=1e-5)
    assert len(call("retention", "-m", tiny("bert"), given=[row])) == 2
