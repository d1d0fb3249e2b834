"""Models that are offline, gated, too large or unusual, and the remedies that messages offer."""

import json
import random
import re
import shutil
from hashlib import sha1
from pathlib import Path

import huggingface_hub as hub
import numpy as np
import pytest
import safetensors.torch
import torch
import transformers as tf
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import modules
from werkzeug import Response

from tests.helpers import MINILM, failure, matrix, output, records
from tests.test_framing import own_ids
from tests.test_surprisal import chain_rule


@pytest.fixture
def plain_download(empty_cache, monkeypatch):
    """Put a model in a cache of its own, as plain transformers leaves it."""

    def download(name):
        tf.AutoModel.from_pretrained(name), tf.AutoTokenizer.from_pretrained(name)
        snapshot = Path(hub.hf_hub_download(name, "config.json")).parent
        folder = Path("hub", snapshot.parents[1].name)
        shutil.copytree(snapshot.parents[1] / "refs", folder / "refs")
        of_modules = shutil.ignore_patterns("modules.json", "*sentence*", "[0-9]_*")
        shutil.copytree(snapshot, folder / "snapshots" / snapshot.name, ignore=of_modules)
        monkeypatch.setenv("HF_HUB_CACHE", str(Path("hub").resolve()))
        monkeypatch.setenv("CCE_ENGINE", "torch")

    return download


@pytest.mark.full
def test_offline_it_is_an_error_not_to_know_whether_there_are_modules(plain_download):
    plain_download(MINILM)
    command = "cce check book+store --method add"
    assert "once online, or choose a --pooling" in failure(command, HF_HUB_OFFLINE="1")
    [chosen] = records(command + " --pooling cls", HF_HUB_OFFLINE="1")
    [online], [offline] = records(command), records(command + " --no-cache", HF_HUB_OFFLINE="1")
    assert chosen["cosine"] == pytest.approx(0.893, abs=0.001)
    assert offline["cosine"] == online["cosine"] == pytest.approx(0.729, abs=0.001)


@pytest.mark.full
def test_offline_surprisal_needs_no_word_of_modules(plain_download):
    plain_download("distilgpt2")
    assert len(records("cce surprisal -m distilgpt2", "a hat", HF_HUB_OFFLINE="1")) == 2


@pytest.mark.parametrize("open_files", [(), ("config.json", "tokenizer_config.json")])
def test_a_gated_model_names_the_login(tiny, httpserver, empty_cache, open_files):
    """As on the hub, anyone may list a gated model's files."""
    commit, files = "0" * 40, {file.name: file for file in Path(tiny("gpt2")).iterdir()}

    def answer(request):
        name = request.path.rpartition("/")[2]
        if "/tree/" in request.path:
            listed = [{"type": "file", "path": n, "size": 1, "oid": "1"} for n in files]
            return Response(json.dumps([] if "additional" in name else listed))
        if request.path.startswith("/api/"):
            siblings = [{"rfilename": name} for name in files]
            return Response(json.dumps({"id": "a/b", "sha": commit, "siblings": siblings}))
        if name in open_files:
            data = files[name].read_bytes()
            return Response(data, headers={"X-Repo-Commit": commit, "ETag": sha1(data).hexdigest()})
        return Response("restricted", 401, {"X-Error-Code": "GatedRepo"})

    httpserver.expect_request(re.compile(".*")).respond_with_handler(answer)
    environment = {"HF_ENDPOINT": httpserver.url_for("").rstrip("/"), "HF_HOME": "home"}
    assert "gated; accept its terms" in failure("cce surprisal -m a/b", "a hat", **environment)
    assert "login" in output("hf auth login --help")


def test_a_timeout_of_years_is_no_crash():
    waits = dict.fromkeys(["HF_HUB_ETAG_TIMEOUT", "HF_HUB_DOWNLOAD_TIMEOUT"], "1500000000")
    command = f"cce embed -m {MINILM} --dry-run"
    [plan] = records(command, "red ball", HF_HUB_CACHE="hub", CCE_CACHE_DIR="cache", **waits)
    assert plan["to_send"] == 3


@pytest.mark.full
@pytest.mark.parametrize("engine", ["onnx", "torch"])
def test_running_out_of_memory_names_the_batch_size_and_that_helps(tiny, engine):
    """One batch of these texts needs more than the process may have, and a small batch does not."""
    words = "the blue hat near this lamp is lovely".split()
    sentences = [" ".join(random.Random(n).choices(words, k=40)) for n in range(40)]
    command = f"cce surprisal -m {tiny('wide-bert')} --unit sentence --engine {engine}"
    output(command, "a hat")
    limited = f"ulimit -d 2000000; OMP_NUM_THREADS=1 {command} --batch-tokens"
    given = "\n".join(sentences)
    assert "out of memory; lower --batch-tokens" in failure(f"{limited} 1000000", given)
    assert len(records(f"{limited} 500", given)) == 40


