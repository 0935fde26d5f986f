"""The model language: dagitty's syntax with more marks, expressions as weights, and comments."""
