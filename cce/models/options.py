"""How a command was asked to run its models. This module imports nothing heavy."""

from dataclasses import dataclass

DEFAULT_EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
DEFAULT_LANGUAGE_MODEL = "gpt2"
POOLINGS = ("cls", "mean", "last", "span")
DTYPES = ("float32", "bfloat16", "float16")
ENGINES = ("auto", "torch")


@dataclass(frozen=True)
class Runtime:
    """For a Hugging Face model."""

    revision: str | None = None
    start_token: str | None = None  # a token's text, or "none"
    device: str = "auto"
    dtype: str = "float32"
    engine: str = "auto"
    batch_tokens: int | None = None
    trust_remote_code: bool = False


@dataclass(frozen=True)
class Service:
    """For a hosted model."""

    base_url: str | None = None
    api_key_env: str | None = None
    dimensions: int | None = None
    task_type: str | None = None
    batch_size: int | None = None
    concurrency: int = 8
    retries: int = 8


@dataclass(frozen=True)
class Embedding:
    pooling: str | None = None
    layers: tuple[int, ...] | None = None  # empty: all of them
    prefix: str | None = None
    template: str | None = None
    context: str | None = None
    surface: str | None = None
    keys: str | None = None
    runtime: Runtime = Runtime()
    service: Service = Service()
