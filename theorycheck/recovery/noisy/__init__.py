"""Recovery from a matrix of floats."""
