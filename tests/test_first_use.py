"""When a model is exported, and what is checked of the export."""

from pathlib import Path

import numpy as np
import pytest

from cce.messages import Error
from cce.models.huggingface import loading
from cce.models.huggingface.engines import exports, kernels
from cce.models.huggingface.engines.choice import Engines
from cce.models.huggingface.engines.engine import Task
from cce.models.huggingface.engines.onnx_engine import OnnxEngine
from cce.models.huggingface.engines.torch_engine import TorchEngine
from cce.models.huggingface.opening import open_network
from cce.models.options import Runtime
from tests.helpers import call, column, items, output, texts
from tests.test_surprisal import chain_rule, plain

LONG = "the blue hat " * 55  # past the length that every export is checked at


@pytest.fixture
def score(tiny, empty_cache):
    def run(*sentences, engine="auto"):
        options = ("-m", tiny("llama"), "--unit", "token", "--engine", engine)
        return column(call("surprisal", *options, given=texts(*sentences)), "surprisal")

    return run


def verdicts(cache):
    return len(list(cache.glob("models/*/*/verdict.json")))


def test_a_first_use_exports_nothing_and_a_third_needs_no_weights(score, empty_cache, monkeypatch):
    first = score("a hat")
    assert verdicts(empty_cache) == 0
    second = score("a hat")
    monkeypatch.setattr(loading, "load_model", None)
    assert score("a hat") == second == pytest.approx(first, abs=1e-4)


def test_a_large_model_waits_for_more_uses(score, empty_cache, monkeypatch):
    monkeypatch.setattr(exports, "_PARAMETERS_A_START", 1)
    score("a hat"), score("a hat")
    assert verdicts(empty_cache) == 0


def test_a_job_that_repays_the_export_makes_it(score, empty_cache, monkeypatch):
    monkeypatch.setattr(exports, "_TOKENS_THAT_REPAY", 5)
    score("They saw the hot dog, and the cats sleep.")
    assert verdicts(empty_cache) == 1


def test_beside_a_gpu_a_brief_job_takes_the_export_and_a_long_one_the_gpu(score, monkeypatch):
    exported = score("a hat", engine="onnx")
    monkeypatch.setattr(Engines, "_device", "cuda:99")
    assert score("a hat") == exported
    monkeypatch.setattr(exports, "_PARAMETER_TOKENS_A_START", 1)
    with pytest.raises(Error, match="cannot use --device cuda:99"):
        score("a hat")


def test_a_long_input_is_checked_when_it_comes_and_may_fail(score, empty_cache, monkeypatch):
    short = score("a hat", engine="onnx")
    assert verdicts(empty_cache) == 1

    def wrong_if_long(self, feed, run=OnnxEngine.run):
        return [part + (feed["ids"].shape[1] > 200) for part in run(self, feed)]

    monkeypatch.setattr(OnnxEngine, "run", wrong_if_long)
    assert score(LONG) == score(LONG, engine="torch")
    assert (score("a hat"), verdicts(empty_cache)) == (short, 2)


def test_a_prepared_model_never_loads_its_weights(tiny, score, monkeypatch):
    [entry] = call("cache", "--prepare", tiny("llama"))
    assert entry["kind"] == "prepared model"
    monkeypatch.setattr(loading, "load_model", None)
    assert len(score(LONG)) > 200
    assert len(call("embed", "-m", tiny("llama"), given=items("red ball"))) == 1


@pytest.mark.parametrize(("name", "count"), [("headless-bert", 2), ("t5", 4), ("xlnet", 0)])
def test_each_part_that_a_model_has_is_prepared(tiny, empty_cache, name, count):
    call("cache", "--prepare", tiny(name))
    assert verdicts(empty_cache) == count


def test_only_a_hugging_face_model_is_prepared():
    with pytest.raises(Error, match="needs none"):
        call("cache", "--prepare", "openai:text-embedding-3-large")


@pytest.mark.parametrize("engine", ["onnx", "torch"])
def test_scores_read_in_blocks_from_shared_openings_are_the_plain_pass(tiny, monkeypatch, engine):
    draw, widths = np.random.default_rng(0), []
    words = "the blue hat near this lamp is lovely".split()
    sentences = [" ".join(draw.choice(words, 12)) for _ in range(300)]
    for kind in (OnnxEngine, TorchEngine):

        def read(self, feed, own=kind.read):
            widths.append((len(feed["picked"]), self.pack_tokens))
            return own(self, feed)

        monkeypatch.setattr(kind, "read", read)
    options = ("-m", tiny("llama"), "--unit", "sentence", "--engine", engine)
    rows = call("surprisal", *options, given=texts(*sentences))
    tokenizer, model = plain(tiny("llama"))
    expected = [sum(chain_rule(model, tokenizer(text)["input_ids"])) for text in sentences]
    assert column(rows, "surprisal") == pytest.approx(expected, abs=2e-4)
    assert max(widths)[0] <= 256
    assert widths[-1][1] > 0


@pytest.mark.parametrize("has_it", [True, False])
def test_a_note_says_where_bfloat16_is_slower(tiny, monkeypatch, capsys, has_it):
    monkeypatch.setattr("torch.cpu.get_capabilities", lambda: {"avx512_bf16": has_it})
    options = ("-m", tiny("llama"), "--dtype", "bfloat16", "--device", "cpu")
    call("surprisal", *options, given=texts("a hat"))
    assert ("float32 would be faster" in capsys.readouterr().err) is not has_it


@pytest.mark.parametrize(("name", "packs"), [("gpt2", True), ("sliding-window", False)])
def test_half_precision_shares_openings_where_float32_may(tiny, name, packs):
    engine = open_network(tiny(name), Runtime(dtype="bfloat16")).runner.engines.on_torch(Task())
    engine.try_packing()
    assert bool(engine.pack_tokens) is packs
    assert {str(weights.dtype) for weights in engine.program.parameters()} == {"torch.bfloat16"}


@pytest.mark.parametrize("name", ["gpt2", "llama", "sliding-window", "alibi", "capped"])
def test_a_decoders_export_passes_its_check_with_the_attention_that_suits_it(
    tiny, empty_cache, name
):
    call("surprisal", "-m", tiny(name), "--engine", "onnx", given=texts("a hat"))
    [graph] = empty_cache.glob("models/*/scores-*/picked.onnx")
    assert (b"AttentionInBlocks" in graph.read_bytes()) is (name not in ("alibi", "capped"))


def test_onnx_runtime_keeps_no_device_id(tiny):
    call("cache", "--prepare", tiny("bert"))
    home = Path("home").resolve()
    home.mkdir()
    command = f"env -u ORT_DISABLE_TELEMETRY cce embed -m {tiny('bert')} --no-cache"
    output(command, "red ball", HOME=str(home), XDG_CACHE_HOME=str(home), TMPDIR=str(home))
    assert not list(home.iterdir())


@pytest.mark.parametrize("name", ["gpt2", "llama"])
@pytest.mark.parametrize("capability", ["AVX2", "AVX512"])
def test_either_kernel_gives_transformers_numbers(tiny, monkeypatch, name, capability):
    monkeypatch.setattr("torch.backends.cpu.get_cpu_capability", lambda: capability)
    monkeypatch.setattr(kernels, "_TOKENS_WORTH_TRANSPOSING", 1)
    options = ("-m", tiny(name), "--unit", "token", "--engine", "torch")
    rows = call("surprisal", *options, given=texts("The blue hat"))
    expected = chain_rule(plain(tiny(name))[1], [0, *column(rows, "token_id")])
    assert column(rows, "surprisal") == pytest.approx(expected, abs=1e-4)
