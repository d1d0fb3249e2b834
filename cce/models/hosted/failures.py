"""What a service's refusal means: try again, send less, or stop."""

import re
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

from cce.messages import Error, first_line

_LONGEST_WAIT_SECONDS = 600
_AMOUNT = r"(token|input|instance|character|batch|length|payload|context size)"
_LIMIT = r"(too many|exceed|max|limit|at most|allowed|up to|or less|range|(er|more|less) than)"
_TOO_LARGE = re.compile(r"too (large|big)|(?<!took )(?<!taking )too long", re.IGNORECASE)
_OVER_LIMIT = re.compile(f"{_AMOUNT}.{{0,60}}{_LIMIT}|{_LIMIT}.{{0,60}}{_AMOUNT}", re.IGNORECASE)
_SPENT = re.compile("budget|insufficient_quota", re.IGNORECASE)
_NOT_ABOUT_SIZE = re.compile(
    r"budget|quota|credit|billing|deadline|time.?out|timed out|rate.?limit|retries|dimension"
    r"|too many requests|per (min|hour|day|month)",
    re.IGNORECASE,
)


class Transient(Exception):
    """The same request may succeed later."""

    def __init__(self, cause: str, retry_after: float = 0) -> None:
        super().__init__(cause)
        self.retry_after = retry_after


class TooLarge(Exception):
    """A request with fewer texts may succeed."""


def classify(error: Any, name: str, key: str, hint: str) -> Exception:
    """The meaning of an SDK's error. `hint` follows a refusal of the credentials."""
    status = getattr(error, "status_code", None) or getattr(error, "code", None)
    told = " ".join(str(getattr(error, "body", None) or error).split())
    told = re.sub(r"^\d{3} POST \S+: ", "", told)  # Google's SDK puts the long address first
    cause = first_line(Exception(_without_key(told, key) or type(error).__name__))
    if not isinstance(status, int) or status < 400:
        return Transient(cause)
    if status == 401:
        return Error(f"{name} refused the credentials (HTTP 401){hint}")
    cause = f"HTTP {int(status)}: {cause}"
    if status == 403:
        return Error(f"{name} refused access ({cause}){hint}")
    if _is_about_size(status, told):
        return TooLarge(cause)
    headers = getattr(getattr(error, "response", error), "headers", None) or {}
    retry_after = _seconds(headers.get("retry-after"))
    is_passing = status in (408, 409, 429) or status >= 500
    if is_passing and not _SPENT.search(told) and retry_after <= _LONGEST_WAIT_SECONDS:
        return Transient(cause, retry_after)
    return Error(f"{name} refused the request ({cause})")


def _is_about_size(status: int, told: str) -> bool:
    if status == 429:  # one request may be over the limit for a whole minute
        return bool(_TOO_LARGE.search(told))
    if status not in (400, 422, 500) or _NOT_ABOUT_SIZE.search(told):
        return status == 413
    return bool(_TOO_LARGE.search(told) or _OVER_LIMIT.search(told))


def _without_key(told: str, key: str) -> str:
    """Services quote a key whole, or its two ends around a mask."""
    if not key:
        return told
    pieces = {key[:6], key[-4:], "***", *(key[n : n + 8] for n in range(len(key) - 7))}

    def hidden(word: re.Match[str]) -> str:
        return "[key]" if any(piece in word[0] for piece in pieces) else word[0]

    return re.sub(r"[\w*.\u2026+/=-]+", hidden, told[:2000].replace(key, "[key]"))


def _seconds(retry_after: str | None) -> float:
    """Retry-After is a number of seconds or a date."""
    if not retry_after:
        return 0
    try:
        if retry_after[0].isdigit():
            return float(retry_after)
        return (parsedate_to_datetime(retry_after) - datetime.now(UTC)).total_seconds()
    except ValueError, TypeError:
        return 0
