"""Recovery from a matrix with no noise."""
