"""Searches over every small structure: the census, claims, counterexamples and the audit."""
