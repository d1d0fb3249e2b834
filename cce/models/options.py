"""How a command was asked to run its models. This module imports nothing heavy."""

import os
from functools import partial
from typing import Any

from cce import values
from cce.formats.options import Output
from cce.messages import UsageError
from cce.options import Options, flag, group, option, refuse_any
from cce.values import TEXT, Value, choice, layer_range, text, whole

DEFAULT_EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
DEFAULT_LANGUAGE_MODEL = "gpt2"
_ENGINE = choice("engine", ["auto", "onnx", "torch"])
_LOCAL, _HOSTED = "Hugging Face models", "Hosted and static models"
_IN_CONTEXT = "Compounds in context"
_in_context = partial(option, section=_IN_CONTEXT)
_local = partial(option, section=_LOCAL)
_hosted = partial(option, section=_HOSTED)


def models(default: str, kinds: str) -> Any:
    """Declare `--model`."""
    help = f"{kinds} May be repeated. [default: {default}]"
    return option((default,), values.MODELS, help, keyword="model", short="-m")


class Runtime(Options):
    """For a Hugging Face model."""

    revision: str | None = _local(
        None, text("REF"), "A branch, tag or commit. [default: main, as downloaded]"
    )
    start_token: str | None = _local(
        None,
        text("TEXT|none"),
        "The token that a causal model reads first. [default: the one before a document in its "
        "training]",
    )
    device: str = _local("auto", text("NAME"), "auto, cpu, cuda, cuda:1, mps...")
    dtype: str = _local(
        "float32",
        choice("type", ["float32", "bfloat16", "float16"]),
        "Lower precision changes the numbers, and the signature.",
    )
    engine: str | None = _local(
        None,
        _ENGINE,
        "On a CPU, auto makes a checked ONNX copy of the model once that pays, onnx at once, and "
        "torch never. [default: $CCE_ENGINE, else auto]",
    )
    batch_tokens: int | None = _local(
        None, whole(1), "Tokens in a batch. [default: suits the device]"
    )
    trust_remote_code: bool = flag("Let a model run code of its own.", section=_LOCAL)

    def check(self) -> None:
        """Take the engine from the environment, unless one is given."""
        is_on_torch = self.device not in ("auto", "cpu") or self.dtype != "float32"
        if is_on_torch and self.engine == "onnx":
            raise UsageError("--engine onnx runs on a CPU, in float32")
        engine = self.engine or os.environ.get("CCE_ENGINE", "").lower() or "auto"
        refuse_any({"CCE_ENGINE must be auto, onnx or torch": engine not in _ENGINE.words})
        self.engine = "torch" if is_on_torch and engine == "onnx" else engine


class Service(Options):
    """For a hosted model."""

    base_url: str | None = _hosted(
        None, text("URL"), "Another endpoint. It gets no key but the one that --api-key-env names."
    )
    api_key_env: str | None = _hosted(
        None, text("NAME"), "The environment variable that holds the key."
    )
    dimensions: int | None = _hosted(None, whole(1), "Ask for shorter vectors.")
    task_type: str | None = _hosted(
        None, text("TYPE"), "Google's task type. [default: RETRIEVAL_QUERY]"
    )
    batch_size: int | None = _hosted(
        None, whole(1), "Texts in a request. [default: the service's limit]"
    )
    concurrency: int = _hosted(8, whole(1, 256), "Requests at once.")
    retries: int = _hosted(8, whole(0), "Further tries for a request that fails.")


def _layers(value: Any) -> tuple[int | str, ...]:
    if not (given := values.parts(value)):
        raise ValueError("name at least one")
    return tuple(
        layer if layer == "all" or layer_range(layer) else values.integer(layer) for layer in given
    )


def _template(value: Any) -> str:
    if TEXT.read(value).count("{}") != 1:
        raise ValueError("it needs one {} where the text goes")
    return str(value)


