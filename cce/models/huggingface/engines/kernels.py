"""Quicker kernels for a torch model's commonest layers. The arithmetic stays the same."""

import math
from functools import partial
from typing import Any, cast

import torch
from torch import Tensor, nn
from transformers.activations import NewGELUActivation
from transformers.pytorch_utils import Conv1D

_TOKENS_WORTH_TRANSPOSING = 64
# torch's default for float32 is MKL. On AMD's cores, oneDNN is the faster from so many outputs on:
# twice as fast with AVX-512, and by a third with AVX2 on a layer as wide as a vocabulary.
_OUTPUTS_FOR_ONEDNN = {"AVX512": 1, "AVX2": 16_384}


def outputs_of(layer: Any) -> int:
    """How many it has, if it is a plain linear layer. Otherwise 0."""
    kind = type(layer)
    return int(layer.out_features if kind is nn.Linear else layer.nf if kind is Conv1D else 0)


def tune(model: Any, device: torch.device) -> None:
    """Change the model in place. It keeps no copy of its weights."""
    has_onednn = device.type == "cpu" and torch.backends.mkldnn.is_available()
    fewest = _OUTPUTS_FOR_ONEDNN.get(torch.backends.cpu.get_cpu_capability(), math.inf)
    for layer in model.modules():
        kind: type = type(layer)
        if kind is NewGELUActivation:  # which is eight passes over the tensor
            layer.forward = partial(nn.functional.gelu, approximate="tanh")
        elif outputs := outputs_of(layer):
            product = _on_onednn if has_onednn and outputs >= fewest else _plain
            layer.forward = partial(product, layer.weight, layer.bias, kind is Conv1D)


def _plain(weight: Tensor, bias: Tensor | None, is_transposed: bool, inputs: Tensor) -> Tensor:
    if not is_transposed:
        return nn.functional.linear(inputs, weight, bias)
    if torch.jit.is_tracing():  # ONNX Runtime runs this faster than Conv1D's own form
        return inputs @ weight + cast(Tensor, bias)
    return nn.functional.linear(inputs, weight.T, bias)


def _on_onednn(weight: Tensor, bias: Tensor | None, is_transposed: bool, inputs: Tensor) -> Tensor:
    fewest = _TOKENS_WORTH_TRANSPOSING if is_transposed else 1
    if (
        torch.jit.is_tracing()
        or inputs.dtype != torch.float32
        or inputs.shape[:-1].numel() < fewest
    ):
        return _plain(weight, bias, is_transposed, inputs)
    rows = weight.T.contiguous() if is_transposed else weight  # oneDNN is slow on a view
    product: Tensor = torch.ops.mkldnn._linear_pointwise(inputs, rows, bias, "none", [], "")
    return product
