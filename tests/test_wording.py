"""The model reads the text that the user meant, and that text alone is scored."""

from pathlib import Path

import numpy as np
import pytest
import torch
import transformers as tf

from cce.datasets.options import Wording
from cce.datasets.stimuli import Stimulus
from cce.messages import Error
from cce.records.record import Record
from tests.helpers import call, column, cosine, failure, shared, texts
from tests.test_framing import SMOL, own_ids
from tests.test_surprisal import chain_rule, plain, surprisal

UNCORRECTED = "--no-boundary-correction"


def bits(*values):
    return pytest.approx(list(values), abs=0.005)


def fault(name, *options):
    path = shared(f"inputs/faults/{name}")
    return call("surprisal", path, "-m", "distilgpt2", UNCORRECTED, *options)


def token_bits(folder, text):
    return chain_rule(plain(folder)[1], [0, *own_ids(folder, text)])


@pytest.mark.full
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


@pytest.mark.full
def test_a_context_is_read_and_not_scored():
    assert column(fault("context.csv", "--context", "context"), "surprisal") == bits(4.4201, 9.7632)
    sentences = fault("context.csv", "--context", "context", "--unit", "sentence")
    assert column(sentences, "surprisal") == bits(21.3252, 25.9871)
    assert "context=context" in sentences[0]["signature"]


@pytest.mark.parametrize(
    "call_",
    [
        "surprisal",
        "surprisal --skip-invalid",
        "surprisal --pair sentence,other",
        "surprisal --words sentence",
        "retention --span 0,1",
    ],
)
def test_a_context_beside_a_text_must_be_asked_for_or_left_out(call_):
    given = [{"Context": "It rained.", "sentence": "A hat", "other": "A cat", "probe": "Was it?"}]
    with pytest.raises(Error, match=r"line 1.*--context context.*--context none"):
        call(*call_.split(), given=given)


@pytest.mark.full
def test_with_no_context_the_sentence_is_scored_alone():
    rows = fault("question.csv", "--columns", "text=sentence", "--context", "none")
    alone = surprisal("distilgpt2", UNCORRECTED, given=texts("The cat sat on the mat."))
    assert column(rows, "word") == column(alone, "word")
    assert column(rows, "surprisal") == bits(*column(alone, "surprisal"))


@pytest.mark.parametrize("name", ["gpt2", "bert"])
@pytest.mark.parametrize(
    ("context", "text", "whole"),
    [
        ("They saw it.", "The hat is", "They saw it. The hat is"),
        ("They saw:\r\n", "The hat is", "They saw:\nThe hat is"),
        (None, "The hat is", "The hat is"),
    ],
)
def test_positions_count_from_the_text(tiny, name, context, text, whole):
    given = [{"before": context, "text": text}]
    rows = surprisal(tiny(name), "--context", "before", given=given)
    expected = surprisal(tiny(name), given=texts(whole))[-3:]
    assert column(rows, "position") == [0, 1, 2]
    assert column(rows, "surprisal") == bits(*column(expected, "surprisal"))
    [kept], [joined] = (
        call("retention", "-m", tiny(name), *options, given=stimuli)
        for options, stimuli in [
            (("--span", "0,1", "--context", "before"), given),
            (("--span", "-3,-2"), texts(whole)),
        ]
    )
    assert kept["layers"] == pytest.approx(joined["layers"], abs=1e-5)


def test_a_target_is_sought_in_the_text_and_not_its_context(tiny):
    row = {"sentence": "A hat.", "reply": "The hat.", "target": "hat"}
    options = ("--context", "sentence", "--columns", "text=reply", UNCORRECTED)
    [scored] = surprisal(tiny("gpt2"), *options, given=[row])
    assert [scored["surprisal"]] == bits(token_bits(tiny("gpt2"), "A hat. The hat")[-1])


def test_a_corpus_is_read_after_its_context(tiny):
    given = [{"context": "They saw it.", "word": "The"}, {"context": None, "word": "hat"}]
    rows = surprisal(tiny("gpt2"), "--words", "word", "--context", "context", given=given)
    expected = surprisal(tiny("gpt2"), given=texts("They saw it. The hat"))[-2:]
    assert column(rows, "surprisal") == bits(*column(expected, "surprisal"))


@pytest.mark.parametrize("option", ["--context", "--then"])
@pytest.mark.parametrize("content", ["text\nA hat\n", '{"text": "A hat"}\n', "A hat\nA cat\n"])
def test_a_named_column_that_is_absent_is_an_error(option, content):
    Path("stimuli").write_text(content)
    with pytest.raises(Error, match="absent"):
        call("surprisal", "stimuli", option, "absent")


