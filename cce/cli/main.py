"""The `cce` command, and how every failure becomes one line and an exit status."""

import atexit
import gc
import os
import sys
from contextlib import AbstractContextManager, suppress
from typing import Any, NoReturn

import click

from cce import __version__
from cce.cli.command import Command
from cce.commands import COMMANDS
from cce.messages import FAILURES, UsageError, explain, is_debugging, no_such, printable


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return Command(cmd_name) if cmd_name in COMMANDS else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, each.summary) for name, each in COMMANDS.items()])

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        if args[0] not in COMMANDS and not args[0].startswith("-") and not ctx.resilient_parsing:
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
    if is_debugging():
        _print_traceback()
    command = [word for word in sys.argv[1:2] if word in COMMANDS]
    sys.stderr.write(f"{' '.join(['cce', *command])}: {printable(message)}\n")
    sys.exit(status)


def _owning_process() -> AbstractContextManager[None]:
    """Entered around a command's work. `--help` need not import what that takes."""
    from cce.cli.interruption import interruptible
    from cce.cores import limit_libraries

    limit_libraries()
    return interruptible()


def _print_traceback() -> None:
    import traceback

    error = sys.exception()
    while error is not None:  # what a one-line message left out is what a developer wants
        error.__suppress_context__ = False
        error = error.__context__
    traceback.print_exc()


def _hold_closed_streams() -> None:
    """Or the first file opened would take a closed stream's number, and be written to as that.

    Messages are then dropped, and input and output fail as they would on a closed stream.
    """
    streams = [
        ("stdin", "r", os.O_WRONLY),
        ("stdout", "w", os.O_RDONLY),
        ("stderr", "w", os.O_RDWR),
    ]
    for name, mode, access in streams:
        if getattr(sys, name) is None:
            setattr(sys, name, os.fdopen(os.open(os.devnull, access), mode, errors="replace"))


def main() -> None:
    """Run the command line, and exit."""
    _hold_closed_streams()
    gc.set_threshold(100_000)  # records hold no cycles, and there are many of them
    ended: list[int] = []
    atexit.register(_leave, ended)  # first, so that it runs after all the others
    try:
        _run()
    except SystemExit as end:
        ended.append(int(end.code or 0))
        raise


def _leave(ended: list[int]) -> None:
    """Taking the libraries apart would be a tenth of a short run, and a second with torch."""
    with suppress(OSError, ValueError):  # Python reports a stream that fails
        sys.stdout.flush()
        sys.stderr.flush()
        for status in ended:
            os._exit(status)


def _run() -> NoReturn:
    try:
        " ".join(sys.argv).encode()  # fails on bytes that are not text
        sys.exit(cce.main(prog_name="cce", standalone_mode=False, obj=_owning_process))
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(2)
    except click.Abort:  # Ctrl-C before the command began
        sys.exit(130)
    except click.ClickException as error:
        _fail(" ".join(error.format_message().split()), error.exit_code)
    except FAILURES as error:
        _fail(explain(error), 2 if isinstance(error, UsageError) else 1)
