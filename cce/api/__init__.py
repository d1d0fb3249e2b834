"""cce from Python: one function a command, with frames in and out."""
