"""The options of `embed` and `compose`, which `check` has too."""

import math
import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import click

from cce.cli import model_options, stream_options
from cce.cli.base import (
    Name,
    Parsed,
    bundle,
    list_option,
    names,
    no_such,
    option,
    refuse,
    refuse_typed,
    section,
)
from cce.compounds.methods.registry import METHODS
from cce.compounds.options import FITTING_OPTIONS, Composition
from cce.datasets.options import Splitting
from cce.models.options import DEFAULT_EMBEDDER, POOLINGS, Embedding, Service

HOSTED = "Hosted and static models"
_hosted = partial(option, section=HOSTED)
_fitting = partial(option, section="Fitting")
_MOST_GRID_POINTS = 10_000


def _layers(text: str) -> tuple[int, ...]:
    return () if text == "all" else tuple(map(int, text.split(",")))


def _all_layers(
    _: click.Context, __: click.Parameter, given: Sequence[tuple[int, ...]]
) -> tuple[int, ...] | None:
    return None if not given else sum(given, ()) if all(given) else ()


def _template(text: str) -> str:
    if text.count("{}") != 1:
        raise ValueError("it needs one {} where the text goes")
    return text


def _methods(text: str) -> tuple[str, ...]:
    for name in names(text.lower()):
        if name not in (*METHODS, "all"):
            raise ValueError(no_such("method", name, (*METHODS, "all")))
    return names(text.lower())


def _grid(text: str) -> tuple[float, float, float]:
    start, stop, step = map(float, text.split(","))
    if not (0 < step < math.inf and 0 <= (stop - start) / step <= _MOST_GRID_POINTS):
        raise ValueError(f"it must rise from START to STOP in at most {_MOST_GRID_POINTS:,} steps")
    return start, stop, step


def _penalty(text: str) -> float | str:
    if text != "auto" and not 0 < float(text) < math.inf:
        raise ValueError("it must be above 0, or auto")
    return text if text == "auto" else float(text)


splitting = bundle(
    "splitting",
    Splitting,
    option(
        "--split",
        type=Name("place", ["first", "last"]),
        help="Split each phrase at that space, and guess nothing.",
    ),
    option(
        "--joiner",
        default=" ",
        metavar="TEXT",
        help="What joins c1 and c2 where no compound is given. [default: a space]",
    ),
    option(
        "--strip-tags",
        is_flag=True,
        help="Take off part-of-speech tags, as in rain_NOUN or flea-n.",
    ),
    option(
        "--language",
        default="en",
        show_default=True,
        metavar="CODE",
        help="The items' language, for splitting words and finding inflected twins.",
    ),
)
_service = bundle(
    "service",
    Service,
    _hosted(
        "--base-url",
        metavar="URL",
        help="Another endpoint. It gets no key but the one that --api-key-env names.",
    ),
    _hosted("--api-key-env", metavar="NAME", help="The environment variable that holds the key."),
    _hosted("--dimensions", type=click.IntRange(1), metavar="N", help="Ask for shorter vectors."),
    _hosted("--task-type", metavar="TYPE", help="Google's task type. [default: RETRIEVAL_QUERY]"),
    _hosted(
        "--batch-size",
        type=click.IntRange(1),
        metavar="N",
        help="Texts in a request. [default: the service's limit]",
    ),
    _hosted(
        "--concurrency",
        type=click.IntRange(1, 256),
        default=Service.concurrency,
        show_default=True,
        metavar="N",
        help="Requests at once.",
    ),
    _hosted(
        "--retries",
        type=click.IntRange(0),
        default=Service.retries,
        show_default=True,
        metavar="N",
        help="Further tries for a request that fails.",
    ),
)
_embedding = bundle(
    "embedding",
    Embedding,
    option(
        "--pooling",
        type=Name("pooling", POOLINGS),
        help="Replace the model's own way to make one vector of its tokens'.",
    ),
    option(
        "--layer",
        "layers",
        type=Parsed("N,N|all", _layers),
        multiple=True,
        callback=_all_layers,
        help="One record for each of these layers; 0 is the embedding layer.",
    ),
    option(
        "--prefix",
        metavar="TEXT",
        help="Put this before each text, in place of the model's default prompt.",
    ),
    option(
        "--template",
        type=Parsed("TEXT", _template),
        help="Embed each text in a frame, as in 'They saw the {}.'",
    ),
    option(
        "--context",
        metavar="FIELD",
        help="Embed each compound in the sentence that this column holds.",
    ),
    option(
        "--surface", metavar="FIELD", help="The column with the compound's form in that sentence."
    ),
    _hosted(
        "--keys",
        type=click.Path(dir_okay=False),
        help="For static:FILE.npy, the text of each row, one a line.",
    ),
)
_models = model_options.models(
    DEFAULT_EMBEDDER,
    "A Hugging Face name or folder, openai:NAME, mistral:NAME, google:NAME or static:FILE.",
)
_no_cache = option(
    "--no-cache",
    "use_cache",
    flag_value=False,
    default=True,
    help="Neither read nor store vectors.",
)


