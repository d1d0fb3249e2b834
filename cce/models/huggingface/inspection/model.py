"""Reading a model's configuration and tokenizer into its profile. This runs once a model."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import orjson
import safetensors.numpy
import transformers
from tokenizers import normalizers
from transformers.models.auto import modeling_auto

from cce.messages import Error
from cce.models.huggingface.inspection import sentence_modules
from cce.models.huggingface.inspection import tokenizer as tokenizer_inspection
from cce.models.huggingface.kinds import KINDS, kind_named
from cce.models.huggingface.loading import load
from cce.models.huggingface.locate import Location, settings_folder
from cce.models.huggingface.network import Network
from cce.models.huggingface.profile import (
    PROFILE_FILE,
    STEPS_FILE,
    TOKENIZER_FILE,
    Architecture,
    Attention,
    Modules,
    Profile,
)

_TASK_HEADS = ("Classification", "QuestionAnswering", "MultipleChoice")
# These count positions from the padding token's id, so two of them are never used.
_OFFSET_POSITIONS = ("roberta", "camembert", "mpnet", "longformer", "xmod", "data2vec-text", "luke")


def write_profile(location: Location, trust: bool, folder: Path) -> None:
    """Fill the folder with the model's profile, its tokenizer and its modules' weights."""
    described = sentence_modules.read(settings_folder(location), location.name)
    arguments = (location, described.subfolder, trust)
    config = load(transformers.AutoConfig, *arguments)
    tokenizer = load(transformers.AutoTokenizer, *arguments)
    text_config = config.get_text_config()
    attention = _attention(text_config)
    kind_name = _kind(config, attention, location)
    kind = kind_named(kind_name)
    backend = tokenizer_inspection.backend_of(tokenizer, location.name)
    opening, closing = tokenizer_inspection.special_tokens_around(tokenizer, backend, location.name)
    if described.lowercase:
        parts = filter(None, [normalizers.Lowercase(), backend.normalizer])
        backend.normalizer = normalizers.Sequence(list(parts))
    modules, weights = kind.own_modules(
        described.modules, lambda: load(transformers.AutoModel, *arguments)
    )
    weights |= described.weights
    if modules and not modules.poolings and not modules.unsupported:
        modules = replace(modules, unsupported="no Pooling module")
    elif modules and any(tokenizer("a").get("token_type_ids", ())):
        modules = replace(modules, unsupported="token types")
    unknown = tokenizer_inspection.unknown_token(tokenizer, backend)
    profile = Profile(
        name=location.name,
        kind=kind_name,
        attention=attention,
        layers=_depth(text_config, location),
        window=_window(text_config, tokenizer),
        opening=opening,
        closing=closing,
        document_start=tokenizer_inspection.document_start(tokenizer, opening, config.model_type),
        decoder_start=getattr(config, "decoder_start_token_id", None),
        chat_frame=tokenizer_inspection.chat_frame(tokenizer),
        has_class_token=tokenizer.cls_token_id in opening
        or (kind.opens_with_class_token and bool(opening)),
        mask_token=tokenizer.mask_token_id,
        unknown_token=unknown,
        known_characters=tokenizer_inspection.known_characters(backend, unknown),
        special_tokens=tokenizer_inspection.special_tokens(tokenizer),
        word_mark=tokenizer_inspection.word_mark(backend),
        needs_space=tokenizer_inspection.needs_space(backend),
        own_classes=_own_classes(config),
        subfolder=described.subfolder,
        no_head=_no_head(config, kind, modules, tokenizer),
        modules=modules,
    )
    (folder / TOKENIZER_FILE).write_bytes(backend.to_str().encode())
    (folder / STEPS_FILE).write_bytes(safetensors.numpy.save(weights))
    (folder / PROFILE_FILE).write_bytes(orjson.dumps(profile))


def _kind(config: Any, attention: Attention | None, location: Location) -> str:
    model_type = config.model_type
    classes = " ".join([*(config.architectures or ()), *_own_classes(config)])
    masked = modeling_auto.MODEL_FOR_MASKED_LM_MAPPING_NAMES
    causal = modeling_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES
    architecture = Architecture(
        model_type,
        has_masked_head="MaskedLM" in classes or model_type in masked,
        has_causal_head="CausalLM" in classes or model_type in causal,
        is_decoder=getattr(config, "is_decoder", False),
        may_predict=attention != "bidirectional" and not config.is_encoder_decoder,
        reads_images=hasattr(config, "vision_config") or model_type == "clip_text_model",
    )
    for name in KINDS:
        if kind_named(name).recognises(architecture):
            return name
    raise Error(f"{location.name} is a {model_type} model; of these, cce reads whole CLIP only")


def _own_classes(config: Any) -> list[str]:
    return list(getattr(config, "auto_map", None) or ())


def _depth(config: Any, location: Location) -> int:
    for name in ("num_hidden_layers", "num_layers", "n_layers", "n_layer"):
        if isinstance(layers := getattr(config, name, None), int):
            return layers
    raise Error(f"the configuration of {location.name} does not give its num_hidden_layers")


def _attention(config: Any) -> Attention | None:
    """How a decoder's attention departs from the usual, by transformers' settings for that."""
    is_masked_model = config.model_type in modeling_auto.MODEL_FOR_MASKED_LM_MAPPING_NAMES
    looks_ahead = getattr(config, "use_bidirectional_attention", None) in (True, "all")
    if not is_masked_model and (looks_ahead or getattr(config, "is_causal", None) is False):
        return "bidirectional"
    return "capped" if getattr(config, "attn_logit_softcapping", None) else None


def _no_head(
    config: Any, kind: type[Network], modules: Modules | None, tokenizer: Any
) -> str | None:
    if not kind.head_class or (kind.needs_mask_token and tokenizer.mask_token_id is None):
        return "it is no causal or masked language model, and no T5 or BART"
    # A head tied to the embeddings loads without complaint, though training has left it behind.
    if modules:
        return "it is a sentence embedding model"
    tasks = [name for name in config.architectures or () if name.endswith(_TASK_HEADS)]
    return f"it was trained as {tasks[0]}" if tasks else None


def _window(config: Any, tokenizer: Any) -> int | None:
    positions = getattr(config, "max_position_embeddings", None) or 0
    if any(name in config.model_type for name in _OFFSET_POSITIONS):
        positions -= 2
    stated = [positions, tokenizer.model_max_length]
    return min((int(limit) for limit in stated if 0 < limit < 10**9), default=None)
