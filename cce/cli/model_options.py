"""The options that choose models and say how to run them."""

from collections.abc import Mapping
from functools import partial

import click

from cce.cli.base import Decorator, Name, bundle, option, refuse
from cce.datasets.options import NO_CONTEXT, PROBE_ENDING, Wording
from cce.models.options import DTYPES, ENGINES, Runtime

LOCAL = "Hugging Face models"
_local = partial(option, section=LOCAL)


def models(default: str, kinds: str) -> Decorator:
    return option(
        "-m",
        "--model",
        "models",
        multiple=True,
        default=[default],
        metavar="MODEL",
        callback=lambda _, __, names: tuple(dict.fromkeys(names)),
        help=f"{kinds} May be repeated. [default: {default}]",
    )


runtime = bundle(
    "runtime",
    Runtime,
    _local(
        "--revision", metavar="REF", help="A branch, tag or commit. [default: main, as downloaded]"
    ),
    _local(
        "--start-token",
        metavar="TEXT|none",
        help="The token that a causal model reads first. [default: the one before a document in "
        "its training]",
    ),
    _local(
        "--device",
        default="auto",
        metavar="NAME",
        show_default=True,
        help="auto, cpu, cuda, cuda:1, mps...",
    ),
    _local(
        "--dtype",
        type=Name("type", DTYPES),
        default=DTYPES[0],
        show_default=True,
        help="Lower precision changes the numbers, and the signature.",
    ),
    _local(
        "--engine",
        type=Name("engine", ENGINES),
        default=ENGINES[0],
        show_default=True,
        envvar="CCE_ENGINE",
        help="On a CPU, auto keeps a checked ONNX copy of the model, which is faster. torch "
        "keeps none.",
    ),
    _local(
        "--batch-tokens",
        type=click.IntRange(1),
        metavar="N",
        help="Tokens in a batch. [default: suits the device]",
    ),
    _local("--trust-remote-code", is_flag=True, help="Let a model run code of its own."),
)
ending = option(
    "--ending",
    metavar="TEXT",
    help=f"What the model also sees after each text. [default: {PROBE_ENDING!r} after a probe; in "
    "surprisal, a full stop after a target that ends its text]",
)
context = option(
    "--context",
    metavar="COLUMN|none",
    help="The model reads this column before the text, and it is not measured.",
)
chat = option(
    "--chat",
    is_flag=True,
    help="Frame the context as the user's turn and the text as the reply, by the model's chat "
    "template.",
)


def refuse_beside_chat(wording: Wording, runtime: Runtime, others: Mapping[str, object]) -> None:
    """Refuse the options that would take a chat's frame apart, and those of `others` that hold."""
    clashes = {
        "--context none": wording.context == NO_CONTEXT,
        "--start-token": runtime.start_token is not None,
        **others,
    }
    refuse({f"--chat excludes {name}": wording.chat and given for name, given in clashes.items()})
