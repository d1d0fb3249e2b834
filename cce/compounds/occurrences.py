"""Where a compound stands in a sentence, however it is inflected, joined or capitalised."""

import re
from collections.abc import Iterator, Sequence
from enum import IntEnum
from functools import cache, partial
from typing import NamedTuple

from cce.scripts import is_unspaced
from cce.word_forms import base_language, dictionary

# A word goes on through marks, which the vowels of Hindi and Tamil are.
_WORD = re.compile(r"(?:[^\W_]|[\u0300-\u036f\u0900-\u0963\u0966-\u0dff])+|[+#&]")
_GAP = re.compile(r"[\s_.'\u2019\u2010\u2011\u2013/-]+")
_ADDRESS = re.compile(r"(?:://|\bwww\.)\S+")  # on the web, whose words are in no sentence
_APOSTROPHES = {"'", "\u2019"}
_PLAIN_GAP = re.compile(r" ?[ _\u2010\u2011\u2013-] ?")


class Likeness(IntEnum):
    """How far a form in a sentence is from the compound as it is listed."""

    SAME = 0
    RESPELLED = 1  # in case, or in what stands between its words
    INFLECTED = 2
    VERB = 3  # an English -ing or -ed, which often makes another expression: car parking


class Occurrence(NamedTuple):
    """A compound in a sentence. Its first part runs from `start`, and its second up to `end`."""

    sentence: str
    start: int
    end: int
    first_end: int | None  # None where the form does not show its parts
    second_start: int | None


def words_of(text: str) -> list[str]:
    """Its words, in lower case."""
    return _WORD.findall(text.lower())


class Finder:
    """Finds compounds in sentences of one language."""

    def __init__(self, language: str) -> None:
        self._open_dictionary = cache(partial(dictionary, language))
        self._is_english = base_language(language) == "en"

    def find(
        self, item: Sequence[str], sentence: str, farthest: Likeness = Likeness.VERB
    ) -> list[Occurrence]:
        """Those occurrences of a compound, given with its two parts, that are most like it."""
        if is_unspaced(item[0]):
            found = re.finditer(re.escape(item[0]), sentence, re.IGNORECASE)
            return [placed(item, sentence, *match.span()) for match in found]
        addresses = [found.span() for found in _ADDRESS.finditer(sentence)]
        tokens = list(_WORD.finditer(sentence))
        for start, end in addresses:
            tokens = [token for token in tokens if not start <= token.start() < end]
        # The dictionary is opened only for a sentence that needs it.
        matches = list(self._matches(item, tokens, False)) or self._matches(item, tokens, True)
        ranked = sorted(set(matches))
        best = min(farthest, ranked[0][0]) if ranked else None
        return [placed(item, sentence, *span) for likeness, *span in ranked if likeness == best]

    def _matches(
        self, item: Sequence[str], tokens: list[re.Match[str]], by_lemma: bool
    ) -> Iterator[tuple[Likeness, int, int]]:
        lower = [token[0].lower() for token in tokens]
        own_gaps = {gap.strip() for gap in _GAP.findall(item[0])}
        own_gaps |= _APOSTROPHES if own_gaps & _APOSTROPHES else set()
        for words in spellings(item):
            for first in range(len(tokens) - len(words) + 1):
                if tuple(lower[first : first + len(words)]) == words:
                    likeness: Likeness | None = Likeness.RESPELLED
                elif by_lemma and (lower[first][0] == words[0][0] or not lower[first].isascii()):
                    likeness = self._likeness(tokens[first : first + len(words)], words, item[2])
                else:
                    continue
                if likeness is None:
                    continue
                start, end = tokens[first].start(), tokens[first + len(words) - 1].end()
                form = tokens[first].string[start:end]
                gaps = _WORD.split(form)[1:-1]
                if all(_PLAIN_GAP.fullmatch(gap) or gap.strip() in own_gaps for gap in gaps):
                    yield Likeness.SAME if form == item[0] else likeness, start, end

    def _likeness(
        self, tokens: Sequence[re.Match[str]], words: Sequence[str], second: str
    ) -> Likeness | None:
        worst = Likeness.RESPELLED
        for token, word in zip(tokens, words, strict=True):
            if (form := token[0].lower()) == word:
                continue
            # A closed compound is inflected as its last part is, which the dictionary knows.
            shared = len(word) - len(second) if word.endswith(second.lower()) else 0
            if not self._is_form(token[0], word) and not (
                shared
                and form[:shared] == word[:shared]
                and self._is_form(form[shared:], word[shared:])
            ):
                return None
            is_verb = self._is_english and form.endswith(("ing", "ed"))
            if is_verb and token is not tokens[-1]:
                return None  # a firing line is no fire line
            worst = max(worst, Likeness.VERB if is_verb else Likeness.INFLECTED)
        return worst

    def _is_form(self, token: str, word: str) -> bool:
        if (form := token.lower()) in (word + "s", word + "es"):
            return True
        look_up = self._open_dictionary()
        lemmas = {lemma.lower() for each in (form, form.capitalize()) if (lemma := look_up(each))}
        # The listed word may be inflected itself, as Portuguese preta is, of pretas and preto.
        return word in lemmas or (form.startswith(word) and look_up(word) in lemmas)


def spellings(item: Sequence[str]) -> set[tuple[str, ...]]:
    """The words of a compound as it is listed, closed up, and opened between its parts."""
    words, first, second = map(words_of, item)
    closed = "".join(words)
    opened = [*first, *second] if "".join([*first, *second]) == closed else words
    return {tuple(spelling) for spelling in (words, [closed], opened) if any(spelling)}


def placed(item: Sequence[str], sentence: str, start: int, end: int) -> Occurrence:
    """This stretch of a sentence as a form of the compound, with the places of its parts."""
    tokens = list(_WORD.finditer(sentence, start, end))
    words, first, second = map(words_of, item)
    if first and second and len(tokens) >= len(first) + len(second):
        inner = tokens[len(first) - 1].end(), tokens[-len(second)].start()
        return Occurrence(sentence, start, end, *inner)
    closed, opening, ending = map("".join, (words, first, second))
    cut = len(closed) - len(ending) if closed.endswith(ending) else len(opening)
    letters = [place for token in tokens for place in range(*token.span())]
    if (closed.endswith(ending) or closed.startswith(opening)) and 0 < cut < len(letters):
        return Occurrence(sentence, start, end, letters[cut - 1] + 1, letters[cut])
    return Occurrence(sentence, start, end, None, None)
