"""The paper's claims, checked on every small structure against an independent oracle."""
