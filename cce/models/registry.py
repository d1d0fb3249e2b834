"""Which code stands behind a model's name."""

import pkgutil
from collections.abc import Callable

from cce.messages import Error
from cce.models.embedder import Embedder
from cce.models.language_model import LanguageModel
from cce.models.options import Embedding, Runtime

# By the prefix of a model's name. A name with none is a Hugging Face model.
_SOURCES = {
    "openai": "cce.models.hosted.openai:OpenAIEmbedder",
    "mistral": "cce.models.hosted.mistral:MistralEmbedder",
    "google": "cce.models.hosted.google:GoogleEmbedder",
    "static": "cce.models.static.embedder:StaticEmbedder",
}
_OF_SPANS = {"pooling", "layer", "template", "context", "corpus"}


def open_embedder(name: str, options: Embedding) -> Embedder:
    """The model of this name, as a source of vectors."""
    prefix, colon, _ = name.partition(":")
    source = prefix if colon and prefix in _SOURCES else None
    if source is None and ":" in name[2:] and not name.startswith((".", "/")):
        known = ", ".join(f"{prefix}:" for prefix in _SOURCES)
        raise Error(f"{name}: no such kind of model; the prefixes are {known}")
    if source and not name.partition(":")[2]:
        raise Error(f"{name} lacks the model's name after the colon")
    kind: Callable[[str, Embedding], Embedder] = pkgutil.resolve_name(
        _SOURCES.get(source or "", "cce.models.huggingface.embedder:LocalEmbedder")
    )
    embedder = kind(name, options)
    if not embedder.reads_spans:
        for keyword in sorted(options.given & _OF_SPANS):
            flag = Embedding.declarations()[keyword].flag
            raise Error(f"{name} gives one vector a text, so {flag} does not apply to it")
        if options.runtime.start_token is not None:
            raise Error(f"--start-token is for causal Hugging Face models, and not for {name}")
    return embedder


def open_language_model(name: str, runtime: Runtime) -> LanguageModel:
    """The model of this name, of whichever kind it is."""
    from cce.models.huggingface.opening import open_network

    return open_network(name, runtime)


def prepare(name: str, runtime: Runtime) -> str:
    """Do now all that a model's later runs would stop to do. Give the name that the cache has."""
    from cce.models.huggingface.opening import open_network

    if name.partition(":")[0] in _SOURCES:
        raise Error(f"--prepare is for Hugging Face models; {name} needs none")
    network = open_network(name, runtime)
    network.prepare()
    return network.profile.name
