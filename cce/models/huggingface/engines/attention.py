"""The attention that is traced for an export."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from onnx import TensorProto
from torch import Tensor
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.masking_utils import eager_mask

_CAUSAL = "cce-causal"


@contextmanager
def for_tracing(model: Any, is_causal: bool) -> Iterator[None]:
    """Plain products, or for a usual decoder the one operation that skips what is to come."""
    own = model.config._attn_implementation
    is_usual = is_causal and own == "sdpa" and model.is_backend_compatible()
    AttentionInterface.register(_CAUSAL, _attend)
    AttentionMaskInterface.register(_CAUSAL, eager_mask)
    model.set_attn_implementation(_CAUSAL if is_usual else "eager")
    try:
        yield
    finally:
        model.set_attn_implementation(own)


def _attend(
    _: object, query: Tensor, key: Tensor, value: Tensor, bias: Tensor, **settings: Any
) -> tuple[Tensor, None]:
    heads, size, shared_heads = int(query.shape[1]), int(query.shape[3]), int(key.shape[1])
    scale = float(settings.get("scaling") or size**-0.5)
    if size % 8 or size != value.shape[3]:  # which that operation does not take
        key, value = (each.repeat_interleave(heads // shared_heads, 1) for each in (key, value))
        return ((query @ key.mT * scale + bias).softmax(-1) @ value).transpose(1, 2), None
    lengths = torch.ones_like(query[:, 0, :, 0], dtype=torch.int64).sum(1)
    flat = (each.transpose(1, 2).flatten(2) for each in (query, key, value))
    mixed = _Causal.apply(*flat, lengths - 1, lengths[0], bias, heads, shared_heads, scale)
    return mixed.reshape(query.shape[0], query.shape[2], heads, size), None


class _Causal(torch.autograd.Function):
    """ONNX Runtime's GroupQueryAttention. Only the shape of its result matters while tracing."""

    @staticmethod
    def forward(_: object, query: Tensor, *__: object) -> Tensor:
        return query.clone()

    @staticmethod
    def symbolic(graph: Any, *arguments: Any) -> Any:
        query, key, value, last, length, bias, heads, shared_heads, scale = arguments
        absent = graph.op("prim::Constant")
        absent.setType(torch._C.OptionalType.ofTensor())
        counts = (graph.op("Cast", each, to_i=TensorProto.INT32) for each in (last, length))
        mixed, *_ = graph.op(
            "com.microsoft::GroupQueryAttention",
            *(query, key, value, absent, absent, *counts, absent, absent, absent, bias),
            num_heads_i=heads,
            kv_num_heads_i=shared_heads,
            scale_f=scale,
            outputs=3,
        )
        return mixed.setType(query.type())
