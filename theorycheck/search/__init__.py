"""Searches over every small structure: the catalogue, the census and counterexamples."""
