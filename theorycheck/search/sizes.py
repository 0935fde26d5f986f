"""How many structures a job has, and the refusal of one that could not finish."""

from math import comb, floor, log10
from numbers import Integral

from theorycheck.arguments import require_choice
from theorycheck.errors import LimitError, TheoryCheckError, quoted
from theorycheck.limits import enforce

FAMILIES = ("me", "me-all", "ur")

CENSUS_VARIABLES = 9
AUDIT_VARIABLES = 7
LISTED_VARIABLES = 12
CLAIM_STRUCTURES = 10**8
CLUSTER_STRUCTURES = 10**10
SAMPLED_VARIABLES = 100
STRATEGY_VARIABLES = 30
SECONDS_PER_MODEL = 5e-5

_UNITS = (("years", 31_557_600), ("days", 86_400), ("hours", 3_600), ("minutes", 60), ("seconds", 1))


def whole_number(value: object, role: str, least: int = 1) -> int:
    """`value` as an int, if it is a whole number of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise TheoryCheckError(f"{role} must be a whole number of at least {least}, not {quoted(value)}")
    return int(value)


def require_family(family: object) -> None:
    require_choice(family, FAMILIES, "family")


def require_sampled(size: int, samples: int) -> None:
    enforce(size, SAMPLED_VARIABLES, "variables for a random search")
    enforce(samples, CLUSTER_STRUCTURES, "samples")


def log_count(size: int, family: str) -> float:
    """Roughly the base-10 logarithm of the number of structures: within 30% from 6 variables on.

    It is Robinson's asymptotic number of labelled DAGs, over size!, times the choices of kinds.
    """
    size = min(size, 10**6)
    kinds = {"me": size * log10(2), "me-all": 0.0, "ur": log10(3.1)}[family]
    return comb(size, 2) * log10(2) - size * log10(1.488) - log10(0.574) + kinds


def _rounded(logarithm: float) -> str:
    if logarithm < 7:
        return f"{round(10**logarithm, min(0, 1 - floor(logarithm))):,.0f}"
    return f"{10 ** (logarithm % 1):.1f}e{floor(logarithm)}"


def too_large(job: str, size: int, family: str, seconds_each: float, advice: str) -> LimitError:
    """The refusal of a job on `size` variables, with an estimate of what it would take."""
    count = log_count(size, family)
    seconds = count + log10(seconds_each)
    unit, length = next((unit for unit in _UNITS if seconds >= log10(2 * unit[1])), _UNITS[-1])
    amount = "about" if size <= 10**6 else "more than"
    return LimitError(
        f"{job} is too large: there are {amount} {_rounded(count)} structures of that size, which would "
        f"take an estimated {_rounded(seconds - log10(length))} {unit} on one core; {advice}"
    )
