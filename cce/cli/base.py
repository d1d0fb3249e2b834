"""The kind of command, and the types of option, that all commands use."""

import dataclasses
import functools
import os
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import click
from click.shell_completion import CompletionItem

from cce.callers import called_by

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def no_such(what: str, typed: str, names: Iterable[str]) -> str:
    from difflib import get_close_matches

    close = get_close_matches(typed.lower(), names := list(names), 1)
    advice = f"Did you mean {close[0]}?" if close else f"Choose from {', '.join(names)}."
    return f"No such {what} {typed!r}. {advice}"


class Option(click.Option):
    def __init__(self, *args: Any, section: str = "Options", **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.section = section


option = functools.partial(click.option, cls=Option)


def option_sections(ctx: click.Context) -> dict[str, list[tuple[str, str]]]:
    sections: dict[str, list[tuple[str, str]]] = {"Options": []}
    for parameter in ctx.command.get_params(ctx):
        if isinstance(parameter, click.Option) and (row := parameter.get_help_record(ctx)):
            sections.setdefault(getattr(parameter, "section", "Options"), []).append(row)
    return sections


def _spelling(parameter: click.Parameter) -> str:
    if not isinstance(parameter, click.Option):
        return f"a {parameter.human_readable_name}"
    return "/".join([parameter.opts[-1], *parameter.secondary_opts])


class Command(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for section, rows in option_sections(ctx).items():
            with formatter.section(section):
                formatter.write_dl(rows)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not ctx.resilient_parsing:  # click would keep the last value, and drop the others
            _, _, occurrences = self.make_parser(ctx).parse_args(list(args))
            for parameter, count in Counter(occurrences).items():
                if count > 1 and not parameter.multiple:
                    ctx.fail(f"{_spelling(parameter)} is given {count} times; give it once")
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> None:
        _protect_inputs(ctx)
        with (
            called_by(_tell, keeps_models=False),
            suppress(BrokenPipeError),
        ):  # the reader has all it wants, or reports its own failure
            super().invoke(ctx)
            return
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _tell(message: str) -> None:
    sys.stderr.write(f"cce: note: {message}\n")


def _protect_inputs(ctx: click.Context) -> None:
    output = ctx.params.get("output_path")
    if not output or not os.path.isfile(output):
        return
    inputs: list[Any] = [0]  # standard input
    for parameter in ctx.command.params:
        is_file = isinstance(parameter.type, click.Path) or "FILE" in (parameter.metavar or "")
        if parameter.name != "output_path" and (is_file or parameter.name == "models"):
            value = ctx.params[parameter.name or ""]
            for text in filter(None, value if isinstance(value, tuple) else [value]):
                # The parents, since a path may lead into an archive.
                is_static = text.startswith("static:")
                file = Path(text.removeprefix("static:")).expanduser()
                inputs += [file, *file.parents] if is_static else [file] if is_file else []
    for path in inputs:
        with suppress(OSError, ValueError):
            if os.path.samestat(os.stat(path), os.stat(output)):
                raise click.UsageError(
                    f"-o {output} is also an input, which would be lost; name another file"
                )


command = functools.partial(click.command, cls=Command)


def was_typed(parameter: str) -> bool:
    """Whether the call has this parameter on its command line."""
    source = click.get_current_context().get_parameter_source(parameter)
    return source is click.core.ParameterSource.COMMANDLINE


def only_for(choice: str, parameters: Mapping[str, Sequence[str]]) -> None:
    """Refuse a parameter that was typed but belongs to another choice, and would do nothing."""
    others = {name for names in parameters.values() for name in names} - set(parameters[choice])
    refuse_typed(others, f"does not apply to {choice}")


def refuse_typed(parameters: Iterable[str], why: str) -> None:
    """End a call that has any of these parameters, which would do nothing in it."""
    by_name = {
        parameter.name: parameter for parameter in click.get_current_context().command.params
    }
    for name in sorted(parameters):
        if was_typed(name):
            raise click.UsageError(f"{_spelling(by_name[name])} {why}")


def section(name: str) -> set[str]:
    """The parameters that the command's help lists under this heading."""
    parameters = click.get_current_context().command.params
    return {each.name or "" for each in parameters if getattr(each, "section", None) == name}


def refuse(faults: Mapping[str, object]) -> None:
    """End a wrong call with the first message whose condition holds."""
    for message, applies in faults.items():
        if applies:
            raise click.UsageError(message)


def bundle(name: str, kind: type, *options: Decorator) -> Decorator:
    """Add options to a command, and pass them to it as one dataclass.

    An option's name is that of its field, with `NAME_` before it where two bundles would clash.
    A dataclass with a field `given` gets the names of those that were typed.
    """

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def bundled(**given: Any) -> Any:
            fields: dict[str, Any] = {}
            typed: set[str] = set()
            for field in dataclasses.fields(kind):
                key = next(
                    (key for key in (f"{name}_{field.name}", field.name) if key in given), None
                )
                if key:
                    fields[field.name] = given.pop(key)
                    typed.update([field.name] if was_typed(key) else ())
            if hasattr(kind, "given"):
                fields["given"] = frozenset(typed)
            return function(**given, **{name: kind(**fields)})

        decorated: Callable[..., Any] = bundled
        for add in reversed(options):
            decorated = add(decorated)
        return decorated

    return decorate


class Name(click.Choice[str]):
    """One of some names. A mistyped one gets a suggestion."""

    def __init__(self, what: str, names: Iterable[str]) -> None:
        super().__init__(list(names), case_sensitive=False)
        self.what = what

    def get_invalid_choice_message(self, value: Any, ctx: click.Context | None) -> str:
        return no_such(self.what, str(value), self.choices)


class Parsed(click.ParamType[Any]):
    """A value that a function reads. Its ValueError is the message."""

    def __init__(self, name: str, parse: Callable[[str], Any], words: Sequence[str] = ()) -> None:
        self.name, self._parse, self._words = name, parse, words

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return self._parse(value) if isinstance(value, str) else value
        except ValueError as error:
            own = not str(error).startswith(
                ("invalid literal", "could not", "not enough", "too many")
            )
            self.fail(
                str(error) if own and str(error) else f"{value!r} is not {self.name}", param, ctx
            )

    def shell_complete(
        self, ctx: click.Context, param: click.Parameter, incomplete: str
    ) -> list[CompletionItem]:
        before, comma, last = incomplete.rpartition(",")
        return [
            CompletionItem(before + comma + word) for word in self._words if word.startswith(last)
        ]


def names(text: str) -> tuple[str, ...]:
    parts = tuple(dict.fromkeys(part.strip() for part in text.split(",")))
    if not all(parts):
        raise ValueError
    return parts


def joined(
    _: click.Context, __: click.Parameter, lists: Sequence[Sequence[Any]]
) -> tuple[Any, ...]:
    """For an option that takes a list and may be repeated."""
    return tuple(dict.fromkeys(value for values in lists for value in values))


def list_option(*declarations: str, **settings: Any) -> Decorator:
    settings.setdefault("type", Parsed("A,B", names))
    return option(*declarations, multiple=True, callback=joined, **settings)
