"""Rechecks witnesses by substitution and matrix arithmetic, with no algorithm of the code that found them."""
