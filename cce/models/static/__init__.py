"""Vectors that are looked up in a file."""
