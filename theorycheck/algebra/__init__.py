"""Exact fields and linear algebra. The only layer that imports python-flint."""
