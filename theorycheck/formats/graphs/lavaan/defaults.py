"""What lavaan or semopy adds to the parameters that a user writes.

The rules are those of lavaan 0.7-2 (Rosseel 2012, J. Stat. Softw. 48(2)) and semopy 2.3.11. lavaan's rows are
added in the order of its own table, since a constraint can name a parameter by its number there.
"""

from collections import Counter
from collections.abc import Iterable
from itertools import chain, combinations, islice, product

import sympy

from theorycheck.core import limits
from theorycheck.core.errors import listed
from theorycheck.formats.graphs.lavaan.options import Call
from theorycheck.formats.graphs.lavaan.syntax import Row, Syntax
from theorycheck.formats.graphs.lavaan.tokens import refuse

_MOST_LISTED = 100
_MARKERS = "fix each first loading"
_OTHER_CALL = 'paste the call too, or give it as in lavaan={"function": "lavaan"} or --lavaan function=lavaan'


class Roles:
    """The variables of a text, classed and ordered as lavaan's `lavNames` has them."""

    def __init__(self, syntax: Syntax) -> None:
        rows, latents = syntax.rows.values(), syntax.latents

        def names(operator: str, side: str) -> dict[str, None]:
            return dict.fromkeys(getattr(row, side) for row in rows if row.operator == operator)

        self.loadings: dict[str, list[Row]] = {}
        for row in rows:
            if row.operator == "=~":
                self.loadings.setdefault(row.left, []).append(row)
        indicators, outcomes, causes = names("=~", "right"), names("~", "left"), names("~", "right")
        spoken_of = names("~~", "left") | names("~~", "right") | names("~1", "left")
        self.observed = [name for name in indicators | outcomes | causes | spoken_of if name not in latents]
        rest = [name for name in (*latents, *self.observed) if name not in indicators]
        self.exogenous_latents = [name for name in rest if name in latents and name not in outcomes]
        self.final_outcomes = [name for name in rest if name in outcomes and name not in causes]
        self.covariates = [n for n in rest if n in causes and n not in outcomes and n not in latents]
        # A covariate whose moments are spoken of is no longer taken as given, and gets no covariance unasked.
        self.given_covariates = [name for name in self.covariates if name not in spoken_of]
        given = set(self.given_covariates)
        self.modelled = [name for name in self.observed if name not in given]


class _Table:
    """Adds rows to a text's parameters. For the notices, `changes` lists rows by what was done to them."""

    def __init__(self, syntax: Syntax) -> None:
        self.syntax = syntax
        self.changes: dict[str, list[Row]] = {}
        self.variances: list[Row] = []
        self.covariances: list[Row] = []

    def add_variances(self, names: Iterable[str]) -> list[Row]:
        added = [self.syntax.row(name, "~~", name) for name in names if self.syntax.lacks(name, name)]
        self.variances += added
        return added

    def add_covariances(self, pairs: Iterable[tuple[str, str]]) -> None:
        for first, second in pairs:
            if self.syntax.lacks(first, second):
                self.covariances.append(self.syntax.row(first, "~~", second))
                limits.enforce(len(self.covariances), limits.VARIABLES, "covariances that the defaults add")

    def fix(self, change: str, rows: Iterable[Row], value: int) -> None:
        """To lavaan, the start of a fixed parameter is its value."""
        for row in rows:
            row.value = sympy.Integer(value) if row.start is None else row.start
            self.changes.setdefault(change, []).append(row)


def _listed(rows: Iterable[Row]) -> str:
    texts = [str(r) if r.value is None else f"{r.left} {r.operator} {r.value}*{r.right}" for r in rows]
    return listed(texts, _MOST_LISTED)


def _open(rows: Iterable[Row]) -> list[Row]:
    """Those that are neither fixed nor, by NA, free."""
    return [row for row in rows if row.value is None and not row.is_freed]


