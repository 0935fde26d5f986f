"""The limits of the exact path. docs/limits.md explains each."""

from dataclasses import dataclass

from theorycheck.core.errors import LimitError

TEXT_SIZE = 10_000_000
NAME_LENGTH = 1_000
NESTING = 100
VARIABLES = 10_000
EDGES = 200_000
EXPONENT = 1_000
DIGITS = 4_000
WEIGHT_TERMS = 10_000
WEIGHT_SYMBOLS = 2_000
MODEL_TERMS = 50_000
EXPANDED_TERMS = 1_000_000
# A verdict expands at most this much, and only to confirm what modular arithmetic has found.
PROOF_TERMS = 20_000
SHOWN_TERMS = 2_000
SEARCH_BUDGET = 1_000_000
LOOP_VARIABLES = 200
KNOWN_VARIABLES = 3_000
KNOWN_EDGES = 30_000
NESTED_CASES = 150
COVARIANCE_PARAMETERS = 1_500
SOLVER_NODES = 300
CLIQUES = 2_000
GAUSSIAN_SETS = 300
RIVAL_LEAVES = 40
EXPRESSION_LENGTH = 100_000
CUMULANT_ORDER = 8
PARTIALLED = 4
FORMULA_ENTRIES = 5_000
FORMULA_EQUATIONS = 40
# Past this a witness for every edge would make a report's JSON quadratic.
EDGES_WITH_WITNESSES = 100
UNLIMITED = 1 << 62
LISTED_EFFECTS = 10_000


def enforce(amount: int, limit: int, what: str) -> None:
    """Refuse an `amount` of `what` that is past `limit`."""
    if amount > limit:
        raise LimitError(f"too many {what}: the limit is {limit:,}")


@dataclass(eq=False)
class Budget:
    """Counts work in steps rather than seconds, so that a result is the same on every machine."""

    limit: int
    what: str
    spent: int = 0
    # So many of its steps count as one of the limit that a user has set.
    fineness: int = 1

    def spend(self, amount: int = 1) -> None:
        self.spent += amount
        if self.spent > self.limit:
            enforce(self.spent, self.limit // self.fineness, self.what)
