"""Exporting a model's forward pass to ONNX, and checking the export against torch."""

import os
import shutil
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import onnxruntime
import orjson
import torch

from cce.messages import first_line, note
from cce.models.huggingface.engines.onnx_engine import (
    GRAPH_FILE,
    VERDICT_FILE,
    OnnxEngine,
    session_options,
)
from cce.models.huggingface.engines.programs import HiddenStates
from cce.models.huggingface.engines.torch_engine import TorchEngine

# Larger models gain less from a quick start, and a second copy of them is a burden on the disk.
MOST_PARAMETERS = 10**9
_CHECKED_LENGTHS = (192, 1024)


def export(plain: TorchEngine, name: str, folder: Path) -> None:
    """Write the graph and its verdict: up to what length it gives torch's results, if at all."""
    longest = 0
    if sum(weights.numel() for weights in plain.program.parameters()) <= MOST_PARAMETERS:
        note(f"preparing {name} for quick starts; this happens once")
        try:
            _write_graph(plain, folder)
            longest = _checked_length(plain, folder)
            reason = "its export gave other numbers"
        except Exception as error:  # tracing fails in many ways, and torch can still run the model
            if isinstance(error, OSError) or shutil.disk_usage(folder).free < 2**24:
                raise OSError(first_line(error)) from None
            reason = f"it cannot be exported: {first_line(error)}"
        if not longest:
            note(f"{name} will run on torch, since {reason}")
            shutil.rmtree(folder)
            folder.mkdir()
    verdict = {"longest": longest, "pack_tokens": plain.pack_tokens}
    (folder / VERDICT_FILE).write_bytes(orjson.dumps(verdict))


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


def _write_graph(plain: TorchEngine, folder: Path) -> None:
    program = plain.program
    feed = plain.probe(6, 3).feed()
    shapes = {name: feed[name].ndim for name in program.inputs}
    shapes |= dict.fromkeys(program.outputs, 3 if isinstance(program, HiddenStates) else 1)
    axes = {
        name: {0: "rows", 1: "length"} if dimensions > 1 else {0: f"{name}_count"}
        for name, dimensions in shapes.items()
    }
    if "source" in axes:
        axes["source"][1] = "source_length"
    traced = folder / "traced" / GRAPH_FILE
    traced.parent.mkdir()
    attention = program.model.config._attn_implementation
    with warnings.catch_warnings(action="ignore"), _standard_output_closed():
        program.model.set_attn_implementation("eager")
        try:
            # Tracing is several times quicker than the dynamo exporter, and its graph runs faster.
            torch.onnx.export(
                program,
                tuple(torch.from_numpy(feed[name]) for name in program.inputs),
                str(traced),
                input_names=program.inputs,
                output_names=program.outputs,
                dynamic_axes=axes,
                opset_version=20,
                dynamo=False,
            )
        finally:
            program.model.set_attn_implementation(attention)
    options = session_options()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(folder / GRAPH_FILE)
    options.add_session_config_entry(
        "session.optimized_model_external_initializers_file_name", "weights.bin"
    )
    options.add_session_config_entry("session.disable_prepacking", "1")
    onnxruntime.InferenceSession(str(traced), options, providers=["CPUExecutionProvider"])
    shutil.rmtree(traced.parent)
    _write_cuts(folder, program.outputs)


def _write_cuts(folder: Path, outputs: Sequence[str]) -> None:
    """For each output, a graph that ends there. They all share the one file of weights."""
    import onnx

    model = onnx.load(folder / GRAPH_FILE, load_external_data=False)
    graph = model.graph
    for count in range(len(outputs), 0, -1):
        del graph.output[count:]
        needed = set(outputs[:count])
        for index in reversed(range(len(graph.node))):
            node = graph.node[index]
            if needed.isdisjoint(node.output):
                del graph.node[index]
            else:
                needed.update(node.input)
        for index in reversed(range(len(graph.initializer))):
            if graph.initializer[index].name not in needed:
                del graph.initializer[index]
        (folder / f"{outputs[count - 1]}.onnx").write_bytes(model.SerializeToString())


def _checked_length(plain: TorchEngine, folder: Path) -> int:
    """Tracing fixes the branches that it took, so other shapes than the traced one are tried."""
    fast = OnnxEngine(folder, plain.program.outputs, plain.pack_tokens, is_small_job=False)
    shapes = [(1, 1), (2, 2), (3, 5), (11, 1), (9, 6)]
    for length, count in shapes:
        if not plain.probe(length, count).agrees(fast.run, plain.pack_tokens):
            return 0
    longest = 0
    for length in _CHECKED_LENGTHS:
        if not plain.probe(length, 1).agrees(fast.run):
            break
        longest = length
    return longest
