"""A word's stem and its lemma, by which two spellings are known to be forms of one word."""

import re
import unicodedata
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import Stemmer

from cce.callers import on_return
from cce.files import lemmas_folder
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


@cache
def _tries(folder: Path) -> Any:
    import simplemma
    from simplemma.strategies.dictionaries import TrieDictionaryFactory

    # Decoding a dictionary would be a third of a quick check, so it is kept as a trie.
    return TrieDictionaryFactory(disk_cache_dir=str(folder / simplemma.__version__))


def dictionary(language: str) -> Callable[[str], str | None]:
    """Looks up a word's lemma, which is None for a word or a language that simplemma lacks."""
    import logging

    from simplemma.strategies import DictionaryLookupStrategy

    logger = logging.getLogger("simplemma")  # it warns of a cache that it does well without
    on_return(logger.setLevel, logger.level)
    logger.setLevel(logging.ERROR)
    look_up = DictionaryLookupStrategy(_tries(lemmas_folder())).get_lemma
    language = base_language(language)

    @cache
    def lemma(word: str) -> str | None:
        if language == "en" and word.endswith("leaves"):  # the dictionary has only the verb
            return word[:-3] + "f"
        with suppress(ValueError):  # it has no dictionary of this language
            return look_up(word, language) if word else None
        return None

    return lemma


def inflections(lemmas: Collection[str], language: str) -> dict[str, set[str]]:
    """Each of these words, in lower case, with the forms that the dictionary has of it."""
    forms = {lemma: {lemma} for lemma in lemmas}
    dictionary(language)  # which keeps simplemma quiet
    with suppress(ValueError):  # it has no dictionary of this language
        for form, lemma in _tries(lemmas_folder()).get_dictionary(base_language(language)).items():
            if (own := forms.get(lemma.lower())) is not None:
                own.add(form.lower())
    return forms


def lemmatizer(language: str) -> Callable[[str], str]:
    """Gives a word's lemma, or else the word."""
    look_up = dictionary(language)
    return lambda word: look_up(word) or word


def forms_finder(language: str) -> Callable[[str], list[str]]:
    """Gives the spellings of which a word shares one with each of its inflected forms."""
    stem, look_up = stemmer(language), dictionary(language)

    def forms(word: str) -> list[str]:
        bare = word.lower()
        lemmas = filter(None, [bare, look_up(bare), look_up(word)])
        return sorted({plain(stem(lemma.lower())) for lemma in lemmas})

    return forms


def plain(text: str) -> str:
    """The text without case, apostrophes, or accents on Latin, Greek and Cyrillic letters."""
    text = _APOSTROPHES.sub("", text.casefold())
    return text if text.isascii() else _ACCENTS.sub("", unicodedata.normalize("NFD", text))
