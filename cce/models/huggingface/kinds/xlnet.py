"""XLNet, which predicts a token that its permutation mask hides."""

from collections.abc import Iterator

from cce.models.huggingface.network import Network
from cce.models.huggingface.profile import Architecture
from cce.models.language_model import Frame, Passage, Planned, Reading


class XLNet(Network):
    """Scored left to right, with one pass a token, as in transformers' generation."""

    scoring = "xlnet"
    head_class = "AutoModelForCausalLM"
    hides_last_token = True
    is_exportable = False

    @staticmethod
    def recognises(model: Architecture) -> bool:
        """By its model type."""
        return model.model_type == "xlnet"

    @property
    def default_pooling(self) -> str:
        """The last token, which its tokenizer makes the class token."""
        return "last"

    @property
    def frame(self) -> Frame:
        """No special tokens, since it puts them all after the text."""
        return Frame()

    def readings(self, passage: Passage) -> Iterator[Planned]:
        """One pass a token: the text before it, and a place for it that is hidden."""
        ids, indexes = passage.ids, passage.predictable
        for index, place in zip(indexes, passage.places(indexes), strict=True):
            yield [index], Reading((*ids[:place], 0), [place], [ids[place]])
