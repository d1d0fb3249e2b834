"""CLIP, of which cce runs the text tower."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from cce.arrays import Array
from cce.models.huggingface.network import Network
from cce.models.huggingface.profile import Architecture, Modules


class Clip(Network):
    """Its vector is the text tower's state at the end token, projected."""

    first_token_sees_text = False

    @staticmethod
    def recognises(model: Architecture) -> bool:
        """A whole CLIP model, with both towers."""
        return model.model_type == "clip"

    @staticmethod
    def own_modules(
        found: Modules | None, load: Callable[[], Any]
    ) -> tuple[Modules | None, dict[str, Array]]:
        """The last token's state and the text projection, before any modules in its files."""
        projection = load().text_projection.weight.detach().float().numpy()
        step = {"type": "Dense", "name": "clip", "activation": "Identity", "residual": False}
        found = found or Modules([])
        modules = replace(found, poolings=["lasttoken"], steps=[step, *found.steps])
        return modules, {"clip.linear.weight": projection}

    @staticmethod
    def text_part(model: Any) -> Any:
        """The text tower."""
        return model.text_model
