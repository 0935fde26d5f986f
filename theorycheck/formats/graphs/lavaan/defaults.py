"""What lavaan's `sem()` adds to the parameters that a user writes."""

from collections import Counter
from collections.abc import Iterator
from itertools import combinations

import sympy

from theorycheck import limits
from theorycheck.errors import listed
from theorycheck.formats.graphs.lavaan.syntax import Row, Syntax, key_of

_MOST_LISTED = 100


def covarying(syntax: Syntax) -> Iterator[list[str]]:
    """The sets within which any two covary: exogenous latents, pure outcomes, and exogenous covariates."""
    rows, latents = syntax.rows.values(), syntax.latents
    indicators = {row.right for row in rows if row.operator == "=~"}
    outcomes = {row.left for row in rows if row.operator == "~"}
    causes = {row.right for row in rows if row.operator == "~"}
    # A covariate whose moments are spoken of is no longer taken as given, and gets no covariance unasked.
    modelled = {name for row in rows if row.operator in ("~~", "~1") for name in (row.left, row.right)}
    rest = [name for name in syntax.variables if name not in indicators]
    yield [name for name in rest if name in latents and name not in outcomes]
    yield [name for name in rest if name in outcomes and name not in causes]
    covariates = [name for name in rest if name in causes and name not in outcomes and name not in latents]
    yield [name for name in covariates if name not in modelled]


def apply_defaults(syntax: Syntax) -> list[str]:
    """Add the defaults to `syntax`. Returns a notice for each kind that added something."""
    groups = list(covarying(syntax))
    loadings: dict[str, list[Row]] = {}
    for row in syntax.rows.values():
        if row.operator == "=~":
            loadings.setdefault(row.left, []).append(row)
    markers = [row for row, *_ in loadings.values() if row.value is None and not row.is_freed]
    for row in markers:
        row.value = sympy.S.One if row.start is None else row.start
    uses = Counter(row.right for rows in loadings.values() for row in rows)
    alone = [row.right for row, *more in loadings.values() if not more and uses[row.right] == 1]
    exact = [name for name in alone if key_of(name, "~~", name) not in syntax.rows]
    for name in exact:
        syntax.row(name, "~~", name, syntax.variables[name]).value = sympy.S.Zero
    added = []
    for pair in (pair for group in groups for pair in combinations(group, 2)):
        if key_of(pair[0], "~~", pair[1]) not in syntax.rows:
            added.append(syntax.row(pair[0], "~~", pair[1]))
            limits.enforce(len(added), limits.VARIABLES, "covariances that the defaults of sem() add")
    kinds = {
        "fix each first loading": [f"{row.left} =~ {row.value}*{row.right}" for row in markers],
        "take a single indicator as free of error": [f"{name} ~~ 0*{name}" for name in exact],
        "add covariances, each read as a hidden common cause": list(map(str, added)),
    }
    return [
        f"the defaults of lavaan's sem() {what}: {listed(items, _MOST_LISTED)}"
        for what, items in kinds.items()
        if items
    ]
