"""Brute force from the definitions. It imports nothing that it judges."""
