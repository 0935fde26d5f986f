"""Measured variables and latents together, by the swaps of both orientations (docs/theory.md)."""
