"""What runs a forward pass: torch, or a checked ONNX export."""

import os

# ONNX Runtime reports to its maker as it is imported, before any call could stop it.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
# torch gets fresh memory for each large tensor. In small pages that is up to a fifth of its time.
if os.path.exists("/sys/kernel/mm/transparent_hugepage"):
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
