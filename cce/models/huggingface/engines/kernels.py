"""Quicker kernels for a torch model's commonest layers. The arithmetic stays the same."""

from functools import partial
from typing import Any, cast

import torch
from torch import Tensor, nn
from transformers.activations import NewGELUActivation
from transformers.pytorch_utils import Conv1D

_ROWS_WORTH_REARRANGING = 256


def tune(model: Any, device: torch.device) -> None:
    """Change the model in place. It holds no second copy of its weights."""
    is_x86 = torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
    has_onednn = device.type == "cpu" and is_x86 and torch.backends.mkldnn.is_available()
    for layer in model.modules():
        kind: type = type(layer)
        if kind is NewGELUActivation:  # which is eight passes over the tensor
            layer.forward = partial(nn.functional.gelu, approximate="tanh")
        elif kind in (nn.Linear, Conv1D):
            product = _on_onednn if has_onednn else _plain
            layer.forward = partial(product, layer.weight, layer.bias, kind is Conv1D)


def _plain(weight: Tensor, bias: Tensor | None, is_transposed: bool, inputs: Tensor) -> Tensor:
    if not is_transposed:
        return nn.functional.linear(inputs, weight, bias)
    if torch.jit.is_tracing():  # ONNX Runtime runs this faster than Conv1D's own form
        return inputs @ weight + cast(Tensor, bias)
    return nn.functional.linear(inputs, weight.T, bias)


def _on_onednn(weight: Tensor, bias: Tensor | None, is_transposed: bool, inputs: Tensor) -> Tensor:
    """torch's default for float32, MKL, is slower on AMD's cores, by up to half."""
    if torch.jit.is_tracing() or inputs.dtype != torch.float32 or not inputs.numel():
        return _plain(weight, bias, is_transposed, inputs)
    rows = weight.T if is_transposed else weight
    if not rows.is_contiguous():  # oneDNN would copy it on every call
        if inputs.shape[:-1].numel() < _ROWS_WORTH_REARRANGING:
            return _plain(weight, bias, is_transposed, inputs)
        rows = rows.contiguous()
        weight.data = rows.T if is_transposed else rows
    product: Tensor = torch.ops.mkldnn._linear_pointwise(inputs, rows, bias, "none", [], "")
    return product
