"""Masked models, such as BERT: each token is predicted from the text around it."""

import math
from collections.abc import Iterator

from cce.models.huggingface.network import Network
from cce.models.huggingface.profile import Architecture
from cce.models.language_model import Passage, Planned, Reading


class MaskedModel(Network):
    """Scored with a token and the rest of its word masked (Kauf and Ivanova 2023)."""

    scoring = "masked"
    head_class = "AutoModelForMaskedLM"
    needs_mask_token = True
    opens_with_class_token = True

    @staticmethod
    def recognises(model: Architecture) -> bool:
        """A model with a masked head that is not set to be a decoder."""
        return model.has_masked_head and not model.is_decoder and model.may_predict

    def window_number(self, index: int, capacity: int, stride: int) -> int:
        """The one in which the token is most central."""
        return math.floor((index - (capacity - 1) / 2) / stride + 0.5)

    def readings(self, passage: Passage) -> Iterator[Planned]:
        """One pass a token."""
        ids, words, stop = passage.ids, passage.request.word_of_token, passage.span.stop
        for index, place in zip(passage.wanted, passage.places(passage.wanted), strict=True):
            end = next((n for n in range(index, stop) if words[n] != words[index]), stop)
            masks = (self.profile.mask_token or 0,) * (end - index)
            masked = ids[:place] + masks + ids[place + len(masks) :]
            yield [index], Reading(masked, [place], [ids[place]])
