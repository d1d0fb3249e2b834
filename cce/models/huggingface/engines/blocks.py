"""A model's blocks, and how to leave out the work in them that no result needs."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress

import torch
from torch import Tensor, nn

from cce.models.huggingface.engines.kernels import outputs_of

# In most models, these products of a block come after its tokens have seen one another.
_AFTER_ATTENTION = slice(-3, None)


class Reached(Exception):
    """Ends a forward pass that need go no further."""


def blocks_of(model: nn.Module, depth: int | None) -> Sequence[nn.Module]:
    """Its first list of so many modules, or of any number. It may have none."""
    lists = (part for part in model.modules() if isinstance(part, nn.ModuleList))
    return next((list(blocks) for blocks in lists if depth in (None, len(blocks))), [])


@contextmanager
def inputs_of(blocks: Sequence[nn.Module], last: int | None = None) -> Iterator[list[Tensor]]:
    """Collect what each block is given, and end the forward pass at block number `last`."""
    states: list[Tensor] = []

    def collect(_: nn.Module, arguments: tuple[Tensor, ...], named: dict[str, Tensor]) -> None:
        states.append(arguments[0] if arguments else named["hidden_states"])
        if len(states) - 1 == last:
            raise Reached

    with ExitStack() as hooks, suppress(Reached):
        for block in blocks:
            hooks.enter_context(block.register_forward_pre_hook(collect, with_kwargs=True))
        yield states


@contextmanager
def ending_only_at(picks: Tensor, ids: Tensor, block: nn.Module) -> Iterator[None]:
    """Run the block's last products at the picked places of the ids only.

    The other places get NaN, so that a model that does read them cannot give a wrong number.
    """
    products = [layer for layer in block.modules() if outputs_of(layer)]
    rows = torch.arange(1, picks.shape[0] + 1, device=picks.device)
    row_of_place = torch.zeros_like(ids).flatten().scatter(0, picks, rows).reshape_as(ids)

    def narrow(_: nn.Module, arguments: tuple[Tensor, ...]) -> Tensor | None:
        is_whole = arguments[0].shape[:-1] == ids.shape
        return arguments[0].flatten(0, 1)[picks][None] if is_whole else None

    def widen(_: nn.Module, __: object, result: Tensor) -> Tensor:
        if result.shape[:-1] != (1, picks.shape[0]):
            return result
        return torch.cat([torch.full_like(result[0, :1], torch.nan), result[0]])[row_of_place]

    with ExitStack() as hooks:
        for layer in products[_AFTER_ATTENTION]:
            hooks.enter_context(layer.register_forward_pre_hook(narrow))
            if outputs_of(layer) == outputs_of(products[-1]):  # it rejoins the other places
                hooks.enter_context(layer.register_forward_hook(widen))
        yield
