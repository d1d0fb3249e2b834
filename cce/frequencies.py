"""How common words are, by wordfreq."""

import math
from collections.abc import Iterator
from functools import cache

from cce.messages import Error
from cce.word_forms import base_language

# Bokmal for Nynorsk is within this. wordfreq itself would give English for Welsh.
_MOST_DISTANCE = 20
_NEED_A_SEGMENTER = ("ja", "ko", "zh")


@cache
def _list_of(language: str) -> str:
    from langcodes import closest_supported_match
    from wordfreq import available_languages

    try:
        found = closest_supported_match(
            base_language(language), list(available_languages()), _MOST_DISTANCE
        )
    except ValueError:  # it is no language's code
        found = None
    if found is None:
        raise Error(f"there are no word frequencies for --language {language}")
    return found


def zipf(text: str, language: str) -> float:
    """The base-10 logarithm of a word's frequency in a billion words, or 0 if it is not listed."""
    from wordfreq import get_frequency_dict, zipf_frequency

    if (language := _list_of(language)) not in _NEED_A_SEGMENTER:
        return zipf_frequency(text, language)
    return round(math.log10(get_frequency_dict(language).get(text.casefold(), 1e-9)) + 9, 2)


def commonest(language: str) -> Iterator[str]:
    """The language's words, in lower case, from the commonest down."""
    from wordfreq import iter_wordlist

    return iter_wordlist(_list_of(language))


def edition() -> str:
    """Which word lists these are, found without loading them."""
    from importlib.metadata import version

    return f"wordfreq {version('wordfreq')}"
