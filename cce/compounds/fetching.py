"""Getting the vectors of some texts, from the cache or the model, and saying how they were made."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from cce.arrays import Array, usable_rows
from cce.messages import Error, note, quote
from cce.models.cache import VectorCache
from cce.models.embedder import Batch, Embedder, Refusal, Text
from cce.models.options import Embedding


def made_by(embedder: Embedder, options: Embedding) -> dict[str, object]:
    """For a signature: all that decides a text's vector. A server's reply may add to it."""
    served = (embedder.served or "").rpartition("/")[2]  # a server may give the path of its file
    return embedder.settings | {
        "served": None if embedder.name.endswith((f":{served}", f"/{served}")) else served or None,
        "prefix": embedder.prefix or None,
        "template": options.template,
    }


def fetch(
    embedder: Embedder,
    cache: VectorCache,
    texts: list[Text],
    go_on: bool,
    advance: Callable[[float], None],
    steps: int,
) -> tuple[dict[Text, Any], dict[Text, str]]:
    """Each text's vector at each layer, or why it has none. A refusal ends it, unless `go_on`."""
    vectors: dict[Text, Sequence[Array]] = dict(cache.get(texts))
    faults: dict[Text, str] = {}
    advance(steps * len(vectors) / len(texts))
    if missing := [text for text in texts if text not in vectors]:
        cache.check_writable()
        are_stored_unnamed = vectors and not embedder.served
        try:
            for answer in embedder.embed(missing, stop_at_refusal=not go_on):
                if isinstance(answer, Refusal):
                    faults[answer.text] = answer.cause
                    continue
                answer = _sound_part(answer, embedder.name, faults)
                cache.put(answer)
                vectors.update(zip(answer.texts, zip(*answer.vectors, strict=True), strict=True))
                advance(steps * len(answer.texts) / len(texts))
        finally:
            cache.save()
        if are_stored_unnamed and embedder.served:
            note(
                f"the stored vectors of {embedder.name} do not say which model gave them, and are "
                f"taken to be from {quote(embedder.served)}, which the server runs now"
            )
    if len(sizes := {len(layers[0]) for layers in vectors.values()}) > 1:
        raise Error(
            f"{embedder.name} now gives vectors of another size than it did ({sorted(sizes)}); "
            f"`cce cache --clear {embedder.name}` removes the old ones"
        )
    return vectors, faults


def _sound_part(batch: Batch, model: str, faults: dict[Text, str]) -> Batch:
    sound = np.all([usable_rows(layer) for layer in batch.vectors], axis=0)
    if sound.all():
        return batch
    for row in np.flatnonzero(~sound).tolist():
        faults[batch.texts[row]] = f"gets a vector from {model} that is zero or not finite"
    kept = [text for text, is_sound in zip(batch.texts, sound, strict=True) if is_sound]
    return Batch(kept, [layer[sound] for layer in batch.vectors])
