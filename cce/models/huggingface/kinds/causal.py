"""Causal models, such as GPT-2 and Llama: each token is predicted from those before it."""

from collections.abc import Iterator
from functools import cached_property

from cce.messages import Error, listing, quote
from cce.models.huggingface.network import Network
from cce.models.huggingface.profile import Architecture
from cce.models.language_model import ChatTemplate, Frame, Passage, Planned, Reading


class CausalModel(Network):
    """Scored by the chain rule, after the token that stood before a document in its training."""

    scoring = "causal"
    head_class = "AutoModelForCausalLM"
    reads_ahead = False
    predicts_word_ends = True
    takes_start_token = True
    first_token_sees_text = False

    @staticmethod
    def recognises(model: Architecture) -> bool:
        """A model with a causal head, or a masked one that is set to be a decoder."""
        has_head = model.has_causal_head or (model.has_masked_head and model.is_decoder)
        return has_head and model.may_predict

    @property
    def default_pooling(self) -> str:
        """Only the last token has seen the whole text."""
        return "last"

    @cached_property
    def frame(self) -> Frame:
        """The start token that the user chose, or else the model's own. No end token."""
        if (chosen := self.runtime.start_token) is not None:
            return Frame() if chosen == "none" else Frame([self._token_id(chosen)])
        if self.profile.document_start is None:
            raise Error(
                f"the bos_token of {self.name} opens a chat turn, and nothing shows what opens a "
                "document; name that with --start-token TEXT, or give --start-token none"
            )
        return Frame(self.profile.document_start)

    def _token_id(self, text: str) -> int:
        if text in self.profile.special_tokens:
            return self.profile.special_tokens[text]
        [tokens] = self.split([text])
        if len(tokens.ids) != 1 or tokens.ids[0] == self.unknown_token:
            raise Error(
                f"--start-token: {quote(text)} is not one token of {self.name}, whose special "
                f"tokens are {listing(self.profile.special_tokens, 6)}"
            )
        return tokens.ids[0]

    @property
    def embedding_frame(self) -> Frame:
        """The start token, and any end token that the tokenizer appends."""
        own = self.profile.tokenizer_frame
        # A decoder whose tokenizer appends an end token was trained to embed texts framed so.
        is_trained_so = own.closing and self.runtime.start_token is None
        return own if is_trained_so else Frame(self.frame.opening, own.closing)

    def frame_settings(self, frame: Frame) -> dict[str, object]:
        """The start token and any end token."""
        opening, closing = frame
        return {"start": self.label(opening), "end": self.label(closing) if closing else None}

    def chat(self) -> ChatTemplate:
        """Its chat template. It is an error if it has none."""
        if self.profile.chat_frame is None:
            return super().chat()
        from cce.models.huggingface.chat import Chat

        return Chat(self.profile.chat_frame, self.folder)

    def readings(self, passage: Passage) -> Iterator[Planned]:
        """One pass, in which each token's probability is read at the place before it."""
        if indexes := passage.predictable:
            before = [place - 1 for place in passage.places(indexes)]
            ids = self.needed(passage.ids, before[-1] + 1)
            yield indexes, Reading(ids, before, passage.tokens(indexes))
