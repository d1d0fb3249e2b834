"""The composition methods."""
