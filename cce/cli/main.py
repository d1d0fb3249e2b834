"""The `cce` command, and how every failure becomes one line and an exit status."""

import gc
import importlib
import sys
from typing import Any, NoReturn

import click

from cce import __version__
from cce.cli.interruption import interruptible
from cce.messages import Error, printable

# Each is a module here. Listing them imports none.
COMMANDS = {
    "check": "Show how far a model's vector of a compound follows from its parts'.",
    "data": "Write the items or stimuli of a study.",
    "embed": "Add the vectors of each compound and of its two parts.",
    "compose": "Predict each compound's vector from its parts'.",
    "score": "Score each prediction by its cosine and its rank.",
    "jsdiv": "Summarise scores for each model and method.",
    "correlate": "Correlate scores with your own columns, such as ratings.",
    "surprisal": "Score words and sentences by their surprisal, in bits.",
    "accuracy": "Count the minimal pairs that a model, or people, get right.",
    "retention": "Measure how much of a word later words keep, at each layer.",
    "plot": "Draw a figure, as PNG, SVG or PDF.",
    "cache": "Show or clear the cached vectors and prepared models.",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = getattr(importlib.import_module(f"cce.cli.{cmd_name}"), cmd_name)
        command.short_help = COMMANDS[cmd_name]
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        if args[0] not in COMMANDS and not args[0].startswith("-") and not ctx.resilient_parsing:
            from cce.cli.base import no_such

            ctx.fail(no_such("command", args[0], COMMANDS))
        return super().resolve_command(ctx, args)


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="cce", message="%(prog)s %(version)s")
def cce() -> None:
    """Measure how language models combine concepts.

    \b
    Examples:
      cce check "red ball" hot+dog bookstore
      cce data sanc | cce embed | cce compose | cce score | cce jsdiv
      cce data bluehat --generate | cce surprisal -m gpt2 | cce accuracy

    Each command reads the files named, or else standard input, and writes JSON Lines to a pipe
    and a table to a terminal. `cce COMMAND --help` says more.
    """


def _fail(message: str, status: int) -> NoReturn:
    command = [word for word in sys.argv[1:2] if word in COMMANDS]
    sys.stderr.write(f"{' '.join(['cce', *command])}: {printable(message)}\n")
    sys.exit(status)


def main() -> None:
    gc.set_threshold(100_000)  # records hold no cycles, and there are many of them
    try:
        " ".join(sys.argv).encode()  # fails on bytes that are not text
        with interruptible():
            sys.exit(cce.main(prog_name="cce", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(2)
    except click.ClickException as error:
        _fail(" ".join(error.format_message().split()), error.exit_code)
    except Error as error:
        _fail(str(error), 1)
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        _fail(where + (error.strerror or str(error)), 1)
    except MemoryError:
        _fail("out of memory", 1)
    except UnicodeEncodeError:
        _fail("an argument or a file's name is not valid UTF-8", 1)
