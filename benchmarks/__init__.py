"""Timings of cce and of its peers, as whole processes."""
