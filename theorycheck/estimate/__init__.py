"""From data to structure: simulation, overcomplete ICA and the estimators built on it."""
