"""Stimuli as one model reads them: its special tokens or chat template, and their tokens."""

from collections.abc import Iterable, Iterator

from cce.datasets.stimuli import Stimulus
from cce.messages import Error
from cce.models.language_model import Frame, LanguageModel
from cce.models.tokens import Tokens

_CHARACTERS = 200_000  # enough to fill a GPU's batches


class Framing:
    """`frame` goes around a text's tokens, and `settings` into the signature."""

    def __init__(self, model: LanguageModel, is_chat: bool, special_tokens: bool) -> None:
        self._model = model
        self._chat = chat = model.chat() if is_chat else None
        self.frame = model.frame if special_tokens and not chat else Frame()
        self.settings = {"chat": chat.label} if chat else {"start": model.label(self.frame.opening)}

    def tokenized(self, stimuli: Iterable[Stimulus]) -> Iterator[list[tuple[Stimulus, Tokens]]]:
        """Some thousands of words at a time, so that memory stays flat."""
        chunk: list[Stimulus] = []
        size = 0
        for stimulus in stimuli:
            if self._chat:
                stimulus = stimulus.in_turns(*self._chat.turns)
            chunk.append(stimulus.apart() if self._model.reads_source else stimulus)
            size += len(stimulus.text)
            if size >= _CHARACTERS:
                yield self._with_tokens(chunk)
                chunk, size = [], 0
        if chunk:
            yield self._with_tokens(chunk)

    def _with_tokens(self, chunk: list[Stimulus]) -> list[tuple[Stimulus, Tokens]]:
        split = (self._chat or self._model).split
        return list(zip(chunk, split([stimulus.text for stimulus in chunk]), strict=True))


def refuse_idle_ending(ending: str | None, models: Iterable[LanguageModel]) -> None:
    """For stimuli with no target or probe. A causal model's scores cannot depend on an ending."""
    if ending is None:
        return
    if not ending or not any(model.reads_ahead for model in models):
        raise Error(
            "--ending would change nothing: it needs a target, a probe, or a text of its own and a "
            "model that sees what follows a word"
        )
