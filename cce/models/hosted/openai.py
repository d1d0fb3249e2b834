"""OpenAI, and any server that speaks its embeddings protocol."""

import os
from contextlib import suppress
from functools import cache

from cce.messages import Error
from cce.models.hosted.base import TIMEOUT_SECONDS, HostedEmbedder, Reply, Send

_LIST_TIMEOUT_SECONDS = 10


class OpenAIEmbedder(HostedEmbedder):
    """OpenAI's embedding models, and those of any server that speaks its protocol."""

    packages = "openai pysimdjson"
    key_variable = "OPENAI_API_KEY"
    default_endpoint = "https://api.openai.com/v1"
    most_texts = 2048
    most_tokens = 300_000

    def connect(self) -> Send:
        """Send through the SDK, and read each reply's body without its parser."""
        import openai

        from cce.models.hosted.replies import indexed_vectors

        if self.service.base_url is None and os.environ.get("OPENAI_BASE_URL"):
            raise Error(
                "OPENAI_BASE_URL is set, and cce does not read it; use --base-url, or unset it"
            )
        key = self.key() or "none"
        # The SDK takes headers, an organisation and more keys from these. They are OpenAI's alone.
        private = [name for name in os.environ if name.startswith("OPENAI_") and self.is_elsewhere]
        hidden = {name: os.environ.pop(name) for name in private}
        try:
            client = openai.OpenAI(
                api_key=key, base_url=self.endpoint, max_retries=0, timeout=TIMEOUT_SECONDS
            )
        finally:
            os.environ.update(hidden)
        create = client.embeddings.with_raw_response.create

        @cache
        def only_model() -> str:
            """llama.cpp's server repeats any name that it is given. Its list shows what it runs."""
            with suppress(Exception):  # many servers have no such list
                [listed] = client.models.list(timeout=_LIST_TIMEOUT_SECONDS).data
                if listed.owned_by == "llamacpp":
                    return listed.id
            return self.model

        def send(texts: list[str]) -> Reply:
            response = create(
                model=self.model,
                input=texts,
                encoding_format="base64",
                dimensions=self.service.dimensions or openai.omit,
            )
            reply = indexed_vectors(response.content)
            is_echo = self.is_elsewhere and reply.model == self.model
            return reply._replace(model=only_model()) if is_echo else reply

        return send
