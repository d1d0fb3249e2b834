"""What a model's tokenizer does to a text, found by trying it. This runs once a model."""

import string
from datetime import datetime
from typing import Any

from tokenizers import Tokenizer

from cce.messages import Error
from cce.models.tokens import WORD_MARKS

_PROBES = ["The blue hat", "naïve café-table, isn't it?", "a"]
_END_OF_DOCUMENT = "<|endoftext|>"
# Some chat templates write today's date, which would change the scores from day to day.
_CHAT_DATE = datetime(2024, 7, 26)
_STAND_IN_TURNS = ("\ue000", "\ue001")  # private-use characters, which no template holds


def backend_of(tokenizer: Any, name: str) -> Tokenizer:
    """The part of a transformers tokenizer that runs without transformers."""
    if not getattr(tokenizer, "is_fast", False):
        raise Error(f"{name} has no tokenizer that gives character offsets")
    backend = Tokenizer.from_str(tokenizer.backend_tokenizer.to_str())
    backend.no_truncation()
    backend.no_padding()
    if backend.get_vocab_size() <= len(tokenizer.all_special_ids):
        raise Error(f"{name} lacks its tokenizer's files")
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
            raise Error(f"{name} has a tokenizer with steps that cce cannot follow")
    return opening, closing


def word_mark(backend: Tokenizer) -> str | None:
    """The character that a token begins with when it starts a word."""
    second_word = backend.encode("a a", add_special_tokens=False).tokens[1:]
    return next((token[0] for token in second_word if token[0] in WORD_MARKS), None)


def needs_space(backend: Tokenizer) -> bool:
    """Whether a word has the tokens that it has in running text only if a space is put first."""
    first = _ids(backend, "the")
    in_text = _ids(backend, "the hat")
    return in_text != first + _ids(backend, "hat") and in_text == first + _ids(backend, " hat")


def unknown_token(tokenizer: Any, backend: Tokenizer) -> int | None:
    """None for a tokenizer that falls back on bytes, though it may name such a token."""
    rare = "\U00013000 \U00012000 \U0001d11e qzxqzx"  # a hieroglyph, cuneiform, a clef, a non-word
    return tokenizer.unk_token_id if tokenizer.unk_token_id in _ids(backend, rare) else None


def known_characters(backend: Tokenizer, unknown: int | None) -> str:
    """The ASCII characters that have a token, wherever they stand in a word."""
    return "".join(
        c for c in string.printable if unknown not in _ids(backend, f"{c} {c}qzx{c}qzx{c}")
    )


def special_tokens(tokenizer: Any) -> dict[str, int]:
    """The id of each special token, by its text."""
    added = tokenizer.added_tokens_decoder.items()
    named = zip(tokenizer.all_special_tokens, tokenizer.all_special_ids, strict=True)
    return {token.content: number for number, token in added if token.special} | dict(named)


def document_start(tokenizer: Any, opening: list[int], model_type: str) -> list[int] | None:
    """The tokens before a document in a causal model's training. None if nothing shows them."""
    # BLOOM has a bos_token, but its training put only the end token between documents.
    named = tokenizer.eos_token_id if model_type == "bloom" else tokenizer.bos_token_id
    start = opening or ([] if named is None else [named])
    if not start or not _opens_chat_turns(tokenizer, tokenizer.convert_ids_to_tokens(start[-1])):
        return start
    separator = tokenizer.get_vocab().get(_END_OF_DOCUMENT)
    return None if separator is None else [separator]


def _opens_chat_turns(tokenizer: Any, token: str) -> bool:
    """Tuning for chat may rename bos_token to the token that stands before every speaker."""
    before, between = chat_frame(tokenizer) or ("", "")
    return token == "<|im_start|>" or (token in before and token in between)


def chat_frame(tokenizer: Any) -> tuple[str, str] | None:
    """What the chat template writes before a user's turn, and between that and the reply."""

    def rendered(turn: str, reply: str) -> str:
        messages = [{"role": "user", "content": turn}, {"role": "assistant", "content": reply}]
        return str(
            tokenizer.apply_chat_template(
                messages, tokenize=False, strftime_now=_CHAT_DATE.strftime
            )
        )

    try:
        before, rest = rendered(*_STAND_IN_TURNS).split(_STAND_IN_TURNS[0])
        between, after = rest.split(_STAND_IN_TURNS[1])
        turn, reply = 'Is "it" <b>\nblue?', "It's\nblue & red."
        keeps_texts = rendered(turn, reply) == before + turn + between + reply + after
    except Exception:  # there is no template, or it raises an error of its own making
        return None
    return (before, between) if keeps_texts else None
