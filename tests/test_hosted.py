"""The real SDKs against a loopback server, with made-up credentials and an explicit endpoint."""

import re
import signal
import socket
import sqlite3
import subprocess
import time
import urllib.request
from contextlib import closing, suppress
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from cce.models.hosted.failures import TooLarge, classify
from cce.models.options import Embedding, Service
from cce.models.registry import open_embedder
from tests.helpers import (
    as_jsonl,
    column,
    failure,
    items,
    matrix,
    output,
    program,
    records,
    shared,
    shell,
)
from tests.services import FAULTS, vector_of

PROVIDERS = pytest.mark.parametrize("provider", ["openai", "mistral", "google"])
FEW = "red ball\nhot dog\n"
KEY = "made-up-key-0123456789"


def assert_own_vectors(rows, size=16):
    assert rows
    for role in ("compound", "c1", "c2"):
        assert np.array_equal(
            matrix(rows, role), [vector_of(text, size) for text in column(rows, role)]
        )


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.fixture
def ladec():
    output(f"cce data ladec {shared('data/LADECv1-2019.csv')} --all-parses -o ladec.jsonl")
    return set(output("cce embed ladec.jsonl --list-texts").splitlines())


@pytest.mark.full
@PROVIDERS
def test_all_of_ladec_through_every_fault(service, ladec, provider):
    faults = [fault for fault in FAULTS if (provider, fault) != ("google", "index")]
    service.faults = dict(enumerate([*faults, "floats", "unnumbered"]))
    rows = records(f"cce embed ladec.jsonl {service.options(provider)}")
    assert len(rows) == 8956
    assert_own_vectors(rows)
    assert service.refused == 0
    assert sorted(service.sent(since=len(faults))) == sorted(ladec)
    first, again = [
        request["time"]
        for request in service.requests
        if request["texts"] == service.requests[0]["texts"]
    ][:2]
    assert again - first >= 2  # Retry-After


@pytest.mark.full
@PROVIDERS
def test_after_kill_9_only_what_was_not_stored_is_sent(service, ladec, provider):
    command = f"cce embed ladec.jsonl {service.options(provider)} --concurrency 2"
    service.hang_from = 3
    with subprocess.Popen([*command.split(), "-o", "out.jsonl"]) as process:
        wait_until(lambda: len(service.requests) == 5)
        process.kill()
    assert not Path("out.jsonl").exists()
    stored = {text for request in service.requests[:3] for text in request["texts"]}
    service.hang_from = None
    [plan] = records(command + " --dry-run")
    assert_own_vectors(records(command))
    assert sorted(service.sent(since=5)) == sorted(ladec - stored)
    assert (plan["cached"], plan["to_send"], plan["requests"]) == (
        len(stored),
        len(ladec - stored),
        len(service.requests) - 5,
    )
    assert_own_vectors(records(command))
    assert len(service.requests) == 5 + plan["requests"]


def test_ctrl_c_keeps_the_replies_on_their_way(service):
    service.latency = 1
    Path("few.txt").write_text(FEW)
    command = f"cce embed few.txt {service.options('openai')} --batch-size 1 --concurrency 2"
    with subprocess.Popen(command.split(), stderr=subprocess.PIPE) as process:
        wait_until(lambda: len(service.requests) >= 2)
        process.send_signal(signal.SIGINT)
        assert not process.stderr.read().strip()
    assert process.returncode == 130
    assert records(command + " --dry-run")[0]["cached"] == len(service.requests) < 6


def test_requests_at_once_are_bounded(service):
    service.latency = 0.3
    output(
        f"cce data sanc | cce embed {service.options('mistral')} --batch-size 60 --concurrency 3"
    )
    assert service.most_running == 3


@PROVIDERS
def test_a_request_refused_for_its_size_is_halved_and_a_long_text_is_not_truncated(
    service, provider
):
    service.most_texts = 2
    stream = as_jsonl(items("red ball", "long" * 2500 + " word", "hot dog"))
    assert re.search(
        "line 2.*is refused by", failure(f"cce embed {service.options(provider)}", stream)
    )
    rows = records(f"cce embed {service.options(provider)} --skip-invalid", stream)
    assert column(rows, "c1") == ["red", "hot"]
    assert_own_vectors(rows)


