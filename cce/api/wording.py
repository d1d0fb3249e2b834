"""Messages are written for the command line. In Python they name keywords and functions instead."""

import re
from functools import cache

from cce.commands import COMMANDS, declarations
from cce.options import Declaration
from cce.values import FLAG

# A word after a flag is its value, unless the sentence goes on with one of these.
_PROSE = frozenset(
    """a and are at compares counts divides does exclude excludes for from gives goes guesses has
    if in is keeps makes must names need needs of or reads run says scores take takes that the to
    which with would""".split()
)
_QUOTED = r"""(?<!\w)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")(?!\w)"""  # the user's own text
_VALUE = rf"(?:\w+=)?{_QUOTED}|(?!--)[^\s,;`)\]]+(?:,[^\s,;`)\]]+)*"
_FLAG = rf"(?<![\w/.-])(?P<flag>--[a-z][a-z-]*|-[a-z]\b)(?: (?P<value>{_VALUE}))?"
_SPANS = re.compile(rf"{_QUOTED}|`(?P<pipeline>cce [^`]*)`|{_FLAG}")


@cache
def _by_flag() -> dict[str, Declaration]:
    every = [each for name in COMMANDS for each in declarations(name).values()]
    flags = {spelled: each for each in every for spelled in (each.flag, each.short) if spelled}
    return flags | {"--no-quotes": flags["--quotes"]}


def in_keywords(message: str) -> str:
    """The message as a Python user would act on it: --skip-invalid is skip_invalid=True."""
    return _SPANS.sub(_translated, message)


def _translated(found: re.Match[str]) -> str:
    if found["pipeline"]:
        return " then ".join(_as_call(each.strip()) for each in found["pipeline"].split("|"))
    if not (declared := _by_flag().get(found["flag"] or "")):
        return found[0]
    value = found["value"] or ""
    after = f" {in_keywords(value)}" if value else ""
    if declared.value is FLAG:
        return f"{declared.keyword}={not found['flag'].startswith('--no-')}{after}"
    if not value or value.rstrip(":.") in _PROSE:
        return f"`{declared.keyword}`{after}"
    bare = value.rstrip(":.")
    return f"{declared.keyword}={_as_python(bare, declared.keyword)}{value[len(bare) :]}"


def _as_python(value: str, keyword: str) -> str:
    if keyword == "columns" and "=" in value:
        pairs = (pair.split("=", 1) for pair in re.split(r",(?=\w+=)", value))
        return "{" + ", ".join(f"{a!r}: {_as_python(b, '')}" for a, b in pairs) + "}"
    if re.fullmatch(rf"{_QUOTED}|-?[0-9][0-9.]*|[A-Z]+", value):
        return value
    return " or ".join(map(repr, value.split("|")))


def _as_call(command: str) -> str:
    _, name, *words = command.split()
    if words == ["--help"]:
        return f"help(cce.{name})"
    operands, keywords = [], []
    while words:
        if not (declared := _by_flag().get(word := words.pop(0))):
            operands.append(repr(word))
        else:
            value = [words.pop(0)] if declared.value is not FLAG and words else []
            keywords.append(in_keywords(" ".join([word, *value])))
    return f"cce.{name}({', '.join([*operands, *keywords])})"
