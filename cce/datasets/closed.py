"""Compounds that are written as one word: where they split, and which words their parts are."""

import re
from functools import cache

from cce.frequencies import zipf
from cce.messages import Error
from cce.scripts import is_ideographic, is_unspaced
from cce.word_forms import base_language, dictionary

_LONGEST_WORD = 100
_LINKING_ELEMENTS = {
    "de": ("s", "es", "n", "en", "ns", "ens", "e", "er"),
    "nl": ("s", "e", "en", "er"),
    "sv": ("s", "a", "e", "o", "u"),
}
_RARE = 3.5  # in Zipf. Dutch dans is a word, and the rarer stads only a form of stad
_CLEAR_LEAD = 0.5


def guess_cut(word: str, language: str) -> int:
    """The cut into the two most frequent words, which are long ones if there are such."""
    if len(word) == 2 and all(map(is_ideographic, word)):
        return 1
    if is_unspaced(word) and base_language(language) not in ("ja", "zh"):
        raise ValueError(
            "has no spaces to split at; mark its parts with +, or give --language zh|ja"
        )
    lengths = (2, 1) if is_unspaced(word) else (3, 2)
    for shortest in lengths if len(word) <= _LONGEST_WORD else ():
        try:
            scores = {
                cut: [zipf(part, language) for part in as_words(word[:cut], word[cut:], language)]
                for cut in range(shortest, len(word) - shortest + 1)
            }
        except Error as error:
            raise Error(f"{error}; mark the parts with +") from None
        if known := {cut: sum(pair) for cut, pair in scores.items() if all(pair)}:
            return max(known, key=known.__getitem__)
    raise ValueError(
        "is not made of two known words; mark its parts, as in book+store "
        "(--split first|last cuts a longer phrase at a space)"
    )


def as_words(left: str, right: str, language: str) -> tuple[str, str]:
    """The two halves as the words that they are: Arbeit and Zimmer for Arbeits and zimmer."""
    if (language := base_language(language)) not in _LINKING_ELEMENTS:
        return left, right
    first = _unlinked(left.lower(), language)
    if first == left.lower() or left.isupper():
        first = left if first == left.lower() else first.upper()
    elif left[0].isupper():
        first = first.capitalize()
    is_german_noun = language == "de" and left[0].isupper()
    return first, right[0].upper() + right[1:] if is_german_noun else right


@cache
def _unlinked(form: str, language: str) -> str:
    """The word behind the form that opens a compound. Both are in lower case."""
    look_up = dictionary(language)
    lemma = look_up(form.capitalize() if language == "de" else form)
    if lemma and (lemma := lemma.lower()) != form:
        # A longer lemma may have lost its ending (Swedish flick), or be a verb (Dutch fiets).
        lead = zipf(lemma, language) - zipf(form, language)
        return lemma if language == "de" or len(lemma) <= len(form) or lead > _CLEAR_LEAD else form
    if lemma and zipf(form, language) > _RARE:
        return form
    elements = ("s",) if lemma else _LINKING_ELEMENTS[language]
    stems = [form.removesuffix(element) for element in elements if form.endswith(element)]
    stems += [re.sub(r"(.)\1$", r"\1", stem) for stem in stems]  # Dutch zonne is of zon
    words = [stem for stem in stems if len(stem) > 1 and look_up(stem)]
    return max([form, *words], key=lambda word: zipf(word, language))
