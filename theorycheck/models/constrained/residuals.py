"""FORWARDER"""

# ruff: noqa
from theorycheck.models.bidirected import as_covariances as on_residuals
from theorycheck.models.bidirected import two_child_roots as arcs_of