@pytest.mark.full
@pytest.mark.parametrize(
    ("suite", "options", "expected"),
    [
        (
            "anaphor_gender_agreement",
            "--pair one_prefix_word_good,one_prefix_word_bad --context one_prefix_prefix",
            0.94,
        ),
        (
            "animate_subject_trans",
            "--pair two_prefix_prefix_good,two_prefix_prefix_bad --then two_prefix_word",
            0.50,
        ),
    ],
)
def test_blimps_prefix_methods(suite, options, expected):
    path = shared(f"data/public/{suite}.jsonl")
    scored = call("surprisal", path, "-m", "distilgpt2", *options.split())
    [summary] = call("accuracy", given=scored)
    assert (summary["n"], summary["accuracy"]) == (100, pytest.approx(expected))


@pytest.mark.parametrize(
    ("fields", "options", "ends"),
    [
        ({"target": "is"}, (), " is"),
        ({}, ("--target", "-2"), " is"),
        ({"word": "hat", "cue": "So"}, ("--then", "word", "--context", "cue"), " is lovely. hat"),
    ],
)
def test_a_pair_is_scored_where_it_is_pointed(tiny, fields, options, ends):
    row = {"a": "The hat is lovely.", "b": "The lamp is lovely."} | fields
    rows = surprisal(tiny("gpt2"), "--pair", "a,b", UNCORRECTED, *options, given=[row])
    start = "So " if "cue" in row else ""
    expected = [token_bits(tiny("gpt2"), f"{start}The {n}{ends}")[-1] for n in ("hat", "lamp")]
    assert column(rows, "surprisal") == bits(*expected)


def test_the_users_columns_come_back_whatever_their_names(tiny):
    row = {"context": "high", "text": "The hat", "target": "is", "foil": "are"}
    options = ("--pair", "target,foil", "--context", "text", UNCORRECTED)
    good, bad = surprisal(tiny("gpt2"), *options, given=[row])
    assert [good["surprisal"]] == bits(token_bits(tiny("gpt2"), "The hat is")[-1])
    kept = {"context": "high", "input_text": "The hat", "input_target": "is", "foil": "are"}
    assert bad.items() >= (kept | {"text": "are"}).items()
    assert not any(name.startswith("-") for name in bad)


@pytest.mark.full
@pytest.mark.parametrize(
    ("model", "stopped", "bare"),
    [("distilbert-base-uncased", 1.84, 3.29), ("distilgpt2", 2.77, 3.07)],
)
def test_a_target_that_ends_its_text_is_scored_before_a_full_stop(model, stopped, bare):
    given = texts("She drank a cup of tea", "She drank a cup of tea.")
    rows = surprisal(model, "--target", "tea", given=given)
    unended = surprisal(model, "--target", "tea", "--ending", "", given=given)
    assert column(rows + unended, "surprisal") == bits(stopped, stopped, bare, stopped)
    assert rows[0]["text"] == "She drank a cup of tea"
    assert rows[0]["signature"] != unended[0]["signature"]


@pytest.mark.parametrize(
    ("fields", "ending", "read"),
    [
        ({"text": "a red hat", "target": 1}, None, "a red hat"),
        ({"text": "a red hat", "target": 1, "reference": 2}, None, "a red hat."),
        ({"text": 'a "hat"', "target": 1}, None, 'a "hat"'),
        ({"text": "a hat !", "target": -1}, None, "a hat !"),
        ({"text": "喝 茶", "target": -1}, None, "喝 茶。"),
        ({"text": "a hat", "target": 1}, "?", "a hat?"),
        ({"context": "So", "probe": "a hat"}, None, "So a hat ..."),
        ({"context": "So", "probe": "a hat"}, "", "So a hat"),
    ],
)
def test_what_follows_a_text(fields, ending, read):
    assert Stimulus(Record(fields), Wording(ending=ending)).aimed().text == read


def chat_ids(name, turn, reply):
    """The template's own tokens up to the reply's end, and how many of them are the reply's."""
    tokenizer = plain(name)[0]
    messages = [{"role": "user", "content": turn}, {"role": "assistant", "content": reply}]
    whole = tokenizer.apply_chat_template(messages, tokenize=False)
    opening, ids = (
        own_ids(name, text)
        for text in (whole[: whole.rindex(reply)].rstrip(" "), whole[: whole.rindex(reply)] + reply)
    )
    return ids, len(ids) - len(opening)


