"""What runs a forward pass: torch, or a checked ONNX export."""

import os

# ONNX Runtime reports to its maker as it is imported, before any call could stop it.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
