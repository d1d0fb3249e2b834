"""The attention that is traced for an export."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import onnx.parser
import torch
from torch import Tensor
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.masking_utils import eager_mask

_NAME = "cce"
_OPSET = 23  # the first with Attention; the operations that tracing writes mean the same in it
# Each block of queries meets only the keys that one of them may see. That leaves out what is to
# come, other sentences in the row, and what a sliding window has passed. The size of a block
# weighs the pairs that are still hidden in it against the cost of copying its keys.
_IN_BLOCKS = f"""
<domain: "{_NAME}", opset_import: ["": {_OPSET}]>
AttentionInBlocks <heads, shared_heads, scale> (query, key, value, bias) => (mixed) {{
    one = Constant <value_ints = [1]> ()
    two = Constant <value_ints = [2]> ()
    all_but_keys = Constant <value_ints = [0, 1, 2]> ()
    hidden = Constant <value_float = -1e30> ()
    smallest = Constant <value_ints = [24]> ()
    growth = Constant <value_ints = [16]> ()
    length = Shape <start = 1, end = 2> (query)
    more = Div (length, growth)
    size = Add (smallest, more)
    last = Sub (length, one)
    last_block = Div (last, size)
    count = Add (last_block, one)
    none = SequenceEmpty ()
    parts = Loop (count, , none) <body = each (int64 n, bool go, earlier) => (bool go_on, so_far) {{
        start = Mul (n, size)
        stop = Add (start, size)
        queries = Slice (query, start, stop, one)
        rows = Slice (bias, start, stop, two)
        highest = ReduceMax <keepdims = 0> (rows, all_but_keys)
        is_seen = Greater (highest, hidden)
        keys = Compress <axis = 1> (key, is_seen)
        values = Compress <axis = 1> (value, is_seen)
        columns = Transpose <perm = [0, 1, 3, 2]> (rows)  # Compress is slow on the last axis
        seen = Compress <axis = 2> (columns, is_seen)
        biases = Transpose <perm = [0, 1, 3, 2]> (seen)
        part = Attention <
            q_num_heads: int = @heads, kv_num_heads: int = @shared_heads, scale: float = @scale
        > (queries, keys, values, biases)
        so_far = SequenceInsert (earlier, part)
        go_on = Identity (go)
    }}>
    mixed = ConcatFromSequence <axis = 1> (parts)
}}
"""


@contextmanager
def for_tracing(model: Any, is_causal: bool) -> Iterator[None]:
    """Plain products, or for a usual decoder the operation that skips what is hidden."""
    own = model.config._attn_implementation
    is_usual = is_causal and own == "sdpa" and model.is_backend_compatible()
    AttentionInterface.register(_NAME, _attend)
    AttentionMaskInterface.register(_NAME, eager_mask)
    model.set_attn_implementation(_NAME if is_usual else "eager")
    try:
        yield
    finally:
        model.set_attn_implementation(own)


def define_in(model: onnx.ModelProto) -> None:
    """Give a traced graph that operation, if it names it."""
    opsets = {each.domain: each for each in model.opset_import}
    if _NAME in opsets:
        opsets[""].version = _OPSET
        model.functions.append(onnx.parser.parse_function(_IN_BLOCKS))


def _attend(
    _: object, query: Tensor, key: Tensor, value: Tensor, bias: Tensor, **settings: Any
) -> tuple[Tensor, None]:
    heads, size, shared_heads = int(query.shape[1]), int(value.shape[3]), int(key.shape[1])
    scale = float(settings.get("scaling") or int(query.shape[3]) ** -0.5)
    flat = (each.transpose(1, 2).flatten(2) for each in (query, key, value))
    mixed = _InBlocks.apply(*flat, bias, heads, shared_heads, scale, heads * size)
    return mixed.reshape(query.shape[0], query.shape[2], heads, size), None


class _InBlocks(torch.autograd.Function):
    """Only the shape of its result matters while tracing."""

    @staticmethod
    def forward(_: object, query: Tensor, *arguments: Any) -> Tensor:
        return query.new_zeros(*query.shape[:2], arguments[-1])

    @staticmethod
    def symbolic(graph: Any, *arguments: Any) -> Any:
        query, key, value, bias, heads, shared_heads, scale, width = arguments
        mixed = graph.op(
            f"{_NAME}::AttentionInBlocks",
            *(query, key, value, bias),
            heads_i=heads,
            shared_heads_i=shared_heads,
            scale_f=scale,
        )
        return mixed.setType(query.type().with_sizes([None, None, width]))
