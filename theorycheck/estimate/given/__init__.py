"""Fitting a graph that the user gives."""
