"""Reading the files in which sentence-transformers describes a model's modules."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import orjson
import safetensors.torch
import torch

from cce.arrays import Array
from cce.messages import Error
from cce.models.huggingface.pooling import ACTIVATIONS
from cce.models.huggingface.profile import Modules

_POOLING_FLAGS = {
    "cls_token": "cls",
    "max_tokens": "max",
    "mean_tokens": "mean",
    "mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "weightedmean_tokens": "weightedmean",
    "lasttoken": "lasttoken",
}
# Settings of the first module that change the forward pass in ways that cce does not follow.
_OVERRIDES = ("model", "config", "tokenizer", "processor", "processing")


@dataclass
class Described:
    """What a model's sentence-transformers files say, which is nothing if it has none."""

    modules: Modules | None = None
    weights: dict[str, Array] = field(default_factory=dict)
    subfolder: str = ""
    lowercase: bool = False


class _Unsupported(Exception):
    pass


def read(folder: Path, name: str) -> Described:
    """The modules in a model's folder. One that cce cannot run is noted, not refused."""
    if not (folder / "modules.json").is_file():
        return Described()
    first, *later = orjson.loads((folder / "modules.json").read_bytes())
    if "." not in _type(first) and not _type(first).endswith(("Transformer", "CLIPModel")):
        raise Error(
            f"{name} starts with the module {_type(first)}, which cce cannot run; embed the texts "
            "of `cce embed --list-texts` with sentence-transformers, and use -m static:FILE --keys"
        )
    settings = _settings(*sorted((folder / first["path"]).glob("sentence_*_config.json")))
    described = Described(subfolder=first["path"], lowercase=settings.get("do_lower_case", False))
    general = _settings(folder / "config_sentence_transformers.json")
    pooling: dict[str, Any] = {}
    steps: list[dict[str, Any]] = []
    try:
        _check_first(first, settings)
        for module in later:
            config = _settings(folder / module["path"] / "config.json")
            if _type(module) == "Pooling" and not steps and not pooling:
                pooling = {"pooling_mode": _flagged_modes(config)} | config
            elif _type(module) != "Dropout":
                steps.append(_step(module, config))
                described.weights |= _weights(folder / module["path"], steps[-1])
    except _Unsupported as reason:
        described.modules = Modules([], unsupported=str(reason))
        return described
    if general.get("truncate_dim"):
        steps.append({"type": "Truncate", "size": general["truncate_dim"]})
    modes = pooling.get("pooling_mode", [])
    described.modules = Modules(
        poolings=[modes] if isinstance(modes, str) else modes,
        steps=steps,
        prompt=(general.get("prompts") or {}).get(general.get("default_prompt_name")) or "",
        include_prompt=pooling.get("include_prompt", True),
        window=settings.get("max_seq_length"),
    )
    return described


def _settings(*files: Path) -> dict[str, Any]:
    return next((orjson.loads(file.read_bytes()) for file in files if file.is_file()), {})


def _type(module: dict[str, Any]) -> str:
    package, _, name = str(module["type"]).rpartition(".")
    return name if package.startswith("sentence_transformers.") else str(module["type"])


def _check_first(module: dict[str, Any], settings: dict[str, Any]) -> None:
    if _type(module) not in ("Transformer", "CLIPModel"):
        raise _Unsupported(f"the module {module['type']}")
    if settings.get("transformer_task", "feature-extraction") != "feature-extraction":
        raise _Unsupported(f"the task {settings['transformer_task']}")
    if "message" in (settings.get("modality_config") or ()):
        raise _Unsupported("a chat template")
    for name in (f"{part}_{suffix}" for part in _OVERRIDES for suffix in ("args", "kwargs")):
        if set(settings.get(name) or ()) - {"trust_remote_code", "padding_side"}:
            raise _Unsupported(f"the setting {name}")


def _flagged_modes(config: dict[str, Any]) -> list[str]:
    flagged = [mode for flag, mode in _POOLING_FLAGS.items() if config.get(f"pooling_mode_{flag}")]
    return flagged or ["mean"]


def _step(module: dict[str, Any], config: dict[str, Any]) -> dict[str, Any]:
    step = {"type": _type(module), "name": module["name"]}
    if step["type"] not in ("Dense", "LayerNorm", "Normalize"):
        raise _Unsupported(f"the module {module['type']}")
    for end in ("module_input_name", "module_output_name"):
        if (config.get(end) or "sentence_embedding") != "sentence_embedding":
            raise _Unsupported(f"a module that works on {config[end]}")
    if step["type"] == "Dense":
        activation = config.get("activation_function", "torch.nn.Tanh").rpartition(".")[2]
        if activation not in ACTIVATIONS:
            raise _Unsupported(f"the activation {activation}")
        step |= {"activation": activation, "residual": config.get("use_residual", False)}
    return step


def _weights(folder: Path, step: dict[str, Any]) -> dict[str, Array]:
    if step["type"] == "Normalize":
        return {}
    if (folder / "model.safetensors").is_file():
        tensors = safetensors.torch.load_file(folder / "model.safetensors")
    elif (folder / "pytorch_model.bin").is_file():
        tensors = torch.load(folder / "pytorch_model.bin", "cpu", weights_only=True)
    else:
        raise _Unsupported(f"{folder.name}, whose weights are missing")
    return {f"{step['name']}.{name}": tensor.float().numpy() for name, tensor in tensors.items()}
