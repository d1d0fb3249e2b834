"""Tables for people: on a terminal, in Markdown and in LaTeX."""

import re
import shutil
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from tabulate import tabulate

from cce.formats.destinations import write_lines
from cce.formats.options import Output
from cce.messages import printable
from cce.records.fields import GROUP_FIELDS, dotted
from cce.records.record import Fields, is_number

_ROW_NAMES = {"model", "layer", "compound", "method", "with", "condition", "line", "word"}
_LATEX = str.maketrans(
    {
        **{character: "\\" + character for character in "&%$#_{}"},
        **{character: "{" + character + "}" for character in "[]*`"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)


def _latex(text: str) -> str:
    return re.sub("-(?=-)", "-{}", text.translate(_LATEX))


def _markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|~$&]", r"\\\g<0>", text)


_STYLES: dict[str, tuple[str, Callable[[str], str]]] = {
    "table": ("simple", str),
    "markdown": ("pipe", _markdown),
    "latex": ("latex_raw", _latex),
}


def write(records: Iterable[Fields], options: Output) -> None:
    """A table that, on a terminal, fits its width."""
    style = options.format or "table"
    on_terminal = style == "table" and options.path is None and sys.stdout.isatty()
    width = shutil.get_terminal_size().columns if on_terminal else None
    write_lines([render(records, style, width=width).encode()], options.path)


def render(
    records: Iterable[Fields], style: str = "table", decimals: int = 4, width: int | None = None
) -> str:
    """A table wider than `width` goes on below itself, as R prints one."""
    rows = [{name: _brief(value) for name, value in dotted(record).items()} for record in records]
    names = dict.fromkeys(name for row in rows for name in row)
    columns = {name: [row.get(name) for row in rows] for name in names}
    footer = _move_to_footer(columns) if style == "table" else []
    tabulate_format, escape = _STYLES[style]
    cells = {
        name: [escape(printable(cell)) for cell in _format(values, decimals)]
        for name, values in columns.items()
    }
    numeric = {name for name, values in columns.items() if any(map(is_number, values))}
    tables = [
        tabulate(
            {escape(printable(name)): cells[name] for name in part},
            headers="keys",
            tablefmt=tabulate_format,
            disable_numparse=True,
            colalign=["right" if name in numeric else "left" for name in part],
        )
        for part in (_parts(cells, width) if width else [list(cells)])
    ]
    return "\n\n".join(filter(None, [*tables, "\n".join(map(printable, footer))])) + "\n"


def _parts(cells: dict[str, list[str]], width: int) -> list[list[str]]:
    """Runs of columns that fit the width. Each starts with the columns that tell the rows apart."""
    needs = {name: 2 + max(len(name) + 2, *map(len, shown)) for name, shown in cells.items()}
    repeated = [name for name in cells if name in _ROW_NAMES] or list(cells)[:1]
    if sum(map(needs.__getitem__, repeated)) > width * 2 // 3:
        repeated = []
    parts: list[list[str]] = [list(repeated)]
    for name in (name for name in cells if name not in repeated):
        if parts[-1] != repeated and sum(map(needs.__getitem__, [*parts[-1], name])) > width:
            parts.append(list(repeated))
        parts[-1].append(name)
    return parts if parts[1:] else [list(cells)]


def _brief(value: Any) -> Any:
    for name in ("word", "token"):  # of neighbours, and of likely continuations
        if isinstance(value, list) and all(isinstance(v, dict) and name in v for v in value):
            return ", ".join(str(each[name]) for each in value)
    return f"({len(value)} numbers)" if isinstance(value, np.ndarray) else value


def _move_to_footer(columns: dict[str, list[Any]]) -> list[str]:
    """Take out of the table what is the same in every row, and the long signatures."""
    footer = []
    for name in GROUP_FIELDS:
        distinct = list(dict.fromkeys(map(str, columns.get(name, ()))))
        if len(distinct) == 1 and len(columns) > 1:
            if (value := columns.pop(name)[0]) is not None:
                footer.append(f"{name}: {value}")
        elif distinct and name == "signature":
            numbers = {text: f"({number})" for number, text in enumerate(distinct, 1)}
            columns[name] = [numbers[str(text)] for text in columns[name]]
            footer += [f"{number} {text}" for text, number in numbers.items()]
    return footer


def _format(values: Sequence[Any], decimals: int) -> list[str]:
    in_halves = all(value * 2 % 1 == 0 for value in values if isinstance(value, float))

    def cell(value: Any, short: bool = False) -> str:
        if isinstance(value, float):
            tiny = 0 < abs(value) < 0.00005
            return format(value, ".15g" if short else ".0e" if tiny else f".{decimals}f")
        if isinstance(value, list | tuple):
            return f"[{', '.join(map(cell, value))}]"
        return (
            "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
        )

    return [cell(value, in_halves) for value in values]
