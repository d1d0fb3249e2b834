"""A command's declared options as click's parameters, and what was typed as keywords."""

from collections.abc import Iterator
from typing import Any

import click
from click.shell_completion import CompletionItem

from cce.options import Declaration
from cce.values import FLAG, Value

_LAST_SECTIONS = ("Input", "Output")


class _Typed(click.ParamType[str]):
    """Text as it was typed: the options read it themselves. This only completes it."""

    name = "text"

    def __init__(self, value: Value) -> None:
        self._value = value

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return value

    def shell_complete(
        self, ctx: click.Context, param: click.Parameter, incomplete: str
    ) -> list[CompletionItem]:
        if self._value.is_file:
            return [CompletionItem(incomplete, type="file")]
        before, comma, last = incomplete.rpartition(",")
        words = (word for word in self._value.words if word.startswith(last))
        return [CompletionItem(before + comma + word) for word in words]


class Option(click.Option):
    """The flag of one declaration."""

    def __init__(self, declared: Declaration) -> None:
        self.declared, value, help = declared, declared.value, declared.help
        spelled = declared.flag
        settings: dict[str, Any]
        if value is FLAG:
            spelled += f"/--no-{declared.keyword}" * (declared.default is None)
            settings = {"is_flag": True}
        else:
            settings = {"type": _Typed(value), "metavar": value.metavar}
            settings["multiple"] = bool(value.repeats)
            if value.bare:
                settings |= {"is_flag": False, "flag_value": value.bare}
            if isinstance(declared.default, str | int | float) and "[default" not in help:
                help += f" [default: {declared.default}]"
        names = filter(None, [declared.short, spelled, declared.keyword])
        super().__init__(list(names), help=help, **settings)

    def keyword_value(self, typed: Any) -> Any:
        """What the options get for it."""
        if self.declared.default is True:  # its flag turns it off
            return False
        return ",".join(typed) if self.declared.value.repeats == "with commas" else typed


def parameters(declarations: list[Declaration]) -> Iterator[click.Parameter]:
    """One for each declaration."""
    for declared in declarations:
        if declared.is_operand:
            is_required = declared.default is ...
            name = declared.flag if is_required else f"[{declared.flag}]"
            kind = _Typed(declared.value)
            yield click.Argument([declared.keyword], is_required, type=kind, metavar=name)
        else:
            yield Option(declared)


def option_sections(ctx: click.Context) -> dict[str, list[tuple[str, str]]]:
    """The rows of a command's help, by their heading."""
    sections: dict[str, list[tuple[str, str]]] = {"Options": []}
    for parameter in ctx.command.get_params(ctx):
        if isinstance(parameter, click.Option) and (row := parameter.get_help_record(ctx)):
            heading = parameter.declared.section if isinstance(parameter, Option) else "Options"
            sections.setdefault(heading, []).append(row)
    return dict(sorted(sections.items(), key=lambda section: section[0] in _LAST_SECTIONS))
