"""FORWARDER"""

# ruff: noqa
from theorycheck.simulate.samples import perturbed_matrix as perturbed_matrix

__all__ = ["perturbed_matrix"]
