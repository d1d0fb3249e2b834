"""Exporting a model's forward pass to ONNX, and checking the export against torch."""

import io
import os
import shutil
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

import onnx
import onnxruntime
import orjson
import torch

from cce.messages import first_line, note
from cce.models.huggingface.engines import attention
from cce.models.huggingface.engines.batching import PACK_TOKENS
from cce.models.huggingface.engines.onnx_engine import VERDICT_FILE, OnnxEngine, session_options
from cce.models.huggingface.engines.programs import Program
from cce.models.huggingface.engines.torch_engine import TorchEngine

# Larger models gain less from a quick start, and a second copy of them is a burden on the disk.
MOST_PARAMETERS = 10**9
# Tracing fixes the branches that it took, so other lengths and counts than the traced are tried.
_SHAPES = [(1, 1), (2, 2), (3, 5), (11, 1), (9, 6), (PACK_TOKENS, 1)]


def export(plain: TorchEngine, folder: Path) -> None:
    """Write the graphs and their verdict: whether they give torch's results on short inputs."""
    agrees = False
    if plain.parameters <= MOST_PARAMETERS:
        note(f"preparing {plain.name} for quick starts; this happens once")
        try:
            plain.try_packing(folder.parent)
            _write_graphs(plain, folder)
            agrees = _agrees(plain, folder, _SHAPES)
            reason = "its export gave other numbers"
        except Exception as error:  # tracing fails in many ways, and torch can still run the model
            if isinstance(error, OSError) or shutil.disk_usage(folder).free < 2**24:
                raise OSError(first_line(error)) from None
            reason = f"it cannot be exported: {first_line(error)}"
        if not agrees:
            note(f"{plain.name} will run on torch, since {reason}")
            shutil.rmtree(folder)
            folder.mkdir()
    verdict = {"agrees": agrees, "pack_tokens": plain.pack_tokens}
    (folder / VERDICT_FILE).write_bytes(orjson.dumps(verdict))


def check_length(plain: TorchEngine, exported: Path, length: int, folder: Path) -> None:
    """Write the verdict on a longer input."""
    verdict = {"agrees": _agrees(plain, exported, [(length, 1)])}
    (folder / VERDICT_FILE).write_bytes(orjson.dumps(verdict))


def _agrees(plain: TorchEngine, folder: Path, shapes: Sequence[tuple[int, int]]) -> bool:
    fast = OnnxEngine(folder, plain.task, plain.pack_tokens)
    fast.start([1])
    return all(plain.probe(*shape).agrees(fast, plain.pack_tokens) for shape in shapes)


@contextmanager
def _standard_output_closed() -> Iterator[None]:
    """The exporter's native code prints a failed graph there, in among the user's records."""
    saved = os.dup(1)
    with open(os.devnull, "w") as nowhere:
        os.dup2(nowhere.fileno(), 1)
    try:
        yield
    finally:
        os.dup2(saved, 1)
        os.close(saved)


def _write_graphs(plain: TorchEngine, folder: Path) -> None:
    inputs = {name: torch.from_numpy(ids) for name, ids in plain.probe(6, 3).feed().items()}
    with (
        warnings.catch_warnings(action="ignore"),
        _standard_output_closed(),
        torch.no_grad(),
        attention.for_tracing(plain.program.model, plain.facts.is_causal),
    ):
        for program in filter(None, [plain.program, plain.read_out]):
            arguments = [inputs[name] for name in program.inputs]
            inputs |= zip(program.outputs, program(*arguments), strict=True)
            _write_graph(program, inputs, folder)


def _write_graph(program: Program, examples: dict[str, torch.Tensor], folder: Path) -> None:
    axes = {name: {0: f"{name}_rows"} for name in (*program.inputs, *program.outputs)}
    for name in axes.keys() - {"picked", "log_distribution"}:
        if examples[name].ndim > 1:
            axes[name] = {0: "rows", 1: "source_length" if name == "source" else "length"}
    # Tracing is several times quicker than the dynamo exporter, and its graph runs faster.
    torch.onnx.export(
        program,
        tuple(examples[name] for name in program.inputs),
        traced := cast(Any, io.BytesIO()),
        input_names=program.inputs,
        output_names=program.outputs,
        dynamic_axes=axes,
        opset_version=20,
        dynamo=False,
        export_params=False,  # or they would be copied several times over
        do_constant_folding=False,
    )
    model = onnx.load_from_string(traced.getvalue())
    attention.define_in(model)
    weights = _declare_weights(model.graph, program)
    options = session_options()
    options.add_external_initializers(list(weights), list(weights.values()))
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(whole := folder / f"{program.outputs[-1]}.onnx")
    options.add_session_config_entry(
        "session.optimized_model_external_initializers_file_name", f"{program.outputs[-1]}.bin"
    )
    options.add_session_config_entry("session.disable_prepacking", "1")
    onnxruntime.InferenceSession(
        model.SerializeToString(), options, providers=["CPUExecutionProvider"]
    )
    _write_cuts(whole, program.outputs)


def _declare_weights(graph: onnx.GraphProto, program: Program) -> dict[str, Any]:
    """Turn the weights, which tracing left as inputs, into constants that stay in memory."""
    state, weights = program.state_dict(), {}
    for declared in [each for each in graph.input if each.name not in program.inputs]:
        values = state[declared.name].contiguous().numpy()
        graph.input.remove(declared)
        graph.initializer.add(
            name=declared.name,
            data_type=declared.type.tensor_type.elem_type,
            dims=values.shape,
            data_location=onnx.TensorProto.EXTERNAL,
            external_data=[{"key": "location", "value": "memory"}],
        )
        weights[declared.name] = onnxruntime.OrtValue.ortvalue_from_numpy(values)
    return weights


def _write_cuts(whole: Path, outputs: Sequence[str]) -> None:
    """For each output, a graph that ends there. They all share the one file of weights."""
    model = onnx.load(whole, load_external_data=False)
    graph = model.graph
    for count in range(len(outputs), 0, -1):
        del graph.output[count:]
        needed = set(outputs[:count])
        for index in reversed(range(len(graph.node))):
            node = graph.node[index]
            if needed.isdisjoint(node.output):
                del graph.node[index]
            else:
                needed.update(_inputs(node))
        for index in reversed(range(len(graph.initializer))):
            if graph.initializer[index].name not in needed:
                del graph.initializer[index]
        whole.with_stem(outputs[count - 1]).write_bytes(model.SerializeToString())


def _inputs(node: onnx.NodeProto) -> Iterator[str]:
    """A loop's body may also read any value from outside it."""
    yield from node.input
    for attribute in node.attribute:
        for inner in attribute.g.node:
            yield from _inputs(inner)