@pytest.mark.parametrize(
    "name", [pytest.param(SMOL, marks=pytest.mark.full), "chat", "chat-only", "chat-sentencepiece"]
)
def test_a_chat_is_framed_by_the_models_own_template(tiny, name):
    name = name if name == SMOL else tiny(name)
    given = [{"context": "What is blue?", "text": "the hat is"}]
    options = ("-m", name, "--chat", "--engine", "torch")
    ids, count = chat_ids(name, "What is blue?", "the hat is")
    rows = call("surprisal", *options, "--unit", "token", given=given)
    assert column(rows, "surprisal") == bits(*chain_rule(plain(name)[1], ids)[-count:])
    assert "chat=" in rows[0]["signature"]
    [kept] = call("retention", *options, "--span", "1,2", given=given)
    states = plain(name)[1](torch.tensor([ids]), output_hidden_states=True).hidden_states
    hat, last = np.swapaxes(torch.cat(states).detach().numpy()[:, -2:], 0, 1)
    assert kept["layers"] == pytest.approx(cosine(hat, last).tolist(), abs=1e-4)


def test_a_turn_that_spells_a_special_token_is_text(tiny):
    given = [{"context": "Hi", "text": "<turn>"}]
    [row] = surprisal(tiny("chat"), "--chat", "--engine", "torch", given=given)
    assert row["n_tokens"] >= 4


@pytest.mark.parametrize(
    ("name", "row", "message"),
    [
        ("gpt2", {"context": "Hi"}, "chat template"),
        ("bert", {"context": "Hi"}, "chat template"),
        ("chat", {"context": " "}, "context is empty"),
        ("chat", {}, "no field 'context'"),
    ],
)
def test_a_chat_needs_a_template_and_a_turn(tiny, name, row, message):
    with pytest.raises(Error, match=message):
        surprisal(tiny(name), "--chat", given=[row | {"text": "a hat"}])


@pytest.mark.parametrize(
    "other", ["surprisal --stride 9", "surprisal --context none", "retention --start-token none"]
)
def test_options_that_would_break_a_chats_frame_are_refused(other):
    assert "--chat excludes" in failure(f"cce {other} --chat", "a hat", status=2)


@pytest.mark.parametrize(
    ("text", "target", "meant"),
    [
        ("我喜欢吃苹果。", "苹果", (4, 6)),
        ("我的iPhone很好", "iphone", (2, 8)),
        ("ฉันกินข้าว", "กิน", (3, 6)),
        ("我的iPhone很好", "Phone", "not in the text"),
        ("ฉันกินข้าว", "ก", "not in the text"),
        ("苹果。 我吃苹果。", "苹果", "2 times.*--words"),
    ],
)
def test_a_target_is_found_inside_a_script_without_spaces(text, target, meant):
    stimulus = Stimulus(Record({"text": text, "target": target}), Wording())
    if isinstance(meant, str):
        with pytest.raises(Error, match=meant):
            stimulus.aimed()
    else:
        assert stimulus.aimed().targets == [meant]


@pytest.mark.full
@pytest.mark.parametrize("name", ["bert", "roberta-base"])
def test_a_masked_model_hides_the_target_and_no_more(tiny, name):
    name = tiny(name) if name == "bert" else name
    before, target, after = "我喜欢吃", "苹果", "和香蕉。"
    tokenizer, model = plain(name, tf.AutoModelForMaskedLM)
    ids = tokenizer(before + target + after)["input_ids"]
    start, stop = (1 + len(own_ids(name, text)) for text in (before, before + target))
    expected = 0
    for place in range(start, stop):
        masked = ids[:place] + [tokenizer.mask_token_id] * (stop - place) + ids[stop:]
        log_p = model(torch.tensor([masked])).logits[0, place].log_softmax(-1)
        expected -= log_p[ids[place]].item() / np.log(2)
    options = (name, "--engine", "torch")
    [found] = surprisal(*options, "--target", target, given=texts(before + target + after))
    rows = surprisal(*options, "--words", "text", given=texts(before, target, after))
    assert column([found, rows[1]], "surprisal") == bits(expected, expected)


@pytest.mark.parametrize("name", ["gpt2", "bert", "xglm"])
def test_tokens_are_shown_as_the_text_has_them(tiny, name):
    text = "The naïve 苹果\nhat 🎉"
    rows = surprisal(tiny(name), "--unit", "token", "--engine", "torch", given=texts(text))
    assert column(rows, "token_id") == own_ids(tiny(name), text)
    for word in text.split():
        assert "".join(row["token"] for row in rows if row["word"] == word).strip() == word


@pytest.mark.full
@pytest.mark.parametrize("dropped", [None, "reference_word"])
def test_adjusted_is_not_compared_across_different_reference_words(dropped):
    scored = [{k: v for k, v in row.items() if k != dropped} for row in fault("two-probes.csv")]
    for command in (["accuracy"], ["accuracy", "--skip-invalid"], ["plot", "surprisal", "--data"]):
        with pytest.raises(Error, match=r"differ, 'are' and 'is'.*--field surprisal"):
            call(*command, given=scored)
    assert call("accuracy", "--field", "surprisal", given=scored)[0]["n"] == 1
