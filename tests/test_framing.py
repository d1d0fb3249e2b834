"""Each kind of model reads a text framed as in its training, checked by plain transformers."""

from pathlib import Path

import numpy as np
import pytest
import torch
import transformers as tf
from sentence_transformers import SentenceTransformer

from cce.messages import Error
from tests.helpers import call, column, failure, items, matrix, shared, texts
from tests.test_embed import ENGINES, embed
from tests.test_surprisal import chain_rule, plain, surprisal

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def own_ids(folder, text):
    return tf.AutoTokenizer.from_pretrained(folder)(text, add_special_tokens=False)["input_ids"]


def last_states(folder, ids, kind=tf.AutoModel):
    with torch.no_grad():
        return kind.from_pretrained(folder)(torch.tensor([ids])).last_hidden_state[0].numpy()


@pytest.mark.full
def test_a_chat_models_text_starts_as_a_document_does():
    def keys(*options):
        given = texts("The keys to the cabinet are here.")
        return surprisal(SMOL, "--no-boundary-correction", *options, given=given)[1]

    default, chosen = keys(), keys("--start-token", "<|im_start|>")
    assert default["surprisal"] == pytest.approx(12.5626, abs=0.005)
    assert chosen["surprisal"] == pytest.approx(22.8, abs=0.05)
    assert "start=endoftext@0" in default["signature"]
    assert "start=im_start@1" in chosen["signature"]


@pytest.mark.parametrize(
    ("name", "options", "start"),
    [
        ("xglm", (), "</s>"),
        ("alibi", (), "</s>"),
        ("chat", (), "<|endoftext|>"),
        ("appends-end", (), "<|endoftext|>"),
        ("chat-only", ("--start-token", "</s>"), "</s>"),
        ("gpt2", ("--start-token", "."), "."),
        ("gpt2", ("--start-token", "none"), None),
    ],
)
def test_the_start_token_is_the_one_before_a_document(tiny, name, options, start):
    tokenizer, model = plain(tiny(name))
    opening = [tokenizer.convert_tokens_to_ids(start)] if start else []
    expected = chain_rule(model, opening + own_ids(tiny(name), "the blue hat"))
    rows = surprisal(
        tiny(name), "--unit", "token", "--engine", "torch", *options, given=texts("the blue hat")
    )
    assert column(rows, "surprisal") == pytest.approx([None] * (not start) + expected, abs=1e-4)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("chat-only", (), "opens a chat turn.*--start-token"),
        ("gpt2", ("--start-token", "<s>"), "not one token.*endoftext"),
        ("bert", ("--start-token", "none"), "for causal models"),
    ],
)
def test_a_start_token_that_is_unknown_or_has_no_use_is_refused(tiny, name, options, message):
    for command, given in [("surprisal", texts("a hat")), ("embed", items("a hat"))]:
        with pytest.raises(Error, match=message):
            call(command, "-m", tiny(name), *options, given=given)


@pytest.mark.parametrize("call", ["surprisal --scoring visible", "retention --no-special-tokens"])
def test_a_start_token_is_refused_where_none_is_read(call):
    assert "--start-token" in failure(f"cce {call} --start-token .", "a hat", status=2)


def test_the_start_token_is_in_the_signature_and_the_cache_key(tiny):
    for command, given, field in [
        ("embed", items("red ball"), "vectors"),
        ("retention", [{"text": "a red ball", "span": [0, 1]}], "cosine"),
    ]:
        [default], [bare] = (
            call(command, "-m", tiny("gpt2"), *options, given=given)
            for options in ((), ("--start-token", "none"))
        )
        assert default["signature"] != bare["signature"]
        assert default[field] != bare[field]


@ENGINES
def test_a_decoder_that_appends_an_end_token_is_pooled_there(tiny, engine):
    folder = tiny("appends-end")
    [row] = embed(folder, "--engine", engine, "--prefix", "a ", given=items("red ball"))
    ids = tf.AutoTokenizer.from_pretrained(folder)("a red ball")["input_ids"]
    assert ids[-1] == 0
    assert abs(matrix([row]) - last_states(folder, ids)[-1]).max() < 1e-5
    assert "end=endoftext@0" in row["signature"]


@pytest.mark.parametrize(
    ("options", "entry", "read"),
    [
        ((), "red ball", " ball"),
        (("--template", "{} is"), "red ball", " ball is"),
        (("--template", "The {}"), "red ball", "The ball"),
        (("--prefix", "a: "), "red ball", "a: ball"),
        ((), "红+球", "球"),
    ],
)
def test_a_part_has_the_space_that_it_has_in_running_text(tiny, options, entry, read):
    rows = embed(tiny("gpt2"), "--pooling", "last", *options, given=items(entry))
    expected = last_states(tiny("gpt2"), [0, *own_ids(tiny("gpt2"), read)])[-1]
    assert abs(matrix(rows, "c2") - expected).max() < 1e-5
    assert ("space=before" in rows[0]["signature"]) == (read[0] in " 球")


