"""Local models' vectors against sentence-transformers and plain transformers."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers as tf
from sentence_transformers import SentenceTransformer

from cce.messages import Error
from cce.models.huggingface.engines.onnx_engine import OnnxEngine
from cce.models.huggingface.engines.torch_engine import TorchEngine
from tests.helpers import MINILM, call, column, failure, items, matrix, output, shell

PHRASES = [
    "red ball",
    "hot+dog",
    "book+store",
    "magenta pomegranate",
    "Blue Hat",
    "the lovely red + lamp",
]
ENGINES = pytest.mark.parametrize("engine", ["onnx", "torch"])


def embed(model, *options, given=None):
    return call("embed", "-m", model, "--no-cache", *options, given=given or items(*PHRASES))


def states(folder, text, start=()):
    tokenizer, model = (
        tf.AutoTokenizer.from_pretrained(folder),
        tf.AutoModel.from_pretrained(folder),
    )
    ids = [*start, *tokenizer(text)["input_ids"]]
    with torch.no_grad():
        return [
            layer[0].numpy()
            for layer in model(torch.tensor([ids]), output_hidden_states=True).hidden_states
        ]


def assert_equals_peer(model, *options, given=None):
    peer = SentenceTransformer(model, device="cpu")
    for batch in ("1", "512"):
        rows = embed(model, "--batch-tokens", batch, *options, given=given)
        for role in ("compound", "c1", "c2"):
            assert abs(matrix(rows, role) - peer.encode(column(rows, role))).max() < 1e-5


@pytest.mark.full
@pytest.mark.parametrize(
    "model", [MINILM, "sentence-transformers/all-mpnet-base-v2", "intfloat/e5-small-v2"]
)
def test_real_models_equal_sentence_transformers(model):
    assert_equals_peer(
        model, given=items(*PHRASES, "naïve piñata", "very " * 100 + "long + phrase")
    )


@pytest.mark.parametrize(
    ("pooling", "include_prompt", "base"),
    [
        ("mean", True, "bert"),
        (
            ("cls", "max", "mean", "mean_sqrt_len_tokens", "weightedmean", "lasttoken"),
            False,
            "bert",
        ),
        ("mean", True, "t5"),
    ],
)
@ENGINES
def test_dense_layers_and_a_default_prompt_equal_sentence_transformers(
    tiny, pooling, include_prompt, base, engine
):
    model = tiny.sentence_model(
        f"modules-{base}-{include_prompt}-{engine}", pooling, include_prompt, base
    )
    assert_equals_peer(model, "--engine", engine)


def test_a_prefix_replaces_the_prompt_and_a_pooling_the_modules(tiny):
    model = tiny.sentence_model("replaced")
    rows = embed(model, "--prefix", "a hat: ")
    expected = SentenceTransformer(model).encode(column(rows, "compound"), prompt="a hat: ")
    assert abs(matrix(rows) - expected).max() < 1e-5
    assert (
        abs(matrix(embed(model, "--pooling", "cls"))[0] - states(model, "red ball")[-1][0]).max()
        < 1e-5
    )


def test_a_module_that_cce_cannot_run_is_refused_not_skipped(tiny):
    folder = Path(tiny.sentence_model("odd"))
    modules = json.loads((folder / "modules.json").read_text())
    modules[2]["type"] = "their_package.Dense"
    (folder / "modules.json").write_text(json.dumps(modules))
    with pytest.raises(Error, match="their_package"):
        embed(folder)


@ENGINES
@pytest.mark.parametrize(
    ("pooling", "pool"),
    [
        (None, lambda s: s[0]),
        ("mean", lambda s: s.mean(0)),
        ("last", lambda s: s[-1]),
        ("span", lambda s: s[1:-1].mean(0)),
    ],
)
def test_each_pooling_at_each_layer(tiny, pooling, pool, engine):
    rows = embed(
        tiny("bert"),
        "--layer",
        "all",
        "--engine",
        engine,
        *(["--pooling", pooling] if pooling else []),
        given=items("magenta pomegranate"),
    )
    assert column(rows, "layer") == [0, 1, 2, 3]
    assert (
        abs(matrix(rows) - list(map(pool, states(tiny("bert"), "magenta pomegranate")))).max()
        < 1e-5
    )


@ENGINES
@pytest.mark.parametrize("name", ["gpt2", "llama"])
def test_a_decoder_gets_one_start_token_and_a_cut_stack_no_final_norm(tiny, name, engine):
    start = [0] * (name == "gpt2")
    expected = [layer[-1] for layer in states(tiny(name), " red ball", start)]
    for layers, chosen in [("all", [0, 1, 2, 3]), ("1", [1]), ("2,0", [0, 2]), ("-1", [3])]:
        rows = embed(tiny(name), "--layer", layers, "--engine", engine, given=items("red ball"))
        assert column(rows, "layer") == chosen
        assert abs(matrix(rows) - [expected[layer] for layer in chosen]).max() < 1e-5


def test_a_range_of_layers_is_their_mean(tiny):
    arguments = (tiny("bert"), "--pooling", "mean", "--layer")
    rows = embed(*arguments, "1-2,all,-2--1,1-1", given=items("red ball"))
    last = len(states(tiny("bert"), "red ball")) - 1
    assert column(rows, "layer") == [
        *range(last + 1),
        *dict.fromkeys(["1-2", f"{last - 1}-{last}"]),
    ]
    assert abs(matrix(rows)[last + 1] - matrix(rows)[1:3].mean(0)).max() < 1e-5
    with pytest.raises(Error, match="runs backwards"):
        embed(*arguments, "2-1", given=items("red ball"))


def test_a_template_and_a_context_pool_the_compounds_own_tokens(tiny):
    model = tiny("bert")
    framed = embed(model, "--template", "They saw the {}.", given=items("red ball"))
    assert (
        abs(matrix(framed)[0] - states(model, "They saw the red ball.")[-1][4:6].mean(0)).max()
        < 1e-5
    )
    assert abs(matrix(framed, "c2")[0] - states(model, "They saw the ball.")[-1][4]).max() < 1e-5
    row = {"compound": "hot dog", "sentence": 'They saw "Hot-dogs" today.', "form": "hot dogs"}
    placed = embed(model, "--context", "sentence", "--surface", "form", given=[row])
    assert abs(matrix(placed)[0] - states(model, row["sentence"])[-1][4:8].mean(0)).max() < 1e-5
    assert abs(matrix(placed, "c1")[0] - states(model, "hot")[-1][1]).max() < 1e-5


@pytest.mark.parametrize(
    ("sentence", "message"),
    [("The hot cats sleep.", "not in its sentence"), ("A hot dog is a hot dog.", "occurs 2 times")],
)
def test_a_compound_must_be_in_its_sentence_once(tiny, sentence, message):
    rows = [{"compound": "hot dog", "s": "A hot dog."}, {"compound": "hot dog", "s": sentence}]
    with pytest.raises(Error, match=f"line 2.*{message}"):
        embed(tiny("bert"), "--context", "s", given=rows)
    assert len(embed(tiny("bert"), "--context", "s", "--skip-invalid", given=rows)) == 1


@ENGINES
def test_clip_equals_get_text_features(tiny, engine):
    rows = embed(tiny("clip"), "--engine", engine)
    tokens = tf.AutoTokenizer.from_pretrained(tiny("clip"))(
        column(rows, "compound"), padding=True, return_tensors="pt"
    )
    expected = tf.CLIPModel.from_pretrained(tiny("clip")).get_text_features(**tokens).pooler_output
    assert abs(matrix(rows) - expected.detach().numpy()).max() < 1e-5


def test_a_long_text_is_refused_not_truncated(tiny):
    with pytest.raises(Error, match=r"line 2.*has 53 tokens.*reads 48"):
        embed(tiny("bert"), given=items("red ball", "red " * 50 + "+ ball"))


def test_alternatives_are_scored_like_methods(tiny):
    row = {"compound": "red ball", "alternatives": {"same": "red ball", "gloss": "the ball is red"}}
    scores = call(
        "score", given=call("compose", "--method", "add", given=embed(tiny("bert"), given=[row]))
    )
    assert column(scores, "method") == ["add", "same", "gloss"]
    assert scores[1]["cosine"] == pytest.approx(1)
    assert scores[2]["cosine"] < 0.999


def test_embedding_an_old_stream_again_gives_each_item_once(tiny):
    given = items("red ball", "hot dog", "red ball")
    old = call(
        "score",
        given=call(
            "compose", given=embed(tiny("bert"), "-m", tiny("gpt2"), "--layer", "1,2", given=given)
        ),
    )
    assert embed(tiny("gpt2"), given=old) == embed(tiny("gpt2"), given=given)


@pytest.fixture
def texts_run(monkeypatch):
    """The number of texts in each forward pass."""
    counts = []
    for engine in (OnnxEngine, TorchEngine):

        def counting(self, feed, run=engine.run):
            counts.append(len(feed["ids"]))
            return run(self, feed)

        monkeypatch.setattr(engine, "run", counting)
    return counts


def test_the_cache_is_keyed_by_all_that_decides_a_vector(tiny, empty_cache, texts_run):
    model = shutil.copytree(tiny("bert"), "model")

    def computed(*options):
        texts_run.clear()
        rows = call(
            "embed", "-m", model, "--engine", "torch", *options, given=items("red ball", "red hat")
        )
        return sum(texts_run), rows

    count, first = computed()
    assert count == 5
    assert computed() == (0, first) == computed("--batch-tokens", 7, "--device", "cpu")
    assert computed("--layer", 3)[0] == 0
    signatures = {first[0]["signature"]}
    for options in [
        ("--pooling", "mean"),
        ("--prefix", "a "),
        ("--template", "a {}"),
        ("--template", "{} a"),
        ("--dtype", "bfloat16"),
    ]:
        count, rows = computed(*options)
        assert count == 5
        assert not np.array_equal(matrix(rows), matrix(first))
        signatures.add(rows[0]["signature"])
    assert len(signatures) == 6
    assert computed("--no-cache")[0] == 5
    os.utime("model/model.safetensors", (0, 0))
    assert computed()[0] == 0
    with open("model/config.json", "a") as file:
        file.write("\n")
    assert computed()[0] == 5


def test_a_damaged_export_is_made_anew(tiny, empty_cache):
    expected = embed(tiny("bert"))
    [weights] = empty_cache.glob("models/*/states-*/*.bin")
    weights.write_bytes(bytes(weights.stat().st_size))
    assert embed(tiny("bert")) == expected


def test_an_export_that_gives_other_numbers_is_not_used(tiny, empty_cache, monkeypatch, capsys):
    monkeypatch.setattr(
        OnnxEngine,
        "run",
        lambda self, feed, run=OnnxEngine.run: [1.01 * part for part in run(self, feed)],
    )
    assert embed(tiny("bert")) == embed(tiny("bert"), "--engine", "torch")
    assert "other numbers" in capsys.readouterr().err


def test_a_warm_check_reads_well_and_imports_nothing_heavy():
    output("cce check warm+up")
    done = shell(
        'python -X importtime -m cce check --no-cache "red ball" hot+dog bookstore --format table'
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.decode().splitlines()}
    assert "onnxruntime" in imported
    assert imported.isdisjoint({"torch", "transformers", "scipy", "h5py", "matplotlib"})
    page = done.stdout.decode()
    said = ("like its parts", "book + store (guessed)", "this model's vector is a function")
    assert all(words in page for words in said)
    assert "compositional" not in page


def test_check_is_the_pipeline():
    stages = "cce data sanc | cce embed | cce compose | cce score"
    assert output("cce data sanc | cce check") == output(stages)
    assert output("cce data sanc | cce check --summary") == output(stages + " | cce jsdiv")


@pytest.mark.full
def test_no_models_own_code_runs_unless_it_is_trusted(tiny):
    folder = Path(shutil.copytree(tiny("bert"), "custom"))
    config = json.loads((folder / "config.json").read_text())
    config |= {
        "model_type": "custom",
        "auto_map": {"AutoConfig": "own.Config", "AutoModel": "own.Model"},
    }
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "own.py").write_text(
        "import pathlib, transformers\npathlib.Path('ran').touch()\n"
        "class Config(transformers.BertConfig):\n    model_type = 'custom'\n"
        "class Model(transformers.BertModel):\n    config_class = Config\n"
    )
    assert "--trust-remote-code" in failure("cce check a+b -m custom", "y\n")
    assert not Path("ran").exists()
    output("cce check a+b -m custom --trust-remote-code", HF_MODULES_CACHE="modules")
    assert Path("ran").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-m no-such-org/no-such-model", "cannot get the model"),
        ("-m ./nowhere", "not a folder"),
        ("-m cohere:embed", "the prefixes are"),
        ("--layer 7", "it has 0 to 6"),
        ("--no-cache --device abacus", "--device abacus"),
    ],
)
def test_a_model_that_cannot_be_used_gets_one_line(options, message):
    assert message in failure(f"cce check a+b {options}")
