"""How many structures a job has, and the refusal of one that could not finish."""

from math import comb, floor, log10

from theorycheck.core.arguments import SearchFamily
from theorycheck.core.errors import LimitError
from theorycheck.core.limits import enforce
from theorycheck.search.families import FAMILIES

CENSUS_VARIABLES = 9
MIXED_CENSUS_VARIABLES = 7
AUDIT_VARIABLES = 7
LISTED_VARIABLES = 12
PATTERN_VARIABLES = 12
CLAIM_STRUCTURES = 10**8
CLUSTER_STRUCTURES = 10**10
SAMPLED_VARIABLES = 100
STRATEGY_VARIABLES = 30
# Building a model takes about this long, so no claim is tested faster.
SECONDS_PER_MODEL = 5e-5

# Robinson: there are about n! 2^C(n, 2) / (0.574 * 1.488^n) labelled DAGs.
_ROBINSON_FACTOR, _ROBINSON_BASE = 0.574, 1.488
# Estimates stop growing here, so that they stay within floating point.
_LARGEST_ESTIMATED = 10**6
_DIGITS_IN_FULL = 7
_UNITS = (("years", 31_557_600), ("days", 86_400), ("hours", 3_600), ("minutes", 60), ("seconds", 1))


def require_sampled(size: int, samples: int) -> None:
    enforce(size, SAMPLED_VARIABLES, "variables for a random search")
    enforce(samples, CLUSTER_STRUCTURES, "samples")


def log_count(size: int, family: SearchFamily) -> float:
    """Roughly the base-10 logarithm of the number of structures: within 30% from 6 variables on.

    It is Robinson's asymptotic number of labelled DAGs, over size!, times the choices of kinds.
    """
    size = min(size, _LARGEST_ESTIMATED)
    dags = comb(size, 2) * log10(2) - size * log10(_ROBINSON_BASE) - log10(_ROBINSON_FACTOR)
    return dags + FAMILIES[family].log_markings(size)


def _rounded(logarithm: float) -> str:
    if logarithm < _DIGITS_IN_FULL:
        return f"{round(10**logarithm, min(0, 1 - floor(logarithm))):,.0f}"
    return f"{10 ** (logarithm % 1):.1f}e{floor(logarithm)}"


def require_within(limit: int, job: str, size: int, family: SearchFamily, seconds_each: float) -> None:
    """Refuse `job` on more than `limit` variables."""
    if size > limit:
        raise too_large(job, size, family, seconds_each, f"the limit is {limit} variables")


def too_large(job: str, size: int, family: SearchFamily, seconds_each: float, advice: str) -> LimitError:
    """The refusal of a job on `size` variables, with an estimate of what it would take."""
    count = log_count(size, family)
    seconds = count + log10(seconds_each)
    unit, length = next((unit for unit in _UNITS if seconds >= log10(2 * unit[1])), _UNITS[-1])
    amount = "about" if size <= _LARGEST_ESTIMATED else "more than"
    return LimitError(
        f"{job} is too large: there are {amount} {_rounded(count)} structures of that size, which would "
        f"take an estimated {_rounded(seconds - log10(length))} {unit} on one core; {advice}"
    )
