"""Reading a reply in OpenAI's shape, which Mistral's has too."""

from typing import Any

import numpy as np
import simdjson

from cce.models.hosted.base import Reply


def indexed_vectors(body: bytes) -> Reply:
    """The vectors in a reply of OpenAI's layout, which Mistral's has too."""
    reply: Any = simdjson.Parser().parse(body)
    vectors = [(entry.get("index"), _vector(entry["embedding"])) for entry in reply["data"]]
    return Reply(vectors, str(reply.get("model") or "") or None)


def _vector(embedding: Any) -> Any:
    """Base64 stays as it is. Numbers go straight into an array, far quicker than by a list."""
    return (
        embedding if isinstance(embedding, str) else np.frombuffer(embedding.as_buffer(of_type="d"))
    )
