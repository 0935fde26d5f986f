"""Rechecks results by substitution and matrix arithmetic, with no algorithm of the code that found them."""
