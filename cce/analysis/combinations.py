"""A test such as `(a - b) - (c - d)` as a weight for each condition. Nothing is run as code."""

import ast
import math
import re
from collections.abc import Collection
from contextlib import suppress

from cce.messages import Error, listing, quote

Weights = dict[str, float]
_LONGEST = 2000
_OPERATORS = "-+*/()\u2212\u2013"
_AS_ASCII = str.maketrans("\u2212\u2013", "--")
_NUMBER = r"[0-9]+(?:\.[0-9]*)?|\.[0-9]+"


class _Unreadable(Exception):
    """Its text ends the message."""


def weights(test: str, conditions: Collection[str]) -> Weights:
    """The weight of each condition that the test uses."""
    if len(test) > _LONGEST:
        raise Error(f"--test has {len(test):,} characters, and the limit is {_LONGEST:,}")
    try:
        found = _read(test, conditions, conditions)
    except _Unreadable as fault:
        raise Error(f"--test {quote(test)} {fault}") from None
    plain = [name for name in conditions if not set(name) & set(_OPERATORS)]
    with suppress(_Unreadable):
        if _read(test, conditions, plain) != found:
            raise Error(
                f"--test {quote(test)} has two readings; put each condition in quotation marks"
            )
    return found


def _read(test: str, conditions: Collection[str], bare: Collection[str]) -> Weights:
    """`bare` are the conditions that may stand without quotation marks."""
    names = "|".join(map(re.escape, sorted(bare, key=len, reverse=True))) or "(?!)"
    ends = rf"(?=[{_OPERATORS}\s]|$)"
    token = re.compile(
        rf"""(?P<name>{names}){ends}|"(?P<double>[^"]*)"|'(?P<single>[^']*)'"""
        rf"|(?P<number>{_NUMBER}){ends}|(?P<operator>[{_OPERATORS}])|(?P<other>[^{_OPERATORS}\s]+)"
    )
    used: dict[str, str] = {}
    expression = []
    for found in token.finditer(test):
        kind = str(found.lastgroup)
        if kind == "operator":
            expression.append(found[kind].translate(_AS_ASCII))
        elif kind == "number":
            expression.append(repr(float(found[kind])))
        elif kind == "other" or found[kind] not in conditions:
            raise _Unreadable(
                f"names {quote(found[kind])}, which is no condition; there are "
                + listing(conditions)
            )
        else:
            expression.append(variable := f"c{len(used)}")
            used[variable] = found[kind]
    try:
        total = _value(ast.parse(" ".join(expression), mode="eval").body, used)
    except SyntaxError, RecursionError, ZeroDivisionError:
        raise _Unreadable("is not a sum of conditions, such as '(a - b) - (c - d)'") from None
    if isinstance(total, float) or not any(total.values()):
        raise _Unreadable("gives no condition any weight")
    if not all(map(math.isfinite, total.values())):
        raise _Unreadable("has a weight that is too large")
    return {name: weight for name, weight in total.items() if weight}


def _value(node: ast.expr, used: dict[str, str]) -> Weights | float:
    match node:
        case ast.Name(id=variable) if variable in used:
            return {used[variable]: 1.0}
        case ast.Constant(value=float(number)):
            return number
        case ast.UnaryOp(op=sign, operand=operand):
            return _times(_value(operand, used), -1.0 if isinstance(sign, ast.USub) else 1.0)
        case ast.BinOp(left=left, op=operator, right=right):
            return _combined(_value(left, used), operator, _value(right, used))
    raise SyntaxError


def _combined(
    left: Weights | float, operator: ast.operator, right: Weights | float
) -> Weights | float:
    sign = -1.0 if isinstance(operator, ast.Sub) else 1.0
    match left, operator, right:
        case dict(a), ast.Add() | ast.Sub(), dict(b):
            return {name: a.get(name, 0) + sign * b.get(name, 0) for name in a | b}
        case float(x), ast.Add() | ast.Sub(), float(y):
            return x + sign * y
        case (float(factor), ast.Mult(), other) | (other, ast.Mult(), float(factor)):
            return _times(other, factor)
        case other, ast.Div(), float(divisor):
            return _times(other, 1 / divisor)
        case _, ast.Add() | ast.Sub(), _:
            raise _Unreadable("adds a number that is no condition")
    raise _Unreadable(
        "multiplies or divides by a condition; if that is meant as a number, write it as in 2.0"
    )


def _times(value: Weights | float, factor: float) -> Weights | float:
    if isinstance(value, float):
        return value * factor
    return {name: weight * factor for name, weight in value.items()}
