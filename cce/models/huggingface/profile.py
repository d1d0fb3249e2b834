"""What cce knows of a Hugging Face model without loading it."""

import atexit
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple

import orjson

from cce.messages import first_line, note
from cce.models.huggingface.locate import Location, are_modules_known
from cce.models.huggingface.prepared import folder_of, is_whole, prepare

Kind = Literal["causal", "masked", "xlnet", "clip", "encoder"]
Attention = Literal["bidirectional", "capped"]
PROFILE_FILE = "profile.json"
TOKENIZER_FILE = "tokenizer.json"
STEPS_FILE = "steps.safetensors"


class Frame(NamedTuple):
    """The special tokens around a text."""

    opening: Sequence[int] = ()
    closing: Sequence[int] = ()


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
    name: str
    kind: Kind
    attention: Attention | None
    layers: int
    window: int | None
    opening: list[int]  # the special tokens that the tokenizer puts around a text
    closing: list[int]
    document_start: list[int] | None  # for a causal model; None where that is not known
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
        return Frame(self.opening, self.closing)


def load_profile(location: Location, trust_remote_code: bool) -> tuple[Profile, Path]:
    """The profile, and the folder that holds it, with the tokenizer and the modules' weights."""

    def build(folder: Path) -> None:
        from cce.models.huggingface.inspection.model import write_profile

        write_profile(location, trust_remote_code, folder)

    folder = folder_of(location, trust_remote_code) / "profile"
    is_known = is_whole(folder) or are_modules_known(location)
    try:
        # What was found out offline is kept apart, so that a run that reaches the hub asks it.
        folder = prepare(folder if is_known else folder.with_name("profile-offline"), build)
    except OSError as error:
        note(f"cannot write to the cache ({first_line(error)}), so each start is slow")
        folder = Path(tempfile.mkdtemp())
        atexit.register(partial(shutil.rmtree, folder, ignore_errors=True))
        build(folder)
    fields = orjson.loads((folder / PROFILE_FILE).read_bytes())
    modules = fields.pop("modules")
    fields["are_modules_known"] = is_known
    return Profile(**fields, modules=modules and Modules(**modules)), folder
