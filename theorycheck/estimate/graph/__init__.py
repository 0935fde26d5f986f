"""The search for a graph."""
