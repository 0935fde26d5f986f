"""Separability and faithfulness: whether they hold, and at which weights they fail."""
