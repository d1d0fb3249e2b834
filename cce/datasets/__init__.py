"""Where items and stimuli come from."""
