"""Summaries of scores, for compounds and sentences alike."""
