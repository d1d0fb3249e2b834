"""Work that a forward pass leaves out, and the checks that allow it."""

import numpy as np
import onnx.parser
import onnxruntime
import pytest
import torch

from cce.models.huggingface.engines import attention, batching, blocks
from cce.models.huggingface.engines.engine import Task
from cce.models.huggingface.engines.onnx_engine import OnnxEngine
from cce.models.huggingface.engines.torch_engine import TorchEngine
from cce.models.huggingface.opening import open_network
from cce.models.language_model import Reading
from cce.models.options import Runtime
from tests.helpers import call, column, texts
from tests.test_surprisal import chain_rule, plain


def new_engine(folder):
    return open_network(folder, Runtime(engine="torch")).predictor().runner.engines.on_torch(Task())


@pytest.mark.parametrize(
    ("name", "count"),
    [("bert", 2), ("gpt2", 2), ("llama", 2), ("t5", 2), ("bart", 2), ("mamba", 1)],
)
def test_the_last_block_ends_only_where_scores_are_read_if_the_model_allows(tiny, name, count):
    assert new_engine(tiny(name)).program.shortcuts == count


def test_a_model_that_reads_the_places_left_out_gives_no_number(tiny, monkeypatch):
    monkeypatch.setattr(blocks, "_AFTER_ATTENTION", slice(None))
    engine = new_engine(tiny("bert"))
    assert engine.program.shortcuts == 1
    engine.program.shortcuts = 2
    [states] = engine.run(engine.probe(7, 2).feed())
    assert states.isnan().all()


def test_a_probe_is_compared_with_a_pass_that_takes_no_shortcut(tiny):
    engine = new_engine(tiny("gpt2"))
    own = engine.program.logits
    engine.program.logits = lambda picked: own(picked) * (1 + engine.program.shortcuts)
    assert not engine.probe(20, 1).agrees(engine)


def test_a_row_ends_where_little_is_shared_and_goes_on_where_much_is():
    def lengths(opening):
        readings = [Reading((*range(opening), *[n] * 10), [0], [0]) for n in range(100, 112)]
        return [len(row.ids) for row in batching.rows(readings, batching.PACK_TOKENS)]

    assert lengths(opening=1) == [61, 61]
    assert lengths(opening=20) == [140]


def test_only_rows_that_may_be_trees_are_padded_and_only_so_far():
    shapes = [(length, 0) for length in (193, 192, 191, 60, 59, 58, 56)]
    batches = batching.by_shape(shapes, 1000, pad_up_to=192, most_padding=3)
    assert batches == [[1, 2], [0], [3, 4, 5], [6]]
    assert len(batching.by_shape(shapes, 1000)) == len(shapes)


@pytest.mark.parametrize("name", ["gpt2", "llama", "sliding-window"])
def test_padding_as_a_gpu_does_changes_no_score(tiny, monkeypatch, name):
    monkeypatch.setattr(OnnxEngine, "batch_cost", 2048)
    words = "the blue hat near this lamp is lovely".split()
    sentences = [" ".join((words * 9)[start:stop]) for start in range(4) for stop in (6, 15, 28)]
    rows = call("surprisal", "-m", tiny(name), "--unit", "token", given=texts(*sentences))
    tokenizer, model = plain(tiny(name))
    split = tokenizer(sentences, add_special_tokens=False)["input_ids"]
    expected = [bits for ids in split for bits in chain_rule(model, [0, *ids])]
    assert column(rows, "surprisal") == pytest.approx(expected, abs=1e-4)


def test_a_model_that_padding_disturbs_shares_no_openings(tiny, monkeypatch):
    def wrong_if_padded(self, feed, run=TorchEngine.run):
        is_padded = not feed["positions"][:, -1].all()
        return [states + is_padded for states in run(self, feed)]

    engine = new_engine(tiny("llama"))
    monkeypatch.setattr(TorchEngine, "run", wrong_if_padded)
    engine.try_packing()
    assert engine.pack_tokens == 0


@pytest.mark.parametrize("is_prepared", [False, True])
def test_torch_checks_shared_openings_only_once(tiny, empty_cache, monkeypatch, is_prepared):
    if is_prepared:
        call("cache", "--prepare", tiny("gpt2"))
        monkeypatch.setattr(TorchEngine, "_checked_width", None)
    draw = np.random.default_rng(0)
    words = "the blue hat near this lamp is lovely".split()
    sentences = [" ".join(draw.choice(words, 12)) for _ in range(300)]
    options = ("-m", tiny("gpt2"), "--unit", "sentence", "--engine", "torch")
    first = call("surprisal", *options, given=texts(*sentences))
    monkeypatch.setattr(TorchEngine, "_checked_width", None)
    assert call("surprisal", *options, given=texts(*sentences)) == first
    tokenizer, model = plain(tiny("gpt2"))
    expected = [sum(chain_rule(model, [0, *tokenizer(text)["input_ids"]])) for text in sentences]
    assert column(first, "surprisal") == pytest.approx(expected, abs=2e-4)


def attend_in_blocks(query, key, value, sees):
    """Four heads, of which two have keys and values."""
    model = onnx.parser.parse_model("""
        <ir_version: 10, opset_import: ["": 20, "cce": 1]>
        one (float[B,L,Q] q, float[B,L,K] k, float[B,L,V] v, float[B,1,L,L] b) => (float[B,L,M] m) {
            m = cce.AttentionInBlocks <heads = 4, shared_heads = 2, scale = 0.5> (q, k, v, b)
        }""")
    attention.define_in(model)
    flat = [each.transpose(1, 2).flatten(2).numpy() for each in (query, key, value)]
    bias = np.where(sees, 0, np.finfo("f4").min).astype("f4")
    session = onnxruntime.InferenceSession(model.SerializeToString())
    [mixed] = session.run(None, dict(zip("qkvb", [*flat, bias], strict=True)))
    return torch.from_numpy(mixed).unflatten(2, (4, -1)).transpose(1, 2)


@pytest.mark.parametrize("length", [1, 24, 25, 26, 27, 100, 333])
@pytest.mark.parametrize("windows", [(1000, 1000), (12, 40), (1, 1)])
def test_attention_in_blocks_is_torchs_under_any_mask(length, windows):
    torch.manual_seed(0)
    query, key, value = (torch.randn(2, h, length, size) for h, size in [(4, 6), (2, 6), (2, 10)])
    back = torch.arange(length)[:, None] - torch.arange(length)
    sees = torch.stack([(back >= 0) & (back < window) for window in windows])[:, None]
    expected = torch.nn.functional.scaled_dot_product_attention(
        query, key, value, sees, scale=0.5, enable_gqa=True
    )
    assert torch.allclose(attend_in_blocks(query, key, value, sees), expected, atol=1e-5)


def test_attention_in_blocks_never_reads_a_value_that_is_hidden_from_a_whole_block():
    query, key, value = (torch.ones(1, heads, 200, 6) for heads in (4, 2, 2))
    value[:, :, 100] = torch.nan  # which a product with a weight of 0 would keep
    mixed = attend_in_blocks(query, key, value, torch.eye(200, dtype=torch.bool)[None, None])
    spoiled = mixed[0, 0, :, 0].isnan().nonzero().flatten().tolist()
    assert spoiled == list(range(72, 108))
