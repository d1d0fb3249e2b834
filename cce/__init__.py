"""Conceptual combination evaluation: how language models combine concepts."""

__version__ = "0.1.0"
