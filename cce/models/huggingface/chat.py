"""A user's turn and a reply, in the model's own chat template."""

from collections.abc import Sequence
from pathlib import Path

from tokenizers import AddedToken

from cce.models.huggingface.profile import TOKENIZER_FILE
from cce.models.tokens import TextSplitter, Tokens
from cce.records.signature import digest


class Chat:
    """`turns` is what stands before the user's text, and between that and the reply.

    The template's special tokens have stand-ins there, so that a user's text that spells one
    stays text and cannot end the turn.
    """

    def __init__(self, chat_frame: tuple[str, str], folder: Path) -> None:
        self.label = digest(chat_frame)
        self._split = TextSplitter(folder / TOKENIZER_FILE)
        tokenizer = self._split.tokenizer
        self._real_ids: dict[int | None, int] = {}
        before, between = chat_frame
        added = tokenizer.get_added_tokens_decoder().items()
        for number, token in sorted(added, key=lambda entry: -len(entry[1].content)):
            if token.special and token.content in before + between:
                stand_in = f"\ufdd0{number}\ufdd1"  # noncharacters, which no text holds
                manner = {name: getattr(token, name) for name in ("lstrip", "rstrip", "normalized")}
                tokenizer.add_tokens([AddedToken(stand_in, **manner)])
                self._real_ids[tokenizer.token_to_id(stand_in)] = number
                before, between = (s.replace(token.content, stand_in) for s in (before, between))
        self.turns = before, between

    def split(self, texts: Sequence[str]) -> list[Tokens]:
        """The tokens of texts that were framed with `turns`."""
        split = self._split(texts)
        for tokens in split:
            tokens.ids = [self._real_ids.get(number, number) for number in tokens.ids]
        return split