@pytest.mark.full
@PROVIDERS
def test_endpoint_dimensions_and_task_type_are_in_the_key(service, provider):
    command = f"cce embed {service.options(provider)}"
    variants = [
        command,
        command + " --dimensions 4",
        command.replace(service.url, service.url + "/other"),
    ]
    variants += [command + " --task-type clustering"] * (provider == "google")
    results = [records(variant, FEW) for variant in variants]
    assert len(service.requests) == len({rows[0]["signature"] for rows in results}) == len(variants)
    assert_own_vectors(results[1], size=4)
    if provider == "google":
        assert service.requests[-1]["body"]["instances"][0]["task_type"] == "CLUSTERING"


@PROVIDERS
def test_a_providers_key_does_not_go_elsewhere(service, provider):
    names = [
        "OPENAI_API_KEY",
        "OPENAI_ADMIN_KEY",
        "OPENAI_ORG_ID",
        "MISTRAL_API_KEY",
        "GOOGLE_APPLICATION_CREDENTIALS",
    ]
    environment = dict.fromkeys(names, KEY) | {"OPENAI_CUSTOM_HEADERS": f"X-Key: {KEY}"}
    output(f"cce embed {service.options(provider)}", FEW, **environment)
    assert KEY not in str(service.requests)


@pytest.mark.full
@PROVIDERS
def test_a_named_key_is_sent_and_shows_nowhere_else(service, empty_cache, provider):
    service.faults = {0: "400", 1: "403", 2: "503"}
    command = f"cce embed {service.options(provider)} --api-key-env MINE --retries 0"
    runs = [
        shell(command, FEW, MINE=KEY + "\n", MISTRAL_DEBUG="1", OPENAI_LOG="debug")
        for _ in range(4)
    ]
    assert [run.returncode for run in runs] == [1, 1, 1, 0]
    assert {name.lower(): value for name, value in service.requests[0]["headers"].items()}[
        "authorization"
    ] == f"Bearer {KEY}"
    written = [run.stdout + run.stderr for run in runs] + [
        file.read_bytes() for file in empty_cache.iterdir()
    ]
    assert KEY.encode() not in b"".join(written)


def test_a_missing_key_or_sdk_gets_one_line(service):
    assert "variable MINE" in failure(
        f"cce embed {service.options('mistral')} --api-key-env MINE", FEW
    )
    assert KEY not in failure(f"cce embed {service.options('mistral')} --api-key-env {KEY}", FEW)
    Path("openai.py").write_text("raise ImportError")
    assert "pip install openai" in failure(
        f"cce embed {service.options('openai')}", FEW, PYTHONPATH="."
    )
    assert not service.requests


@pytest.mark.parametrize("provider", ["openai", "mistral"])
def test_the_providers_own_variable_is_for_its_own_endpoint(monkeypatch, provider):
    monkeypatch.setenv(f"{provider.upper()}_API_KEY", KEY)
    assert open_embedder(f"{provider}:m", Embedding()).key() == KEY
    assert (
        open_embedder(f"{provider}:m", Embedding(service=Service("http://127.0.0.1:1"))).key()
        is None
    )


def test_paid_vectors_go_only_when_their_model_is_named(service):
    output(f"cce embed {service.options('openai')} -m openai:openai-other", FEW)
    output("cce cache --clear")
    assert column(records("cce cache"), "texts") == [6, 6]
    output("cce cache --clear openai:openai-other")
    assert column(records("cce cache"), "model") == ["openai:openai-model"]


def test_a_damaged_cache_of_paid_vectors_stops_the_run_and_is_kept(service, empty_cache):
    empty_cache.mkdir()
    (empty_cache / "paid.sqlite").write_text("damaged" * 100)
    assert "pay twice" in failure(f"cce embed {service.options('openai')}", FEW)
    assert ((empty_cache / "paid.sqlite").read_text(), service.requests) == ("damaged" * 100, [])


