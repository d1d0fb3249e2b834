"""What cce knows of a Hugging Face model without loading it."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from cce.models.language_model import Frame

Attention = Literal["bidirectional", "capped"]
PROFILE_FILE = "profile.json"
TOKENIZER_FILE = "tokenizer.json"
STEPS_FILE = "steps.safetensors"


class Architecture(NamedTuple):
    """What a model's configuration shows of its kind."""

    model_type: str
    has_masked_head: bool
    has_causal_head: bool
    is_decoder: bool
    may_predict: bool  # it is no encoder-decoder, and no decoder that is set to look both ways
    reads_images: bool


@dataclass(frozen=True)
class Modules:
    """How a model makes one vector of its tokens', as sentence-transformers or CLIP has it."""

    poolings: list[str]
    steps: list[dict[str, Any]] = field(default_factory=list)
    prompt: str = ""
    include_prompt: bool = True
    window: int | None = None
    unsupported: str | None = None  # why cce cannot give the vectors that they would


@dataclass(frozen=True)
class Profile:
    """What inspecting a model found. It is stored as JSON."""

    name: str
    kind: str  # one of kinds.KINDS
    attention: Attention | None
    layers: int
    window: int | None
    opening: list[int]  # the special tokens that the tokenizer puts around a text
    closing: list[int]
    document_start: list[int] | None  # for a causal model; None where that is not known
    decoder_start: int | None  # for an encoder-decoder
    chat_frame: tuple[str, str] | None  # what stands before a user's turn, and before the reply
    has_class_token: bool
    mask_token: int | None
    unknown_token: int | None
    known_characters: str  # a short word made of these has no unknown token
    special_tokens: dict[str, int]
    word_mark: str | None  # the character that a token begins with when it starts a word
    needs_space: bool  # a word with no space before it is other tokens, as in byte-level BPE
    own_classes: list[str]  # the Auto classes of transformers that its own code replaces
    subfolder: str
    no_head: str | None  # why it has no language-model head, where its settings show that
    modules: Modules | None
    are_modules_known: bool = True

    @property
    def tokenizer_frame(self) -> Frame:
        """The special tokens that the tokenizer puts around a text."""
        return Frame(self.opening, self.closing)
