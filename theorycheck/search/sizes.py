"""FORWARDER"""

# ruff: noqa
from theorycheck.search.catalogue import AUDIT_VARIABLES as AUDIT_VARIABLES
from theorycheck.search.catalogue import CENSUS_VARIABLES as CENSUS_VARIABLES
from theorycheck.search.catalogue import MIXED_CENSUS_VARIABLES as MIXED_CENSUS_VARIABLES
from theorycheck.search.catalogue import SECONDS_PER_MODEL as SECONDS_PER_MODEL
from theorycheck.search.catalogue import log_count as log_count
from theorycheck.search.catalogue import require_within as require_within
from theorycheck.search.catalogue import too_large as too_large

__all__ = [
    "AUDIT_VARIABLES",
    "CENSUS_VARIABLES",
    "MIXED_CENSUS_VARIABLES",
    "SECONDS_PER_MODEL",
    "log_count",
    "require_within",
    "too_large",
]
