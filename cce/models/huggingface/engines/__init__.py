"""What runs a forward pass: torch, or a checked ONNX export."""