class Embedding(Options):
    """How a text becomes a vector, by whichever model."""

    pooling: str | None = option(
        None,
        choice("pooling", ["cls", "mean", "last", "span"]),
        "Replace the model's own way to make one vector of its tokens'.",
    )
    layers: tuple[int | str, ...] | None = option(
        None,
        Value(_layers, "N,N-N|all", repeats="with commas"),
        "One record for each of these layers; 0 is the embedding layer, and 9-12 a mean of four.",
        keyword="layer",
    )
    prefix: str | None = option(
        None, TEXT, "Put this before each text, in place of the model's default prompt."
    )
    template: str | None = option(
        None, Value(_template), "Embed each text in a frame, as in 'They saw the {}.'"
    )
    context: tuple[str, ...] | None = _in_context(
        None,
        values.NAMES._replace(repeats=None),
        "Embed each compound in the sentence of each of these columns.",
    )
    surface: str | None = _in_context(
        None, text("FIELD"), "The column with its form there, where its lemma does not find it."
    )
    corpus: str | None = _in_context(
        None, values.FILE, "Embed each compound in sentences drawn from this plain text."
    )
    samples: int = _in_context(20, whole(1, 100_000), "The most sentences to draw a compound.")
    parts: str = _in_context(
        "alone",
        choice("place", ["alone", "in-context"]),
        "Embed each part on its own, or where it stands in the compound's sentence.",
    )
    average: bool = flag("One record a compound: the mean over its sentences.", section=_IN_CONTEXT)
    cache: bool = flag("Neither read nor store vectors.", True)
    runtime: Runtime = group(Runtime)
    service: Service = group(Service)
    keys: str | None = _hosted(
        None, values.FILE, "For static:FILE.npy, the text of each row, one a line."
    )

    def check(self) -> None:
        """Refuse the ways to frame a text that do not go together."""
        frames = [self.template, self.context, self.corpus]
        is_in_place = self.parts == "in-context"
        refuse_any(
            {
                "--surface needs --context": self.surface and not self.context,
                "--surface gives one form, so it needs one column in --context": (
                    self.surface and len(self.context or ()) > 1
                ),
                "--template, --context and --corpus exclude each other": sum(map(bool, frames)) > 1,
                "--parts in-context needs --pooling span": (
                    is_in_place and self.pooling not in (None, "span")
                ),
            }
        )

    def idle(self) -> dict[str, Any]:
        """Those that are about sentences, where there are none."""
        has_sentences = self.context or self.corpus
        return {
            "needs --corpus": () if self.corpus else ["samples"],
            "needs --context or --corpus": () if has_sentences else ["average"],
            "needs --context, --corpus or --template": () if self.is_framed else ["parts"],
        }

    @property
    def is_framed(self) -> bool:
        """Whether a compound is only a stretch of the text that the model reads."""
        return bool(self.template or self.context or self.corpus)


class CacheOptions(Options):
    """The options of `cache`."""

    model: str | None = option(None, text("MODEL"), "Only this model's entries.", is_operand=True)
    clear: bool = flag("Remove MODEL's entries or, with none named, all that were not paid for.")
    path: bool = flag("Print the cache's folder.")
    prepare: bool = flag("Download MODEL, and make and check its ONNX copies now.")
    runtime: Runtime = group(
        Runtime, without=["start_token", "device", "dtype", "engine", "batch_tokens"]
    )

    def check(self) -> None:
        """There must be something to prepare."""
        refuse_any({"--prepare needs a MODEL": self.prepare and not self.model})

    def idle(self) -> dict[str, Any]:
        """Those that `path` and `clear` have no use for."""
        return {
            "does not apply to --path or --clear": Output.declarations()
            if self.path or self.clear
            else (),
            "does not apply to --path": ("model", "clear", "prepare") if self.path else (),
            "does not apply to --clear": ["prepare"] * self.clear,
            "needs --prepare": () if self.prepare else ["revision", "trust_remote_code"],
        }
