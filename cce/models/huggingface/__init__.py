"""Models from Hugging Face, run on this machine."""
