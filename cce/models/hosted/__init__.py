"""Models behind a service, through their makers' SDKs."""
