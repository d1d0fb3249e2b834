"""Google's Vertex AI."""

import os
from typing import Any

from cce.messages import CceError
from cce.models.hosted.base import TIMEOUT_SECONDS, HostedEmbedder, Reply, Send
from cce.models.options import Embedding

_DEFAULT_TASK_TYPE = "RETRIEVAL_QUERY"  # the service's own default


class GoogleEmbedder(HostedEmbedder):
    packages = "google-cloud-aiplatform"
    most_texts = 250
    most_tokens = 20_000

    def __init__(self, name: str, options: Embedding) -> None:
        self._location = os.environ.get("GOOGLE_CLOUD_LOCATION") or "us-central1"
        region = "" if self._location == "global" else f"{self._location}-"
        self.default_endpoint = f"https://{region}aiplatform.googleapis.com"
        super().__init__(name, options)
        self._task_type = (options.service.task_type or _DEFAULT_TASK_TYPE).upper()
        self.settings["task_type"] = self._task_type
        if self.model.startswith("gemini-"):
            self.most_texts = 1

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
            raise CceError(
                f"{self.name} needs credentials: run `gcloud auth application-default login`, "
                "or set GOOGLE_APPLICATION_CREDENTIALS"
            ) from None

    def connect(self) -> Send:
        from google.cloud.aiplatform_v1 import PredictionServiceClient

        credentials, default_project = self._credentials()
        project = os.environ.get("GOOGLE_CLOUD_PROJECT") or default_project
        if not project and not self.is_elsewhere:
            raise CceError(f"{self.name} needs a project: set GOOGLE_CLOUD_PROJECT")
        client = PredictionServiceClient(
            credentials=credentials,
            transport="rest",
            client_options={"api_endpoint": self.endpoint},
        )
        place = f"projects/{project or 'none'}/locations/{self._location}"
        path = f"{place}/publishers/google/models/{self.model}"
        parameters: dict[str, object] = {"autoTruncate": False}
        if self.service.dimensions:
            parameters["outputDimensionality"] = self.service.dimensions

        def send(texts: list[str]) -> Reply:
            instances: Any = [{"content": text, "task_type": self._task_type} for text in texts]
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
