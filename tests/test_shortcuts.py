"""Work that a forward pass leaves out, and the checks that allow it."""

import numpy as np
import pytest

from cce.models.huggingface.engines import batching, blocks
from cce.models.huggingface.engines.engine import Task
from cce.models.huggingface.engines.onnx_engine import OnnxEngine
from cce.models.huggingface.engines.torch_engine import TorchEngine
from cce.models.huggingface.opening import open_network
from cce.models.language_model import Reading
from cce.models.options import Runtime
from tests.helpers import call, column, texts
from tests.test_surprisal import chain_rule, plain


def new_engine(folder):
    return open_network(folder, Runtime(engine="torch")).predictor().runner.on_torch(Task())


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
