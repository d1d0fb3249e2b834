"""A word's stem and its lemma, by which two spellings are known to be forms of one word."""

import re
import unicodedata
from collections.abc import Callable
from functools import cache

import Stemmer

from cce import lemmas
from cce.messages import note

_APOSTROPHES = re.compile("['\u2019\u02bc]")
_ACCENTS = re.compile("[\u0300-\u036f]")
_UNINFLECTED = ("zh", "th", "vi", "km", "lo")


def base_language(code: str) -> str:
    """The language without its region: pt for pt-BR."""
    return code.partition("-")[0].lower()


@cache
def stemmer(language: str) -> Callable[[str], str]:
    """Snowball's stemmer, which takes words in lower case."""
    try:
        stem: Callable[[str], str] = Stemmer.Stemmer(base_language(language), 0).stemWord
    except KeyError:
        if base_language(language) not in _UNINFLECTED:
            note(
                f"there is no stemmer for --language {language}, so inflected forms count as "
                "different compounds"
            )
        return str
    return stem


def dictionary(language: str) -> Callable[[str], str | None]:
    """Looks up a word's lemma, which is None for a word or a language that simplemma lacks."""
    language = base_language(language)
    look_up = lemmas.finder(language)

    @cache
    def lemma(word: str) -> str | None:
        if language == "en" and word.endswith("leaves"):  # the dictionary has only the verb
            return word[:-3] + "f"
        return look_up(word) if word else None

    return lemma


def lemmatizer(language: str) -> Callable[[str], str]:
    """Gives a word's lemma, or else the word."""
    look_up = dictionary(language)
    return lambda word: look_up(word) or word


def forms_finder(language: str) -> Callable[[str], list[str]]:
    """Gives the spellings of which a word shares one with each of its inflected forms."""
    stem, look_up = stemmer(language), dictionary(language)

    def forms(word: str) -> list[str]:
        bare = word.lower()
        bases = filter(None, [bare, look_up(bare), look_up(word)])
        return sorted({plain(stem(base.lower())) for base in bases})

    return forms


def plain(text: str) -> str:
    """The text without case, apostrophes, or accents on Latin, Greek and Cyrillic letters."""
    text = _APOSTROPHES.sub("", text.casefold())
    return text if text.isascii() else _ACCENTS.sub("", unicodedata.normalize("NFD", text))
