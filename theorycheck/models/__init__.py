"""Models, their canonical forms, their mixing matrices and the duality."""
