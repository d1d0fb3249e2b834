"""The types of each function's keywords. Their defaults and meanings are the commands' own."""

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from typing import Any, Literal, Protocol, TypedDict

File = str | PathLike[str]
Names = str | Sequence[str]
Grid = str | tuple[float, float, float]


class Frame(Protocol):
    """A pandas or Polars frame."""

    @property
    def columns(self) -> Any:
        """Its columns' names."""


Source = Frame | File | Iterable[Mapping[str, Any]] | Iterable[str] | Iterable[PathLike[str]]


class Writing(TypedDict, total=False):
    """With `output`, the results are also written to that file."""

    output: File | None
    format: str | None
    fields: Names
    escape: bool


class _Vectors(TypedDict, total=False):
    vectors: Literal["base64", "list"] | None


class _Reading(Writing, total=False):
    columns: Mapping[str, str | int] | str
    delimiter: str | None
    header: bool
    quotes: bool | None
    decimal: Literal["comma", "point"] | None
    encoding: str | None
    sheet: str | None
    dataset: str | None
    input_format: str | None


class _OfWholeRun(_Reading, total=False):
    partial: bool


class _Summarising(_OfWholeRun, total=False):
    pivot: Names


class _Skipping(TypedDict, total=False):
    skip_invalid: bool


class _Seeded(TypedDict, total=False):
    seed: int


class _RowByRow(_Reading, _Skipping, _Vectors, total=False):
    shard: str | tuple[int, int]


class _Running(TypedDict, total=False):
    model: File | Sequence[File]
    revision: str | None
    start_token: str | None
    device: str
    engine: Literal["auto", "onnx", "torch"] | None
    batch_tokens: int | None
    trust_remote_code: bool


class _Model(_Running, total=False):
    dtype: Literal["float32", "bfloat16", "float16"]


class _Language(TypedDict, total=False):
    language: str | None


class _Fetching(_Running, _Language, total=False):
    cache: bool
    base_url: str | None
    api_key_env: str | None
    batch_size: int | None
    concurrency: int
    retries: int
    keys: File | None


class _Joining(TypedDict, total=False):
    join: Source | None
    join_on: Names


class _Embedding(_Fetching, _Model, _Joining, total=False):
    covariates: bool
    pooling: Literal["cls", "mean", "last", "span"] | None
    layer: int | Iterable[int | str] | str | None
    prefix: str | None
    template: str | None
    context: Names | None
    surface: str | None
    corpus: File | None
    samples: int
    parts: Literal["alone", "in-context"]
    average: bool
    split: Literal["first", "last"] | None
    joiner: str | None
    branching: str | None
    strip_tags: bool
    dimensions: int | None
    task_type: str | None


class Embed(_Embedding, _RowByRow, _Seeded, total=False):
    """Those of `embed`."""

    keep_unknown: bool
    dry_run: bool
    list_texts: bool


class _Composing(_OfWholeRun, _Skipping, _Seeded, _Language, total=False):
    method: Names
    folds: int
    group_by: str | None
    alpha_grid: Grid | None
    lambda_grid: Grid | None
    ridge_alpha: float | Literal["auto"]
    train: Source | None
    save: File | None
    fit: File | None


class Compose(_Composing, _Vectors):
    """Those of `compose`."""


class _Words(_Fetching, _OfWholeRun, _Skipping, total=False):
    vocabulary: Source | Literal[True] | None


class _Nearest(_Words, total=False):
    top: int


class Neighbours(_Nearest, _Vectors):
    """Those of `neighbours`."""


class Score(_Words, _Seeded, total=False):
    """Those of `score`."""

    rank: Literal["compound", "prediction"]


class Check(_Embedding, _Composing, Score, _Nearest, _Summarising, total=False):
    """Those of `check`."""

    neighbours: bool
    summary: bool


class Jsdiv(_Summarising, _Seeded, total=False):
    """Those of `jsdiv`."""

    by: Names
    against: str | None
    against_model: str | None
    bins: int
    baseline_size: int | None


class Correlate(_Summarising, _Joining, _Seeded, total=False):
    """Those of `correlate`."""

    field: Names
    with_: Names
    spearman: bool
    by: Names
    control: Names
    cluster: Names
    against_model: str | None
    best_layer: bool
    combine: bool


class _Wording(_Model, _RowByRow, total=False):
    context: str | None
    chat: bool
    ending: str | None


class Surprisal(_Wording, _Language, total=False):
    """Those of `surprisal`."""

    unit: Literal["target", "word", "token", "sentence"] | None
    stride: int | None
    boundary_correction: bool
    scoring: Literal["auto", "visible"]
    target: str | int | None
    measures: Names
    top: int | None
    per: Literal["word", "token", "character"] | None
    nats: bool
    lag: int | None
    covariates: bool
    pair: Names
    regions: Names
    separator: str | None
    words: str | None
    text_by: Names
    order: str | None
    then: str | None
    joiner: str | None


class Retention(_Wording, total=False):
    """Those of `retention`."""

    span: tuple[int | str, int | str] | str | None
    to_end: bool
    special_tokens: bool


class Accuracy(_Summarising, _Skipping, total=False):
    """Those of `accuracy`."""

    field: str | None
    label: str | None
    pair_by: Names
    by: str | None
    expect: Literal["lower", "higher"]
    log: bool
    against_model: str | None


class _Design(TypedDict, total=False):
    item: Names
    condition: Names


class Contrast(_Design, _Summarising, _Skipping, total=False):
    """Those of `contrast`."""

    test: Names
    field: str
    by: Names
    against_model: str | None


class Plot(_Design, _OfWholeRun, _Seeded, total=False):
    """Those of `plot`, besides `data`."""

    method: Names
    overlay: bool
    order_by: str | None
    highlight: Names
    field: str | None
    with_: str | None
    ratings: Source | None
    ratings_field: str
    by: str | None
    by_layer: bool


class Data(Writing, _Seeded, total=False):
    """Those of `data`."""

    all_parses: bool
    all_columns: bool
    n: int
    as_published: bool
    generate: bool
    adjectives: Names | PathLike[str] | None
    nouns: Names | PathLike[str] | None
    url: str | None
    encoding: str | None


class Cache(Writing, total=False):
    """Those of `cache`, besides `path`."""

    clear: bool
    prepare: bool
    revision: str | None
    trust_remote_code: bool
