"""Mistral."""

from cce.models.hosted.base import TIMEOUT_SECONDS, HostedEmbedder, Reply, Send


class MistralEmbedder(HostedEmbedder):
    extra = "mistralai"
    key_variable = "MISTRAL_API_KEY"
    default_endpoint = "https://api.mistral.ai"
    most_texts = 256
    most_tokens = 16_384

    def connect(self) -> Send:
        from mistralai.client import Mistral
        from mistralai.client.types import UNSET
        from mistralai.client.utils.logger import NoOpLogger

        embeddings = Mistral(
            api_key=self.key() or "none",
            server_url=self.endpoint.removesuffix("/v1"),  # the SDK adds it
            timeout_ms=1000 * TIMEOUT_SECONDS,
            debug_logger=NoOpLogger(),  # MISTRAL_DEBUG would log the headers
        ).embeddings

        def send(texts: list[str]) -> Reply:
            response = embeddings.create(
                model=self.model, inputs=texts, output_dimension=self.service.dimensions or UNSET
            )
            return [(entry.index, entry.embedding) for entry in response.data]

        return send