def write_gguf(path):
    """A tiny BERT with random weights, in llama.cpp's format."""
    import gguf

    draw, size = np.random.default_rng(0), 32
    letters = "abcdefghijklmnopqrstuvwxyz"
    tokens = [
        "[PAD]",
        "[UNK]",
        "[CLS]",
        "[SEP]",
        "[MASK]",
        *letters,
        *("▁" + letter for letter in letters),
    ]
    writer = gguf.GGUFWriter(path, "bert")
    settings = {
        "context_length": 64,
        "embedding_length": size,
        "feed_forward_length": size,
        "block_count": 1,
        "head_count": 2,
        "layer_norm_eps": 1e-12,
        "causal_attention": False,
        "pooling_type": gguf.PoolingType.MEAN,
        "tokenizer_model": "bert",
        "token_list": tokens,
        "token_type_count": 2,
        "pad_token_id": 0,
        "unk_token_id": 1,
        "bos_token_id": 2,
        "sep_token_id": 3,
        "mask_token_id": 4,
    }
    for name, value in settings.items():
        getattr(writer, f"add_{name}")(value)
    shapes = {
        "token_embd.weight": (len(tokens), size),
        "token_types.weight": (2, size),
        "position_embd.weight": (64, size),
    }
    for name in ("attn_q", "attn_k", "attn_v", "attn_output", "ffn_up", "ffn_down"):
        shapes |= {f"blk.0.{name}.weight": (size, size), f"blk.0.{name}.bias": (size,)}
    for name in ("token_embd_norm", "blk.0.attn_output_norm", "blk.0.layer_output_norm"):
        shapes |= {f"{name}.weight": (size,), f"{name}.bias": (size,)}
    for name, shape in shapes.items():
        writer.add_tensor(name, draw.normal(0, 0.3, shape).astype("f"))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


@pytest.mark.full
def test_against_llama_cpps_server(empty_cache):
    import openai

    server = program("llama-server")
    write_gguf("tiny.gguf")
    with socket.socket() as spare:
        spare.bind(("127.0.0.1", 0))
        port = spare.getsockname()[1]
    url = f"http://127.0.0.1:{port}"

    def is_up():
        assert process.poll() is None, Path("log").read_text()
        with suppress(OSError), urllib.request.urlopen(f"{url}/health", timeout=5):
            return True

    arguments = [
        server,
        "-m",
        "tiny.gguf",
        "--embeddings",
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
        "--api-key",
        KEY,
        "-t",
        "1",
    ]
    with open("log", "w") as log, subprocess.Popen(arguments, stdout=log, stderr=log) as process:
        try:
            wait_until(is_up)
            command = f"cce embed -m openai:tiny --base-url {url}/v1"
            assert "--api-key-env" in failure(command, FEW)
            rows = records(f"cce data sanc | {command} --api-key-env MINE", MINE=KEY)
            assert "is refused by" in failure(
                f"{command} --api-key-env MINE", "long" * 200 + " word", MINE=KEY
            )
            client = openai.OpenAI(api_key=KEY, base_url=f"{url}/v1")
            singly = [
                client.embeddings.create(model="tiny", input=text).data[0].embedding
                for text in column(rows[::20], "compound")
            ]
        finally:
            process.kill()
    assert "served=tiny.gguf" in rows[0]["signature"]
    distances = np.linalg.norm(matrix(rows)[None] - np.array(singly)[:, None], axis=-1)
    assert distances.argmin(axis=1).tolist() == list(range(0, 625, 20))
    assert distances.min(axis=1).max() < 1e-3


@pytest.mark.full
@PROVIDERS
@pytest.mark.parametrize(
    ("refusal", "requests"),
    [
        ((400, "Budget has been exceeded! Current cost: 10.2, Max budget: 10.0"), 1),
        ((429, "Budget has been exceeded! Max budget: 10.0"), 1),
        ((500, "context deadline exceeded"), 2),
    ],
)
def test_a_spent_budget_or_a_timeout_drops_no_item(service, provider, refusal, requests):
    service.faults = dict.fromkeys(range(99), refusal)
    command = f"cce embed {service.options(provider)} --skip-invalid --retries 1"
    assert refusal[1] in failure(command, FEW)
    assert len(service.requests) == requests


