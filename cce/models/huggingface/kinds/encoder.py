"""Any other model of text, such as a translator's encoder. It gives only vectors."""

from typing import Any

from cce.models.huggingface.network import Network
from cce.models.huggingface.profile import Architecture


class Encoder(Network):
    """Of a model that also has a decoder, only the encoder is run."""

    @staticmethod
    def recognises(model: Architecture) -> bool:
        """Any model that is left, unless it also reads images."""
        return not model.may_predict or not model.reads_images

    @staticmethod
    def text_part(model: Any) -> Any:
        """The encoder."""
        has_decoder = model.config.is_encoder_decoder and hasattr(model, "decoder")
        return model.get_encoder() if has_decoder else model
