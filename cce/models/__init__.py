"""Where vectors and probabilities come from."""
