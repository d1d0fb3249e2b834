"""The scripts that are written without spaces between words."""

import re
import unicodedata

# With their punctuation, and the full-width forms that go with them.
_CHINESE_AND_JAPANESE = (
    "\u2e80-\u2fdf\u3001-\u312f\u31f0-\u31ff\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff"
    "\uff01-\uff9f\U00020000-\U000323af"
)
_THAI_LAO_TIBETAN_BURMESE_KHMER = "\u0e00-\u109f\u1780-\u17ff"


def is_unspaced(text: str) -> bool:
    """Whether any of the text is in such a script."""
    return _holds(_CHINESE_AND_JAPANESE + _THAI_LAO_TIBETAN_BURMESE_KHMER, text)


def is_ideographic(character: str) -> bool:
    """Whether it is a Chinese character, which has a meaning of its own."""
    return unicodedata.name(character, "").startswith("CJK ")


def gap_between(before: str, after: str) -> str:
    """What stands between two parts of a compound: a space, or in such a script nothing."""
    return "" if is_unspaced(before[-1:] + after[:1]) else " "


def full_stop_after(character: str) -> str:
    """The mark that ends a sentence in this character's script."""
    return "\u3002" if _holds(_CHINESE_AND_JAPANESE, character) else "."


def _holds(characters: str, text: str) -> bool:
    # The pattern takes milliseconds to compile, which most runs need not pay.
    return not text.isascii() and bool(re.search(f"[{characters}]", text))
