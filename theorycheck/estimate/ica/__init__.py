"""Independent component analysis, square and overcomplete."""
