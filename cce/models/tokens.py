"""Tokens, and which of them belong to a stretch of the text: the one alignment in cce."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from pathlib import Path

from tokenizers import Encoding, Tokenizer

WORD_MARKS = ("\u0120", "\u2581")  # byte-level BPE's and SentencePiece's
_VISIBLE = re.compile(r"\S")


class Tokens:
    """A text's own tokens, without special ones."""

    def __init__(self, text: str, encoding: Encoding) -> None:
        self.text = text
        self.encoding = encoding
        self.ids: list[int] = encoding.ids

    @cached_property
    def _extents(self) -> tuple[list[int], list[int]]:
        """Each token's first visible character and its end.

        A lone space goes with what follows it. A line break stays where it is.
        """
        starts, ends = [], []
        for index, (start, end) in enumerate(self.encoding.offsets):
            visible = _VISIBLE.search(self.text, start)
            first = visible.start() if visible else len(self.text)
            if first >= end and self._is_line_break(index, self.text[start:end]):
                first = start
            starts.append(first)
            ends.append(max(end, first + 1))
        return starts, ends

    def _is_line_break(self, index: int, characters: str) -> bool:
        # Some SentencePiece models read a line break as a space.
        return "\n" in characters and self.spelled[index] not in WORD_MARKS

    @cached_property
    def spelled(self) -> list[str]:
        """The tokens as the vocabulary has them."""
        return list(self.encoding.tokens)

    def readable(self) -> list[str]:
        """Each token's own characters, without the space before them.

        A character whose bytes are in several tokens goes with the first, and a lone space is " ".
        """
        texts, done = [], 0
        for spelled, (start, end) in zip(self.spelled, self.encoding.offsets, strict=True):
            if spelled in WORD_MARKS:
                texts.append(" ")
                continue
            own = self.text[max(start, done) : end]
            texts.append(own.lstrip() or own)
            done = max(done, end)
        return texts

    def of_words(self, words: Sequence[tuple[int, int]]) -> list[range]:
        """The tokens that begin in each word or in the line breaks after it. None is in two."""
        starts, _ = self._extents
        later = [*(start for start, _ in words[1:]), words[-1][1]]
        cuts = [self.covering(*words[0]).start, *(bisect_left(starts, place) for place in later)]
        return [range(*pair) for pair in pairwise(cuts)]

    def covering(self, start: int, end: int) -> range:
        """The tokens that hold any of these characters, as `"blue` holds part of `blue`."""
        # A whole text needs no token's extent, unless it ends in spaces, whose tokens are left out.
        if (start, end) == (0, len(self.text)) and self.text[-1:].strip():
            return range(len(self.ids))
        starts, ends = self._extents
        return range(bisect_right(ends, start), bisect_left(starts, end))

    def straddles(self, place: int) -> bool:
        """Whether one token holds both the character before this place and the one after it."""
        pair = self.text[place - 1 : place + 1]
        if len(pair) < 2 or pair[0].isspace() or pair[1].isspace():
            return False
        return self.covering(place, place + 1).start < self.covering(place - 1, place).stop


class TextSplitter:
    """A model's tokenizer. By default, a text that spells a special token stays text."""

    def __init__(self, file: Path, special_tokens_are_text: bool = True) -> None:
        self.tokenizer = Tokenizer.from_file(str(file))
        self.tokenizer.encode_special_tokens = special_tokens_are_text

    def __call__(self, texts: Sequence[str]) -> list[Tokens]:
        """The tokens of each text."""
        encodings = self.tokenizer.encode_batch(list(texts), add_special_tokens=False)
        return [Tokens(text, encoding) for text, encoding in zip(texts, encodings, strict=True)]

    def spell(self, token: int) -> str:
        """A token as readable text, without the space before it. A lone space is " "."""
        text = self.tokenizer.decode([token], skip_special_tokens=False)
        if mark := getattr(self.tokenizer.model, "continuing_subword_prefix", None):
            text = text.removeprefix(mark) or text
        return text.lstrip(" ") or " "

    def word_starts(self, mark: str | None) -> list[int]:
        """The ids of the tokens that start a word."""
        if mark is None:
            return []
        vocabulary = self.tokenizer.get_vocab(with_added_tokens=False)
        return sorted(index for token, index in vocabulary.items() if token.startswith(mark))
