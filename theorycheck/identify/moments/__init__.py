"""The moments of what is seen: claims about them, formulas in them, and the constraints on them."""
