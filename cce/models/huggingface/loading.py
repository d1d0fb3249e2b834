"""Every call to transformers' `from_pretrained`."""

import warnings
from collections.abc import Callable
from typing import Any

import torch
import transformers

from cce.callers import on_return
from cce.messages import Error, first_line, listing, shows_progress
from cce.models.huggingface.engines.engine import NoProbabilities, is_out_of_memory
from cce.models.huggingface.locate import Location, refuse_if_gated
from cce.models.huggingface.profile import Profile
from cce.models.options import Runtime

_OWN_CODE = "comes with code of its own; if you trust it, add --trust-remote-code"


def load(kind: Any, location: Location, subfolder: str, trust: bool, **options: Any) -> Any:
    """Call `from_pretrained` of a class, quietly, and turn any failure into one line."""
    talk = transformers.logging
    on_return(talk.set_verbosity, talk.get_verbosity())
    talk.set_verbosity(talk.CRITICAL)
    if not shows_progress() and talk.is_progress_bar_enabled():
        on_return(talk.enable_progress_bar)
        talk.disable_progress_bar()
    source = str(location.folder) if location.folder else location.name
    revision = "main" if location.folder else location.version
    try:
        # A part that the files lack, such as a pooler, draws its weights at random.
        with warnings.catch_warnings(action="ignore"), torch.random.fork_rng(devices=[]):
            return kind.from_pretrained(
                source, revision=revision, subfolder=subfolder, trust_remote_code=trust, **options
            )
    except Exception as error:  # each of the loaders has errors of its own
        if is_out_of_memory(error):
            raise
        refuse_if_gated(error, location.name)
        if "trust_remote_code" in str(error) and not trust:
            raise Error(f"{location.name} {_OWN_CODE}") from None
        raise Error(f"cannot load {location.name}: {first_line(error)}") from None


def load_model(
    location: Location,
    profile: Profile,
    runtime: Runtime,
    head_class: str | None,
    with_head: bool,
    text_part: Callable[[Any], Any],
) -> Any:
    """The part of a model that reads text, with every weight from its files."""
    arguments = (location, profile.subfolder, runtime.trust_remote_code)
    config = load(transformers.AutoConfig, *arguments)
    kind: Any = transformers.AutoModel
    # Code of a model's own often offers only the class that has the head.
    own = profile.own_classes if runtime.trust_remote_code else []
    by_way_of_head = "AutoModel" not in own and any(name.endswith("LM") for name in own)
    by_way_of_head &= head_class is not None
    if head_class and (with_head or by_way_of_head):
        kind = getattr(transformers, head_class)
    elif config.model_type in ("t5", "mt5", "umt5", "t5gemma"):
        kind = transformers.AutoModelForTextEncoding
    options = {"dtype": getattr(torch, runtime.dtype), "output_loading_info": True}
    if getattr(config.get_text_config(), "attn_logit_softcapping", None):
        options["attn_implementation"] = "eager"  # torch's fused attention leaves out the cap
    model, report = load(kind, *arguments, **options)
    missing = sorted(key for key in report["missing_keys"] if "pooler." not in key)
    if missing:
        what = "has no trained language-model head" if with_head else "lacks some of its weights"
        remedy = f". It {_OWN_CODE}" if profile.own_classes and not own else ""
        failure = NoProbabilities if with_head else Error
        raise failure(
            f"{location.name} {what}: its files do not hold {listing(missing, 2)}{remedy}"
        )
    model = model.base_model if by_way_of_head and not with_head else text_part(model)
    if profile.attention == "bidirectional":
        # Gemma and Gemma 2 would build a causal mask, whatever use_bidirectional_attention says.
        model.config.get_text_config().is_causal = False
    if hasattr(model.config, "use_cache"):
        model.config.use_cache = False
    return model.eval().requires_grad_(False)
