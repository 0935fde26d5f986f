"""What is true of a model, worked out again from the definitions. Nothing here reads JSON."""
