"""Whether a model carries a combined concept across a sentence."""
