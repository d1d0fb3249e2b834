"""simplemma's dictionaries, kept as tries, so that a quick check need not import or decode them."""

import os
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from cce.files import lemmas_folder, writing


class _Dictionary:
    """One language's forms and their lemmas. It is empty if simplemma lacks the language."""

    def __init__(self, language: str, file: Path) -> None:
        from marisa_trie import BytesTrie

        try:
            self.trie = BytesTrie().frombytes(file.read_bytes())
        except OSError, RuntimeError, ValueError:
            from simplemma.strategies import DefaultDictionaryFactory

            self.trie = BytesTrie()
            with suppress(ValueError, OSError):  # no such language, or no room in the cache
                entries = DefaultDictionaryFactory().get_dictionary(language).items()
                self.trie = BytesTrie((form, lemma.encode()) for form, lemma in entries)
                file.parent.mkdir(parents=True, exist_ok=True)
                with writing(file) as stream:
                    stream.write(self.trie.tobytes())

    def get(self, form: str) -> str | None:
        return next((lemma.decode() for lemma in self.trie.get(form, ())), None)

    def get_dictionary(self, _: str) -> Any:
        """As simplemma asks it of a factory."""
        return self


_kept = cache(_Dictionary)


def _dictionary(language: str) -> _Dictionary:
    spec: Any = find_spec("simplemma")
    installed = os.stat(spec.origin).st_mtime_ns
    return _kept(language, lemmas_folder() / str(installed) / f"{language}.dic")


def finder(language: str) -> Callable[[str], str | None]:
    """Looks up a word's lemma as simplemma does. It is None for a word that the language lacks."""
    known: Any = _dictionary(language)

    def find(word: str) -> str | None:
        if word.isascii() and word.isalnum():
            other_case = word.lower() if word[0].isupper() else word.capitalize()
            lemma: str | None = known.get(word) or known.get(other_case)
            return lemma
        from simplemma.strategies import DictionaryLookupStrategy

        return DictionaryLookupStrategy(known).get_lemma(word, language)

    return find


def inflections(lemmas: Collection[str], language: str) -> dict[str, set[str]]:
    """Each of these words, in lower case, with the forms that the dictionary has of it."""
    forms = {lemma: {lemma} for lemma in lemmas}
    for form, lemma in _dictionary(language).trie.iteritems():
        if (own := forms.get(lemma.decode().lower())) is not None:
            own.add(form.lower())
    return forms
