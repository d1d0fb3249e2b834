"""The computations that cce asks of a model. Torch runs them, or they are exported."""

from collections.abc import Sequence
from contextlib import nullcontext, suppress
from typing import Any, cast

import torch
from torch import Tensor, nn

from cce.models.huggingface.engines.blocks import Reached, blocks_of, ending_only_at, inputs_of
from cce.models.huggingface.engines.engine import PICKED, Task, layer_name


def _whole(ids: Tensor, part: str = "") -> dict[str, Tensor]:
    # With no mask, decoders look for packed sequences, by an operation that cannot be exported.
    return {f"{part}input_ids": ids, f"{part}attention_mask": torch.ones_like(ids)}


class HiddenStates(nn.Module):
    """Token ids to the states at some layers; 0 is the embedding layer."""

    inputs = ("ids",)

    def __init__(self, model: Any, layers: Sequence[int], depth: int) -> None:
        super().__init__()
        self.model, self.layers, self.depth = model, layers, depth
        self.outputs = tuple(map(layer_name, layers))
        self._blocks = blocks_of(model, depth)
        self.shortcuts = 0  # with 1, it stops at the last layer that is wanted
        self.most_shortcuts = int(max(layers) < depth and bool(self._blocks))
        self._reads_blocks = False

    def find_embedding_layer(self, ids: Tensor) -> None:
        """Mamba and RWKV begin their `hidden_states` with the first block's output."""
        if self.depth < 2 or min(self.layers) == self.depth or not self._blocks:
            return
        with inputs_of(self._blocks) as inputs:
            first = self.model(**_whole(ids), output_hidden_states=True).hidden_states[0]
        self._reads_blocks = len(inputs) > 1 and torch.equal(first, inputs[1])

    def forward(self, ids: Tensor) -> tuple[Tensor, ...]:
        """The states at each wanted layer, as float32."""
        if self.shortcuts:
            with inputs_of(self._blocks, last=max(self.layers)) as states:
                self.model(**_whole(ids))
        elif self._reads_blocks:
            with inputs_of(self._blocks) as states:
                states.append(self.model(**_whole(ids)).last_hidden_state)
        else:
            result = self.model(**_whole(ids), output_hidden_states=True)
            # The last of `hidden_states` is from before the final norm in some models.
            last = getattr(result, "last_hidden_state", None)
            states = list(result.hidden_states)
            states[self.depth :] = [states[-1] if last is None else last]
        return tuple(states[layer].float() for layer in self.layers)


class PickedStates(nn.Module):
    """Token ids to what scores are read from: the last states at some places, or their logits."""

    outputs = (PICKED,)

    def __init__(self, model: Any, hide_last: bool, reads_source: bool) -> None:
        super().__init__()
        self.inputs = ("ids", "positions", "ends", "picks", *["source"] * reads_source)
        self.model = model
        self.hide_last = hide_last  # XLNet's way to predict a token
        # With 1, it leaves the vocabulary head to `logits`. With 2, it also finishes the last
        # block only where scores are read.
        self.shortcuts = 0
        self.most_shortcuts = 0 if hide_last else 2
        self.pack_tokens = 0  # rows up to this long may be prefix trees
        self._reads_source = reads_source
        self._result_type: Any = None  # in which the body hands its states to the head

    def _body(self) -> Any:
        return self.model.get_decoder() if self._reads_source else self.model.base_model

    def forward(
        self, ids: Tensor, positions: Tensor, ends: Tensor, picks: Tensor, source: Any = None
    ) -> tuple[Tensor]:
        """One row for each of `picks`. `batching.feed` lays out the inputs."""
        if self.hide_last:
            count, length = ids.shape
            last = torch.zeros(count, 1, length, dtype=self.model.dtype, device=ids.device)
            last[..., -1] = 1
            hidden = last.expand(count, length, length)
            result = self.model(
                input_ids=ids, perm_mask=hidden, target_mapping=last, use_mems=False
            )
            return (result.logits[:, 0],)
        inputs = _whole(ids) if source is None else _whole(source) | _whole(ids, "decoder_")
        if ids.shape[1] <= self.pack_tokens:
            place = torch.arange(ids.shape[1], device=ids.device)
            sees = (place[None, :] <= place[:, None]) & (place[:, None] < ends[:, None, :])
            bias = (~sees[:, None]).to(self.model.dtype) * torch.finfo(self.model.dtype).min
            inputs |= {"position_ids": positions, "attention_mask": bias}
        if not self.shortcuts:
            return (self.model(**inputs).logits.flatten(0, 1)[picks],)
        states = []

        def stop(_: nn.Module, __: object, result: Any) -> None:
            self._result_type = type(result)
            states.append(result.last_hidden_state)
            raise Reached

        blocks = blocks_of(self._body(), None) if self.shortcuts > 1 else []
        with (
            ending_only_at(picks, ids, blocks[-1]) if blocks else nullcontext(),
            self._body().register_forward_hook(stop),
            suppress(Reached),
        ):
            self.model(**inputs)
        return (states[0].flatten(0, 1)[picks],)

    def logits(self, picked: Tensor) -> Tensor:
        """Each model has a head of its own, so its forward pass runs, on a body that is done."""
        if not self.shortcuts:
            return picked
        ids = torch.ones(1, 1, dtype=torch.int64, device=picked.device)
        inputs = _whole(ids) | (_whole(ids, "decoder_") if self._reads_source else {})
        body = self._body()
        body.forward = lambda *_, **__: self._result_type(last_hidden_state=picked[None])
        try:
            return cast(Tensor, self.model(**inputs).logits.flatten(0, 1))
        finally:
            del body.forward


class ReadOut(nn.Module):
    """Given tokens' log probabilities, that of any word's start there, and every token's."""

    inputs = (PICKED, "pick_of_score", "tokens")
    word_starts: Tensor

    def __init__(self, states: PickedStates, task: Task) -> None:
        super().__init__()
        self.states, self.outputs = states, task.outputs
        word_starts = task.word_starts() if self.outputs[1:] else []
        self.marks_words = bool(word_starts)
        head = states.model.get_output_embeddings()
        size = states.model.config.vocab_size if head is None else head.weight.shape[0]
        marks = torch.zeros(size, 1)
        marks[list(word_starts)] = 1
        self.register_buffer("word_starts", marks)

    def forward(self, picked: Tensor, pick_of_score: Tensor, tokens: Tensor) -> tuple[Tensor, ...]:
        """The outputs, for each of `tokens` or for each pick."""
        logits = self.states.logits(picked).float()
        in_place = logits.is_cpu and not torch.jit.is_tracing()  # fresh memory is slow there
        log_p = torch.log_softmax(logits, -1, out=logits) if in_place else logits.log_softmax(-1)
        chosen = log_p.reshape(-1)[pick_of_score * log_p.shape[1] + tokens]
        starts = torch.zeros_like(chosen)
        if self.marks_words:
            starts = (log_p.exp() @ self.word_starts).log().reshape(-1)[pick_of_score]
        return (chosen, starts, log_p)[: len(self.outputs)]


Program = HiddenStates | PickedStates | ReadOut
