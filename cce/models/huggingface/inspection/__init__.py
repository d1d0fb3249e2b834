"""Finding out what a model is. This runs once a model, and imports transformers."""
