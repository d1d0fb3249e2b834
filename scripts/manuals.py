"""Write man/, completions/ and docs/commands.md from the commands. With a folder, write there."""

import inspect
import re
import sys
from collections.abc import Iterator
from pathlib import Path

import click
from click.shell_completion import get_completion_class

from cce import __version__
from cce.cli.main import cce
from cce.cli.parameters import option_sections
from cce.commands import COMMANDS

_SHELLS = {"bash": "cce.bash", "zsh": "_cce", "fish": "cce.fish"}
_COMMON = """.SH ENVIRONMENT
.TP
.B CCE_CACHE_DIR
Where vectors, prepared models and downloads are kept.
.TP
.B CCE_DEBUG
If 1, an error comes with its traceback.
.TP
.B CCE_ENGINE
The default of \\-\\-engine.
.TP
.B TMPDIR
Where large streams wait while they are worked on.
.SH EXIT STATUS
0 for success, 1 for a failure, 2 for a wrong call.
.SH SEE ALSO
"""


def roff(text: str) -> str:
    escaped = (
        text.replace("\\", r"\e").replace("-", r"\-").replace("'", r"\(aq").replace("`", r"\(ga")
    )
    return re.sub(r"^\.", r"\\&.", escaped, flags=re.MULTILINE)


def contexts() -> Iterator[click.Context]:
    top = click.Context(cce, info_name="cce", terminal_width=100, **cce.context_settings)
    yield top
    for name in COMMANDS:
        command = cce.get_command(top, name)
        assert command
        yield click.Context(command, top, name)


def man_page(ctx: click.Context) -> str:
    """click-man reflows examples and tables into paragraphs, so the page is laid out here."""
    name = ctx.command_path.replace(" ", "-")
    summary, examples, *rest = inspect.cleandoc(ctx.command.help or "").split("\n\n")
    lines = [
        f'.TH {roff(name.upper())} 1 "" "cce {__version__}" "cce manual"',
        f".SH NAME\n{roff(name)} \\- {roff(ctx.command.get_short_help_str(100))}",
        ".SH SYNOPSIS\n.B "
        f"{ctx.command_path}\n{roff(' '.join(ctx.command.collect_usage_pieces(ctx)))}",
        f".SH DESCRIPTION\n{roff(summary)}",
    ]
    for paragraph in rest:
        is_table = paragraph.startswith("\b")
        lines.append(
            f".PP\n.nf\n{roff(paragraph[2:])}\n.fi" if is_table else f".PP\n{roff(paragraph)}"
        )
    lines += [
        ".SH EXAMPLES\n.nf",
        *(roff(line.strip()) for line in examples.splitlines()[2:]),
        ".fi",
    ]
    sections = option_sections(ctx)
    if ctx.parent is None:
        sections["Commands"] = [(name, each.summary) for name, each in COMMANDS.items()]
    for section, rows in sections.items():
        lines += [
            f".SH {section.upper()}",
            *(f".TP\n\\fB{roff(a)}\\fP\n{roff(b)}" for a, b in rows),
        ]
    others = ["cce"] if ctx.parent else [f"cce-{command}" for command in COMMANDS]
    return (
        "\n".join(lines)
        + "\n"
        + _COMMON
        + ", ".join(f"\\fB{roff(other)}\\fP(1)" for other in others)
        + "\n"
    )


def files() -> Iterator[tuple[str, str]]:
    reference = (
        "# Commands\n\nEach command's `--help`. `make manuals` writes this page from the code.\n"
    )
    for ctx in contexts():
        yield f"man/{ctx.command_path.replace(' ', '-')}.1", man_page(ctx)
        reference += f"\n## {ctx.command_path}\n\n```text\n{ctx.get_help()}\n```\n"
    yield "docs/commands.md", reference
    for shell, file in _SHELLS.items():
        kind = get_completion_class(shell)
        assert kind
        script = kind(cce, {}, "cce", "_CCE_COMPLETE").source()
        # click's fish script would cut a list of methods at its first comma.
        yield f"completions/{file}", script.replace('string split ","', 'string split --max 1 ","')


if __name__ == "__main__":
    for name, text in files():
        path = Path(*sys.argv[1:], name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
