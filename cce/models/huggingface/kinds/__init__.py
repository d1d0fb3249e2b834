"""The kinds of Hugging Face model. Each is a `Network` that says how it differs."""

import pkgutil

from cce.models.huggingface.network import Network

# A model is of the first kind that recognises it.
KINDS = {
    "xlnet": "xlnet:XLNet",
    "clip": "clip:Clip",
    "encoder-decoder": "encoder_decoder:EncoderDecoder",
    "masked": "masked:MaskedModel",
    "causal": "causal:CausalModel",
    "encoder": "encoder:Encoder",
}


def kind_named(name: str) -> type[Network]:
    """The class of one of the `KINDS`."""
    kind: type[Network] = pkgutil.resolve_name(f"{__name__}.{KINDS[name]}")
    return kind