@pytest.mark.parametrize(
    ("status", "message", "is_size"),
    [
        (429, "Request too large for m on tokens per min (TPM): Limit 5, Requested 9.", True),
        (429, "Rate limit reached for m on tokens per min (TPM): Limit 5, Used 4.", False),
        (400, "This model's maximum context length is 8192 tokens", True),
        (400, "Requested 400000 tokens, max 300000 tokens per request", True),
        (400, "Too many tokens overall, split into more batches.", True),
        (400, "the input token count is 25000 but the model supports up to 20000", True),
        (400, "250 instance(s) is allowed per prediction. Actual: 300", True),
        (500, "input is too large to process. increase the physical batch size", True),
        (413, "", True),
        (400, "Monthly token quota exceeded", False),
        (400, "dimensions must be at most 3072 for this input", False),
        (500, "Max retries exceeded with url: /batch", False),
        (500, "The upstream server took too long", False),
        (500, "maximum recursion depth exceeded", False),
    ],
)
def test_only_wording_about_size_halves_a_request(status, message, is_size):
    error = SimpleNamespace(status_code=status, body=message)
    assert isinstance(classify(error, "m", "", ""), TooLarge) == is_size


def test_a_429_about_size_is_halved(service):
    service.faults = {0: (429, "Request too large for m on tokens per min (TPM): Limit 5")}
    assert_own_vectors(records(f"cce embed {service.options('openai')} --retries 0", FEW))
    assert [len(request["texts"]) for request in service.requests] == [6, 3, 3]


@PROVIDERS
def test_a_403_gives_its_reason_without_the_key(service, provider):
    service.faults = {0: (403, f"The API is not enabled for {KEY[:7]}***{KEY[-4:]} (…{KEY[-6:]})")}
    message = failure(f"cce embed {service.options(provider)} --api-key-env MINE", FEW, MINE=KEY)
    assert "The API is not enabled for [key] ([key])" in message


@PROVIDERS
def test_a_server_that_ignores_dimensions_is_asked_once(service, provider):
    service.heeds_dimensions = False
    command = f"cce embed {service.options(provider)} --dimensions 4 --batch-size 2"
    assert "ignores --dimensions 4, and gives vectors of 16" in failure(command, FEW)
    assert len(service.requests) == 1


@pytest.mark.full
@PROVIDERS
def test_two_models_behind_one_name_do_not_mix(service, provider):
    command = f"cce embed {service.options(provider)}"
    service.served = "first"
    fresh = records(command, FEW)
    service.served = "second"
    assert "'first' and 'second'" in failure(command, FEW + "blue hat")
    assert records(command, FEW) == fresh
    assert "served=first" in fresh[0]["signature"]
    output(f"cce cache --clear {provider}:{provider}-model")
    assert "served=second" in records(command, FEW)[0]["signature"]


def test_vectors_stored_with_no_models_name_stay_usable(service, empty_cache):
    command = f"cce embed {service.options('openai')}"
    output(command, FEW)
    with closing(sqlite3.connect(empty_cache / "paid.sqlite")) as paid:
        paid.execute("DROP TABLE served")
    service.served = "first"
    done = shell(command, FEW + "blue hat")
    assert (done.returncode, len(service.sent())) == (0, 9)
    assert b"taken to be from 'first'" in done.stderr


@pytest.mark.parametrize("model", ["gemini-embedding-001", "gemini-embedding-2"])
def test_a_gemini_model_goes_to_the_method_that_serves_it(service, model):
    command = f"cce embed -m google:{model} --base-url {service.url} --dimensions 4"
    assert_own_vectors(records(command, FEW), size=4)
    assert [len(request["texts"]) for request in service.requests] == [1] * 6
    assert "is refused by" in failure(command, "long" * 2500 + " word")


def test_a_text_that_gemini_cut_short_is_refused(service):
    service.faults = dict.fromkeys(range(6), "truncated")
    command = f"cce embed -m google:gemini-embedding-2 --base-url {service.url}"
    assert "cut it short" in failure(command, FEW)


@pytest.mark.parametrize(
    ("location", "host"),
    [
        ("eu", "aiplatform.eu.rep"),
        ("global", "aiplatform"),
        ("asia-east1", "asia-east1-aiplatform"),
    ],
)
def test_googles_address_follows_the_location(monkeypatch, location, host):
    monkeypatch.setenv("GOOGLE_CLOUD_LOCATION", location)
    assert open_embedder("google:m", Embedding()).endpoint == f"https://{host}.googleapis.com"