OWN_CODE = """
import torch, transformers

class Config(transformers.PreTrainedConfig):
    model_type = "own"

class Model(transformers.PreTrainedModel):
    config_class = Config

    def __init__(self, config):
        super().__init__(config)
        self.embed = torch.nn.Embedding(config.vocab_size, 8)
        self.mix, self.out = torch.nn.Linear(8, 8), torch.nn.Linear(8, config.vocab_size)
        self.post_init()

    def forward(self, input_ids, **_):
        first = self.embed(input_ids)
        last = self.mix(first.cumsum(1)).tanh()
        return transformers.modeling_outputs.CausalLMOutput(
            logits=self.out(last), hidden_states=(first, last)
        )
"""


def with_own_code(source, code, **settings):
    folder = Path(shutil.copytree(source, "custom"))
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | settings))
    (folder / "own.py").write_text(code)


@pytest.mark.full
def test_trusting_a_model_that_offers_only_its_head_works(tiny, monkeypatch):
    monkeypatch.setenv("HF_MODULES_CACHE", "modules")
    classes = {"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.Model"}
    with_own_code(tiny("gpt2"), OWN_CODE, model_type="own", auto_map=classes, architectures=["M"])
    config = json.loads(Path("custom/config.json").read_text()) | {"n_layer": 1}
    Path("custom/config.json").write_text(json.dumps(config))
    own = {"__name__": __name__}
    exec(OWN_CODE, own)
    model = own["Model"](own["Config"](vocab_size=config["vocab_size"], initializer_range=1))
    safetensors.torch.save_model(model, "custom/model.safetensors")
    assert "--trust-remote-code" in failure("cce surprisal -m custom", "a hat")
    options = "-m custom --trust-remote-code"
    ids = [0, *own_ids(tiny("gpt2"), " red ball")]
    [row] = records(f"cce embed {options}", "red ball")
    expected = model(torch.tensor([ids])).hidden_states[-1][0, -1].detach().numpy()
    assert abs(matrix([row]) - expected).max() < 1e-5
    [row] = records(f"cce surprisal {options} --unit sentence", "red ball")
    ids = [0, *own_ids(tiny("gpt2"), "red ball")]
    assert row["surprisal"] == pytest.approx(sum(chain_rule(model, ids)), abs=1e-4)


@pytest.mark.full
def test_what_a_models_own_code_gives_is_kept_apart_from_transformers(tiny, monkeypatch):
    monkeypatch.setenv("HF_MODULES_CACHE", "modules")
    code = (
        "import transformers\nclass Model(transformers.BertModel):\n"
        "    def forward(self, input_ids, **more):\n"
        "        return super().forward(input_ids + 1, **more)\n"
    )
    with_own_code(tiny("bert"), code, auto_map={"AutoModel": "own.Model"})
    [usual], [own] = (
        records(f"cce embed -m custom {trust}", "red ball") for trust in ("", "--trust-remote-code")
    )
    assert usual["vectors"] != own["vectors"]
    assert own["signature"] == usual["signature"].replace(",pooling", ",code=own,pooling")


def brought_as_a_file(model):
    """Follow the remedy: list the texts, embed them elsewhere, and bring the matrix."""
    output("cce embed --list-texts -o texts.txt", "red ball")
    np.save("mine.npy", model.encode(Path("texts.txt").read_text().splitlines()))
    return records("cce embed -m static:mine.npy --keys texts.txt", "red ball")


@pytest.mark.full
def test_both_remedies_for_an_unsupported_module_work(tiny):
    stack = [modules.Transformer(tiny("bert")), modules.CNN(32, 4), modules.Pooling(12)]
    model = SentenceTransformer(modules=stack, device="cpu")
    model.save("cnn", create_model_card=False)
    assert re.search("CNN.*--pooling.*static:FILE", failure("cce embed -m cnn", "red ball"))
    pooled, base = (
        records(f"cce embed -m {name} --pooling mean --engine torch", "red ball")
        for name in ("cnn", tiny("bert"))
    )
    assert abs(matrix(pooled) - matrix(base)).max() < 1e-6
    assert abs(matrix(brought_as_a_file(model)) - model.encode(["red ball"])).max() < 1e-6


def test_a_model_with_no_network_is_offered_only_the_remedy_that_works(tiny):
    table = modules.StaticEmbedding(tf.AutoTokenizer.from_pretrained(tiny("bert")), embedding_dim=8)
    model = SentenceTransformer(modules=[table], device="cpu")
    model.save("table", create_model_card=False)
    message = failure("cce embed -m table", "red ball")
    assert re.search("StaticEmbedding.*--list-texts.*static:FILE", message)
    assert "--pooling" not in message
    assert abs(matrix(brought_as_a_file(model)) - model.encode(["red ball"])).max() < 1e-6