def embedding(function: Callable[..., Any]) -> Callable[..., Any]:
    return _models(model_options.runtime(_service(_embedding(_no_cache(function)))))


def check_embedding(models: Sequence[str], options: Embedding) -> None:
    """An option that would do nothing is a mistake, not a thing to pass over."""
    sources = {model.partition(":")[0] if re.match(r"\w+:", model) else "local" for model in models}
    hosted = sources - {"local", "static"}
    service = options.service
    has_matrix = any(re.match(r"static:.*\.(npy|zip$)", model) for model in models)
    faults = {
        "--surface needs --context": options.surface and not options.context,
        "--template and --context exclude each other": options.template and options.context,
        "--base-url and --api-key-env are for one provider at a time": (
            len(hosted) > 1 and (service.base_url or service.api_key_env)
        ),
        "--task-type needs a google: model": service.task_type and "google" not in sources,
        "--keys needs a static:FILE.npy model": options.keys and not has_matrix,
    }
    if not hosted:
        refuse_typed(section(HOSTED) - {"keys"}, "needs a hosted model, such as openai:NAME")
    if "local" not in sources:
        refuse_typed(section(model_options.LOCAL), "needs a Hugging Face model")
    refuse(faults)


composition = bundle(
    "composition",
    Composition,
    list_option(
        "--method",
        "methods",
        type=Parsed("A,B", _methods, (*METHODS, "all")),
        help=f"Some of {', '.join(METHODS)}, or all. [default: all but mlp]",
    ),
    _fitting(
        "--folds",
        type=click.IntRange(2),
        default=Composition.folds,
        show_default=True,
        metavar="N",
        help="Each item is predicted from the other folds.",
    ),
    _fitting(
        "--group-by", metavar="FIELD", help="Hold out together the items with one value, as in c2."
    ),
    _fitting(
        "--alpha-grid",
        type=Parsed("START,STOP,STEP", _grid),
        help="Search only these weights of c1.",
    ),
    _fitting(
        "--lambda-grid", type=Parsed("START,STOP,STEP", _grid), help="Search only these dilations."
    ),
    _fitting(
        "--ridge-alpha",
        type=Parsed("NUMBER|auto", _penalty),
        default="1.0",
        show_default=True,
        help="Ridge's penalty.",
    ),
    stream_options.seed,
)
train = _fitting(
    "--train",
    type=click.Path(dir_okay=False),
    help="Fit on these embedded items, less any twins, instead of by folds.",
)
rank = option(
    "--rank",
    type=Name("rank", ["compound", "prediction"]),
    default="compound",
    show_default=True,
    help="Whose neighbours are counted.",
)


def check_fitting(options: Composition, train: str | None) -> None:
    """Refuse at once what the methods named have no use for. `compose` sees to the default ones."""
    if train:
        refuse_typed(["folds"], "does not apply with --train")
    if options.methods and "all" not in options.methods:
        for name, methods in FITTING_OPTIONS.items():
            if name in {*options.given, train and "train"} and not {*methods} & {*options.methods}:
                refuse_typed([name], f"needs the --method {' or '.join(methods)}")
