"""FORWARDER"""

# ruff: noqa
from theorycheck.formats.tables.samples import refuse_covariance as refuse_covariance

__all__ = ["refuse_covariance"]
