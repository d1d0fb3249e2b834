"""The `cce` command, and how every failure becomes one line and an exit status."""

import gc
import importlib
import os
import signal
import sys
from typing import Any, NoReturn

import click

from cce import __version__
from cce.messages import CceError, printable

COMMANDS = (
    *("check", "data", "embed", "compose", "score", "jsdiv", "correlate"),
    *("surprisal", "accuracy", "retention", "plot", "cache"),
)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = getattr(importlib.import_module(f"cce.cli.{cmd_name}"), cmd_name)
        return command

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
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # so that drafts are removed
    try:
        sys.exit(cce.main(prog_name="cce", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(2)
    except click.ClickException as error:
        _fail(" ".join(error.format_message().split()), error.exit_code)
    except click.Abort:
        os._exit(130)  # without waiting for any thread
    except CceError as error:
        _fail(str(error), 1)
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        _fail(where + (error.strerror or str(error)), 1)
    except MemoryError:
        _fail("out of memory", 1)
    except UnicodeEncodeError:
        _fail("an argument or a file's name is not valid UTF-8", 1)
