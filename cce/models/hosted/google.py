"""Google's Vertex AI."""

import os
from typing import Any

from cce.messages import Error, listing
from cce.models.hosted.base import TIMEOUT_SECONDS, HostedEmbedder, Reply, Send
from cce.models.hosted.failures import TooLarge
from cce.models.options import Embedding
from cce.records.signature import digest

_DEFAULT_TASK_TYPE = "RETRIEVAL_QUERY"  # the service's own default
_MULTI_REGIONS = ("us", "eu")


def _host(location: str) -> str:
    if location in _MULTI_REGIONS:
        return f"aiplatform.{location}.rep.googleapis.com"
    return f"{'' if location == 'global' else location + '-'}aiplatform.googleapis.com"


class GoogleEmbedder(HostedEmbedder):
    """Google's embedding models, on Vertex AI."""

    packages = "google-cloud-aiplatform"
    most_texts = 250
    most_tokens = 20_000

    def __init__(self, name: str, options: Embedding) -> None:
        self._location = os.environ.get("GOOGLE_CLOUD_LOCATION") or "us-central1"
        self.default_endpoint = f"https://{_host(self._location)}"
        super().__init__(name, options)
        self._task_type = (options.service.task_type or _DEFAULT_TASK_TYPE).upper()
        self.settings["task_type"] = self._task_type
        if self._location in _MULTI_REGIONS and self.service.base_url:
            self.settings["endpoint"] = digest([self.endpoint])  # paid vectors are stored under it
        is_gemini = "gemini" in self.model
        # As in Google's own google-genai: these models have no :predict.
        self._embeds_content = "maas" in self.model or (
            is_gemini and self.model != "gemini-embedding-001"
        )
        if is_gemini or self._embeds_content:
            self.most_texts = 1
        if self._embeds_content and (self.service.batch_size or 1) > 1:
            raise Error(f"{name} takes one text a request, so --batch-size must be 1")

    def _credentials(self) -> tuple[Any, str | None]:
        """Default credentials go only to Google. `--api-key-env` names an access token."""
        import google.auth
        from google.auth.credentials import AnonymousCredentials
        from google.auth.exceptions import GoogleAuthError
        from google.oauth2.credentials import Credentials

        if self.service.api_key_env:
            return Credentials(self.key()), None
        if self.is_elsewhere:
            return AnonymousCredentials(), None
        try:
            return google.auth.default(scopes=["https://www.googleapis.com/auth/cloud-platform"])
        except GoogleAuthError:
            raise Error(
                f"{self.name} needs credentials: run `gcloud auth application-default login`, "
                "or set GOOGLE_APPLICATION_CREDENTIALS"
            ) from None

    def connect(self) -> Send:
        """Send by the method that serves this model."""
        from google.cloud.aiplatform_v1 import PredictionServiceClient

        credentials, default_project = self._credentials()
        project = os.environ.get("GOOGLE_CLOUD_PROJECT") or default_project
        if not project and not self.is_elsewhere:
            raise Error(f"{self.name} needs a project: set GOOGLE_CLOUD_PROJECT")
        client = PredictionServiceClient(
            credentials=credentials,
            transport="rest",
            client_options={"api_endpoint": self.endpoint},
        )
        place = f"projects/{project or 'none'}/locations/{self._location}"
        path = f"{place}/publishers/google/models/{self.model}"
        return (self._by_embed_content if self._embeds_content else self._by_predict)(client, path)

    def _by_predict(self, client: Any, path: str) -> Send:
        parameters: dict[str, object] = {"autoTruncate": False}
        if self.service.dimensions:
            parameters["outputDimensionality"] = self.service.dimensions

        def send(texts: list[str]) -> Reply:
            instances = [{"content": text, "task_type": self._task_type} for text in texts]
            response = client.predict(
                endpoint=path,
                instances=instances,
                parameters=parameters,
                retry=None,
                timeout=TIMEOUT_SECONDS,
            )
            # The plain message reads many times faster than its proto-plus wrapper.
            predictions = type(response).pb(response).predictions
            values = (entry.struct_value["embeddings"]["values"] for entry in predictions)
            served = "@".join(filter(None, [response.model, response.model_version_id]))
            return Reply([(None, list(vector)) for vector in values], served or None)

        return send

    def _by_embed_content(self, client: Any, path: str) -> Send:
        from google.cloud.aiplatform_v1 import EmbedContentRequest

        task_types = list(EmbedContentRequest.EmbeddingTaskType.__members__)
        if self._task_type not in task_types:
            raise Error(f"the task types of {self.name} are {listing(task_types[1:])}")
        config = {
            "task_type": self._task_type,
            "auto_truncate": False,
            "output_dimensionality": self.service.dimensions,
        }

        def send(texts: list[str]) -> Reply:
            [text] = texts
            content = {"role": "user", "parts": [{"text": text}]}
            request = EmbedContentRequest(model=path, content=content, embed_content_config=config)
            response = client.embed_content(request, retry=None, timeout=TIMEOUT_SECONDS)
            if response.truncated:
                raise TooLarge("the service cut it short")
            return Reply([(None, list(type(response).pb(response).embedding.values))])

        return send
