"""One of cce's commands on the command line: its options become the keywords of a `Call`."""

import os
import re
import sys
from collections import Counter
from contextlib import nullcontext, suppress

import click
from click.core import ParameterSource

from cce.callers import called_by
from cce.cli.helps import help_of
from cce.cli.parameters import Option, option_sections, parameters
from cce.commands import COMMANDS, Call, declarations

_LIKE_A_PATH = re.compile(
    r"-|[./~].*|.*/.*\..*|.*\.(csv|tsv|txt|jsonl?|xlsx?|h5|parquet|gz)", re.IGNORECASE
)


class Command(click.Command):
    """Made from the declarations of the command that has this name."""

    name: str

    def __init__(self, name: str) -> None:
        self._takes_entries = name == "check"
        own = list(parameters(list(declarations(name).values())))
        if COMMANDS[name].reads:
            metavar = "[FILE | ENTRY]..." if self._takes_entries else "[FILE]..."
            own.append(click.Argument(["paths"], nargs=-1, type=click.Path(), metavar=metavar))
        super().__init__(name, params=own, help=help_of(name), short_help=COMMANDS[name].summary)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """List the options under their headings."""
        for section, rows in option_sections(ctx).items():
            with formatter.section(section):
                formatter.write_dl(rows)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Refuse an option that is given twice and does not accumulate."""
        if not ctx.resilient_parsing:  # click would keep the last value, and drop the others
            _, _, occurrences = self.make_parser(ctx).parse_args(list(args))
            for parameter, count in Counter(occurrences).items():
                if count > 1 and not parameter.multiple:
                    spelled = "/".join([parameter.opts[-1], *parameter.secondary_opts])
                    ctx.fail(f"{spelled} is given {count} times; give it once")
        return super().parse_args(ctx, args)

    def call(self, ctx: click.Context) -> Call:
        """The call that was typed, with its options checked."""
        keywords = {}
        for each in self.params:
            if each.name and ctx.get_parameter_source(each.name) is ParameterSource.COMMANDLINE:
                typed = ctx.params[each.name]
                keywords[each.name] = (
                    each.keyword_value(typed) if isinstance(each, Option) else typed
                )
        operands = keywords.pop("paths", ())
        if self._takes_entries and _are_entries(operands):
            return Call(self.name, keywords, rows=operands)
        return Call(self.name, keywords, operands)

    def invoke(self, ctx: click.Context) -> None:
        """Run the call, and write its results."""
        call = self.call(ctx)
        # To free its last model would be a thirtieth of a quick check, in a process about to end.
        models_kept = 1 if ctx.obj else 0
        # After a broken pipe, the reader has all it wants, or reports its own failure.
        with (
            (ctx.obj or nullcontext)(),
            called_by(_tell, models_kept),
            suppress(BrokenPipeError),
        ):
            call.write(call.records())
            return
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _are_entries(operands: tuple[str, ...]) -> bool:
    are_files = {
        bool(_LIKE_A_PATH.fullmatch(each)) or (os.path.exists(each) and not os.path.isdir(each))
        for each in operands
    }
    if len(are_files) > 1:
        raise click.UsageError(
            "give files or entries, not both; write book+store if bookstore is also a file"
        )
    return are_files == {False}


def _tell(message: str) -> None:
    line = f"cce: note: {message}"
    if bars := sys.modules.get("tqdm"):  # above any bar that is showing
        bars.tqdm.write(line, sys.stderr)
    else:
        sys.stderr.write(line + "\n")