def test_modules_on_a_byte_level_model_get_no_space(tiny):
    folder = Path(tiny.sentence_model("modules-gpt2", base="gpt2"))
    rows = embed(folder, "--prefix", "", "--engine", "torch", given=items("red ball"))
    peer = SentenceTransformer(str(folder), device="cpu")
    peer.tokenizer.pad_token = peer.tokenizer.eos_token
    assert abs(matrix(rows, "c2") - peer.encode(["ball"], prompt="")).max() < 1e-5


@pytest.mark.full
def test_neither_part_dominates_for_want_of_its_space():
    reddy = shared("data/public/reddy_90.txt")
    options = ("-m", "distilgpt2", "--pooling", "span", "--layer", 0, "--method", "add")
    dominance = np.array(column(call("check", reddy, *options), "dominance"))
    assert (dominance > 0).mean() == pytest.approx(0.46, abs=0.02)


def test_an_encoder_with_no_class_token_takes_the_mean(tiny):
    [row] = embed(tiny("t5"), "--engine", "torch", given=items("blue hat"))
    ids = tf.AutoTokenizer.from_pretrained(tiny("t5"))("blue hat")["input_ids"]
    assert abs(matrix([row]) - last_states(tiny("t5"), ids, tf.T5EncoderModel).mean(0)).max() < 1e-5
    assert "pooling=mean" in row["signature"]


@ENGINES
def test_gemma_2s_cap_on_attention_is_applied(tiny, engine):
    folder = tiny("capped")
    ids = [0, *own_ids(folder, "The blue hat is")]
    capped, uncapped = (
        chain_rule(tf.AutoModelForCausalLM.from_pretrained(folder, **settings), ids)
        for settings in ({"attn_implementation": "eager"}, {"attn_logit_softcapping": None})
    )
    rows = surprisal(folder, "--unit", "token", "--engine", engine, given=texts("The blue hat is"))
    assert column(rows, "surprisal") == pytest.approx(capped, abs=1e-4)
    assert capped != pytest.approx(uncapped, abs=0.01)


@ENGINES
@pytest.mark.parametrize("name", ["gemma", "gemma2", "llama"])
def test_a_bidirectional_decoder_is_an_encoder(tiny, name, engine):
    folder = tiny(f"bidirectional-{name}")
    with pytest.raises(Error, match=f"{name} is a decoder that is set to bidirectional"):
        surprisal(folder, given=texts("a hat"))
    [row] = embed(folder, "--engine", engine, given=items("red ball"))
    model = tf.AutoModel.from_pretrained(folder, attn_implementation="eager")  # which caps
    ids = torch.tensor([own_ids(folder, " red ball")])
    sees_all = torch.zeros(1, 1, ids.shape[1], ids.shape[1])
    expected = model(ids, attention_mask=sees_all).last_hidden_state[0].mean(0)
    assert abs(matrix([row]) - expected.detach().numpy()).max() < 1e-5


def test_a_decoder_that_sees_ahead_is_refused_though_no_setting_says_so(tiny, monkeypatch):
    monkeypatch.setattr(tf.LlamaConfig, "is_causal", False, raising=False)
    monkeypatch.setattr("cce.models.huggingface.inspection.model._attention", lambda config: None)
    with pytest.raises(Error, match="its attention is bidirectional"):
        surprisal(tiny("llama"), "--engine", "torch", given=texts("a hat"))


@ENGINES
@pytest.mark.parametrize("name", ["mamba", "rwkv"])
def test_layer_0_of_a_recurrent_model_is_its_embedding_layer(tiny, name, engine):
    model = tf.AutoModel.from_pretrained(tiny(name))
    ids = torch.tensor([[0, *own_ids(tiny(name), " red ball")]])
    with torch.no_grad():
        result = model(ids, output_hidden_states=True)
        layers = [model.embeddings(ids), *result.hidden_states[:2], result.last_hidden_state]
    expected = torch.cat(layers)[:, -1].numpy()
    for layer, chosen in [("all", [0, 1, 2, 3]), ("1", [1])]:
        rows = embed(tiny(name), "--layer", layer, "--engine", engine, given=items("red ball"))
        assert abs(matrix(rows) - expected[chosen]).max() < 1e-5


def test_mamba_gives_the_chain_rule(tiny):
    expected = chain_rule(plain(tiny("mamba"))[1], [0, *own_ids(tiny("mamba"), "The blue hat")])
    rows = surprisal(
        tiny("mamba"), "--unit", "token", "--engine", "torch", given=texts("The blue hat")
    )
    assert column(rows, "surprisal") == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("name", "unknown"), [("bert", "字"), ("bert", "a" * 101), ("t5", "7"), ("gpt2", None)]
)
def test_a_vector_with_the_unknown_token_is_marked_from_the_cache_too(tiny, capsys, name, unknown):
    given = items("red ball", f"red {unknown or '字'}")
    for _ in range(2):
        rows = call("check", "-m", tiny(name), "--method", "add", "--engine", "torch", given=given)
        assert [row.get("unknown_token") for row in rows] == [None, unknown and True]
        assert ("unknown_token: true" in capsys.readouterr().err) == bool(unknown)
