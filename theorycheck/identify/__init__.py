"""Assumptions, groupings, equivalence classes and what is identified."""
