"""Encoder-decoder models, such as T5 and BART: a text is predicted from a source."""

from collections.abc import Iterator
from functools import cached_property

from cce.messages import Error
from cce.models.huggingface.kinds.causal import CausalModel
from cce.models.huggingface.kinds.encoder import Encoder
from cce.models.huggingface.network import Network
from cce.models.huggingface.profile import Architecture
from cce.models.language_model import ChatTemplate, Frame, Passage, Planned

_HEAD_CLASS = "AutoModelForSeq2SeqLM"
# Translation models are left out: their target has a language mark, or a tokenizer of its own.
_MODEL_TYPES = ("bart", "mt5", "t5", "umt5")


class EncoderDecoder(Encoder):
    """Its vectors are its encoder's, and its probabilities its decoder's."""

    head_class = _HEAD_CLASS

    @staticmethod
    def recognises(model: Architecture) -> bool:
        """By its model type."""
        return model.model_type in _MODEL_TYPES

    def predictor(self) -> Network:
        """Its decoder."""
        super().predictor()
        return self._decoder

    @cached_property
    def _decoder(self) -> Network:
        return _Decoder(self.location, self.profile, self.folder, self.runtime)


class _Decoder(CausalModel):
    """Scored by the chain rule, as transformers scores `labels`."""

    scoring = "decoder"
    head_class = _HEAD_CLASS
    reads_source = True

    @cached_property
    def frame(self) -> Frame:
        if self.profile.decoder_start is None:
            raise Error(f"the configuration of {self.name} has no decoder_start_token_id")
        return Frame([self.profile.decoder_start, *self.profile.opening])

    def chat(self) -> ChatTemplate:
        return Network.chat(self)

    def word_starts(self) -> list[int]:
        # After a text's last word, such a model expects its end token and little else.
        return [*super().word_starts(), *self.profile.closing]

    def readings(self, passage: Passage) -> Iterator[Planned]:
        for indexes, reading in super().readings(passage):
            yield indexes, reading._replace(source=passage.request.source)
