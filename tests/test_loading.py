"""Models that are offline, gated, too large or unusual, and the remedies that messages offer."""

import json
import random
import re
import shutil
from hashlib import sha1
from pathlib import Path

import huggingface_hub as hub
import pytest
import transformers as tf
from werkzeug import Response

from tests.helpers import MINILM, failure, output, records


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


def test_offline_it_is_an_error_not_to_know_whether_there_are_modules(plain_download):
    plain_download(MINILM)
    command = "cce check book+store --method add"
    assert "once online, or choose a --pooling" in failure(command, HF_HUB_OFFLINE="1")
    [chosen] = records(command + " --pooling cls", HF_HUB_OFFLINE="1")
    [online], [offline] = records(command), records(command + " --no-cache", HF_HUB_OFFLINE="1")
    assert chosen["cosine"] == pytest.approx(0.893, abs=0.001)
    assert offline["cosine"] == online["cosine"] == pytest.approx(0.729, abs=0.001)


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


@pytest.mark.parametrize("engine", ["auto", "torch"])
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
