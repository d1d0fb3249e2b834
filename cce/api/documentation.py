"""Spelling out a function's keywords, for `help` and for a notebook's completion."""

import inspect
import textwrap
from collections.abc import Callable
from typing import Any, get_args

from cce.api.wording import in_keywords
from cce.commands import declarations


def with_keywords[F: Callable[..., Any]](function: F) -> F:
    """Put each keyword that `**options` stands for into the signature and the docstring."""
    signature = inspect.signature(function)
    *named, rest = signature.parameters.values()
    [typed] = get_args(rest.annotation)
    lines = ["", "", "Keywords", "--------"]
    for keyword, declared in declarations(function.__name__).items():
        if keyword in typed.__annotations__:
            kind = typed.__annotations__[keyword]
            named.append(
                inspect.Parameter(
                    keyword,
                    inspect.Parameter.KEYWORD_ONLY,
                    default=declared.default,
                    annotation=kind,
                )
            )
        if not declared.is_operand:
            meaning = "If False: " * (declared.default is True) + in_keywords(declared.help)
            lines += [keyword, textwrap.indent(textwrap.fill(meaning, 84), "    ")]
    function.__doc__ = inspect.cleandoc(function.__doc__ or "") + "\n".join(lines)
    function.__signature__ = signature.replace(parameters=named)  # type: ignore[attr-defined]
    return function
