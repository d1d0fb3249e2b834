"""What a model's tokenizer does to a text, found by trying it. This runs once a model."""

from typing import Any

from tokenizers import Tokenizer

from cce.messages import CceError

_PROBES = ["The blue hat", "naïve café-table, isn't it?", "a"]
_WORD_MARKS = "\u0120\u2581"  # byte-level BPE's and SentencePiece's


def backend_of(tokenizer: Any, name: str) -> Tokenizer:
    """The part of a transformers tokenizer that runs without transformers."""
    if not getattr(tokenizer, "is_fast", False):
        raise CceError(f"{name} has no tokenizer that gives character offsets")
    backend = Tokenizer.from_str(tokenizer.backend_tokenizer.to_str())
    backend.no_truncation()
    backend.no_padding()
    if backend.get_vocab_size() <= len(tokenizer.all_special_ids):
        raise CceError(f"{name} lacks its tokenizer's files")
    return backend


def _ids(backend: Tokenizer, text: str) -> list[int]:
    return backend.encode(text, add_special_tokens=False).ids


def special_tokens_around(
    tokenizer: Any, backend: Tokenizer, name: str
) -> tuple[list[int], list[int]]:
    """The tokens before and after a text, checked to give what the whole tokenizer gives."""
    encoding = backend.encode(_PROBES[0])
    own = [index for index, sequence in enumerate(encoding.sequence_ids) if sequence is not None]
    opening, closing = encoding.ids[: min(own, default=0)], encoding.ids[max(own, default=0) + 1 :]
    for text in _PROBES:
        if [*opening, *_ids(backend, text), *closing] != tokenizer(text)["input_ids"]:
            raise CceError(f"{name} has a tokenizer with steps that cce cannot follow")
    return opening, closing


def word_mark(backend: Tokenizer) -> str | None:
    """The character that a token begins with when it starts a word."""
    second_word = backend.encode("a a", add_special_tokens=False).tokens[1:]
    return next((token[0] for token in second_word if token[0] in _WORD_MARKS), None)
