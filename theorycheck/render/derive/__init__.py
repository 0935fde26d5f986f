"""Step-by-step derivations."""
