"""Mistral."""

from typing import Any

from cce.models.hosted.base import TIMEOUT_SECONDS, HostedEmbedder, Reply, Send


class _Answered(Exception):
    """Carries a good reply past the SDK's parser, which would bound the speed of a run."""


def _intercept(response: Any) -> None:
    if response.status_code == 200:
        raise _Answered(response.read())


class MistralEmbedder(HostedEmbedder):
    """Mistral's embedding models."""

    packages = "mistralai pysimdjson"
    key_variable = "MISTRAL_API_KEY"
    default_endpoint = "https://api.mistral.ai"
    most_texts = 256
    most_tokens = 16_384

    def connect(self) -> Send:
        """Send through the SDK, and take each reply before its slow parser does."""
        import httpx2
        from mistralai.client import Mistral
        from mistralai.client.types import UNSET
        from mistralai.client.utils.logger import NoOpLogger

        from cce.models.hosted.replies import indexed_vectors

        embeddings = Mistral(
            api_key=self.key() or "none",
            server_url=self.endpoint.removesuffix("/v1"),  # the SDK adds it
            client=httpx2.Client(follow_redirects=True, event_hooks={"response": [_intercept]}),
            timeout_ms=1000 * TIMEOUT_SECONDS,
            debug_logger=NoOpLogger(),  # MISTRAL_DEBUG would log the headers
        ).embeddings

        def send(texts: list[str]) -> Reply:
            try:
                embeddings.create(
                    model=self.model,
                    inputs=texts,
                    output_dimension=self.service.dimensions or UNSET,
                )
            except _Answered as answer:
                return indexed_vectors(answer.args[0])
            return Reply([])

        return send
