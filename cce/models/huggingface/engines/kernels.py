"""Quicker kernels for a torch model's commonest layers. The arithmetic stays the same."""

from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from transformers.activations import NewGELUActivation
from transformers.pytorch_utils import Conv1D


def tune(model: Any, device: torch.device) -> None:
    """Change the model in place. Its weights are not copied."""
    is_wide = torch.backends.cpu.get_cpu_capability() == "AVX512"  # with AVX2, MKL is the faster
    has_onednn = device.type == "cpu" and is_wide and torch.backends.mkldnn.is_available()
    for layer in model.modules():
        kind: type = type(layer)
        if kind is NewGELUActivation:  # which is eight passes over the tensor
            layer.forward = partial(nn.functional.gelu, approximate="tanh")
        elif kind in (nn.Linear, Conv1D) and has_onednn:
            layer.forward = partial(_linear, layer.weight, layer.bias, kind is Conv1D)


def _linear(weight: Tensor, bias: Tensor | None, is_transposed: bool, inputs: Tensor) -> Tensor:
    """torch's default for float32, MKL, is half as fast as oneDNN on AMD's AVX-512."""
    weight = weight.T if is_transposed else weight
    if torch.jit.is_tracing() or inputs.dtype != torch.float32 or not inputs.numel():
        return nn.functional.linear(inputs, weight, bias)
    product: Tensor = torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")
    return product
