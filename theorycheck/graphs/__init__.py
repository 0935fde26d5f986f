"""Unweighted DAGs as bitmasks."""