def _add_lavaans(table: _Table, roles: Roles, on: frozenset[str]) -> None:
    syntax, latents, given = table.syntax, table.syntax.latents, roles.given_covariates
    variances = table.add_variances([*roles.modelled, *latents])
    if on & {"auto.cov.lv.x", "auto.cov.x"}:
        table.add_covariances(combinations(roles.exogenous_latents, 2))
    if "auto.cov.x" in on and "conditional.x" not in on:
        table.add_covariances(product(roles.exogenous_latents, given))
    if "auto.cov.y" in on:
        table.add_covariances(combinations(roles.final_outcomes, 2))
    for index, name in enumerate(given):
        variance = table.add_variances([name])
        # With fixed.x these are the sample's own, which is to leave them free.
        variances += [] if "fixed.x" in on else variance
        table.add_covariances(product([name], given[index + 1 :]))

    if "std.lv" in on:
        table.fix("fix each latent's variance", _open(syntax.row(name, "~~", name) for name in latents), 1)
    elif "auto.fix.first" in on:
        table.fix(_MARKERS, _open(rows[0] for rows in roles.loadings.values()), 1)
    if "auto.var" not in on:
        table.fix("fix at 0 each variance that is not written", _open(variances), 0)
    elif "auto.fix.single" in on:
        uses = Counter(row.right for rows in roles.loadings.values() for row in rows)
        single = {row.right for row, *more in roles.loadings.values() if not more and row.left != row.right}
        exact = [row for row in variances if row.left in single and uses[row.left] == 1]
        table.fix("take a single indicator as free of error", exact, 0)
    exogenous = set(roles.exogenous_latents)
    for row in table.covariances:
        if row.left in exogenous:
            is_zero = "orthogonal.x" in on or ("orthogonal" in on and row.right in latents)
        else:
            is_zero = bool(on & {"orthogonal", "orthogonal.y"}) and row.right in latents
        row.value = sympy.S.Zero if is_zero else None


def _add_semopys(table: _Table, roles: Roles, on: frozenset[str]) -> None:
    for row in table.syntax.rows.values():
        _apply_start(row, table.syntax, roles)
    for rows in roles.loadings.values():
        if all(row.value is None for row in rows):
            table.fix(_MARKERS, [row for row in rows if not row.label][:1], 1)
    table.add_variances(table.syntax.variables)
    table.add_covariances(combinations(roles.covariates, 2))
    if "cov.diag" not in on:
        table.add_covariances(combinations(roles.exogenous_latents, 2))
        if "mimic.lavaan" in on:
            outcomes = [name for name in roles.final_outcomes if name not in roles.loadings]
            table.add_covariances(combinations(outcomes, 2))


def _apply_start(row: Row, syntax: Syntax, roles: Roles) -> None:
    """semopy's `START*` fixes a parameter at its starting value."""
    if row.label == "START":
        row.label = ""
        if row.edge and row.edge[0] not in syntax.latents:
            row.value = sympy.S.Zero
        elif row.operator == "=~" and row is roles.loadings[row.left][0] and _is_output(row.right, syntax):
            row.value = sympy.S.One
        elif row.edge or not {row.left, row.right} <= set(roles.covariates):
            refuse(row.token, f"START fixes {row} at a value of semopy's choosing: write that number")


def _is_output(name: str, syntax: Syntax) -> bool:
    edges = filter(None, (row.edge for row in syntax.rows.values()))
    return name not in syntax.latents and all(parent != name for parent, _ in edges)


def apply_defaults(syntax: Syntax, call: Call, *, is_assumed: bool) -> list[str]:
    """Add the defaults to `syntax`, and return notices of them. The call `is_assumed` if none was given."""
    table, roles = _Table(syntax), Roles(syntax)
    written = sum(row.is_variance for row in syntax.rows.values())
    add = _add_semopys if call.function == "semopy" else _add_lavaans
    add(table, roles, call.switches)
    table.changes["add covariances"] = _open(table.covariances)
    notices = [
        f"the defaults of {call.name} {change}: {_listed(rows)}"
        for change, rows in table.changes.items()
        if rows
    ]
    pairs = chain(product(roles.exogenous_latents, roles.covariates), combinations(roles.covariates, 2))
    missing = (f"{a} ~~ {b}" for a, b in pairs if syntax.lacks(a, b))
    if apart := list(islice(missing, _MOST_LISTED + 1)):
        notices.append(
            f"{call.name} takes these exogenous variables as uncorrelated; for a covariance, add its line: "
            + ", ".join(apart[:_MOST_LISTED])
            + (" and more" if len(apart) > _MOST_LISTED else "")
        )
    given = set(roles.given_covariates)
    freed = [row for row in _open(table.variances) if row.left not in given]
    # lavaan() adds no variance, so it can fit only a text that has as many as there are variables to explain.
    if is_assumed and freed and written >= len(roles.modelled):
        notices.append(
            f"{call.name} also frees these variances, which lavaan() would fix at 0: {_listed(freed)}. "
            f"If the model is meant for lavaan(), {_OTHER_CALL}"
        )
    return notices
