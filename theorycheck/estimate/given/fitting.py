"""From a table and a graph to its fit."""

import numpy as np
import sympy

from theorycheck.core.errors import LimitError, TheoryCheckError, listed, quoted
from theorycheck.core.numerics import Flags
from theorycheck.estimate.data import LEAST_ROWS_PER_COLUMN, Data, require_higher_orders, standardised
from theorycheck.estimate.effects import rounded
from theorycheck.estimate.given import cautions
from theorycheck.estimate.given.equations import Variance
from theorycheck.estimate.given.plan import Plan
from theorycheck.estimate.given.result import GivenFit
from theorycheck.estimate.given.solving import Solved, exact
from theorycheck.estimate.preparation import outlying, table_arithmetic
from theorycheck.identify.known.covariances.parameters import symbol_of
from theorycheck.models.model import Model, remembered

# A notice names this many columns.
_SHOWN_COLUMNS = 20
# The columns' standard deviations whose ratios and products leave room in floating point.
_LEAST_UNIT, _GREATEST_UNIT = 1e-100, 1e100


def seen_variables(graph: Model) -> list[str]:
    return [name for name, kind in graph.kinds.items() if kind != "latent"]


def plan_for(graph: Model, order: int | None) -> Plan:
    """Refuse a graph with nothing to estimate. One whose weights are all fixed still has its variances."""
    if len(seen_variables(graph)) < 2:
        raise TheoryCheckError(
            "nothing in the graph is identified: it needs at least 2 variables that are not latent"
        )
    plan = remembered(graph, Plan)
    highest = order or plan.lowest_order
    has_unknowns = plan.weights or ((graph.edges or graph.bidirected) and not graph.fixed)
    if has_unknowns and not any((target.order or 0) <= highest for target in plan.goals):
        raise cautions.nothing_identified(plan, highest)
    return plan


def unused_notice(columns: tuple[str, ...]) -> tuple[str, ...]:
    names = listed([quoted(name) for name in columns], _SHOWN_COLUMNS)
    return (
        f"the graph does not use the column{'s' * (len(columns) > 1)} {names}, which the fit left out",
    ) * bool(columns)


def fit_graph(data: Data, plan: Plan, order: int | None, trim: bool, seed: int) -> GivenFit:
    """With no `order`, take the lowest that identifies the graph, and go higher while the data ask for it."""
    with table_arithmetic():
        solved, far = _solve(data, plan, order or plan.lowest_order, trim, seed)
        may_rise = order is None and len(data.values) >= LEAST_ROWS_PER_COLUMN * len(data.names)
        while may_rise and not solved.is_decisive() and solved.order < plan.orders[-1]:
            solved, far = _solve(data, plan, solved.order + 1, trim, seed, solved)
        if order is None and solved.order > 2:
            # A noise whose size follows the signal can mimic any error or latent in the higher cumulants.
            solved.floor = _solve(data, plan, 2, trim, seed, solved)[0]
        cautions.require_bounds(solved)
        model = _fitted_model(solved, unused_notice(data.unused))
    return GivenFit(
        model,
        model.family,
        "cumulant",
        solved.family.cumulants.rows,
        data.dropped,
        tuple(data.kept[far].tolist()),
        controls=data.controls,
        _solved=solved,
        _data=data,
        _trims=trim,
    )


def _solve(
    data: Data, plan: Plan, order: int, trim: bool, seed: int, earlier: Solved | None = None
) -> tuple[Solved, Flags]:
    """The fit and the outlying rows. The columns are put in the graph's order, so their own is immaterial."""
    values = data.values[:, [data.names.index(name) for name in plan.diagram.rows]]
    far = outlying(data, trim and order > 2)
    if order > 2:
        values = values[~far]
        require_higher_orders(*values.shape)
        if order not in plan.orders:
            raise LimitError(f"order={order} is out of reach: {cautions.LIMITS}")
    scores, units = standardised(values)
    named = dict(zip(plan.diagram.rows, units.tolist(), strict=True))
    for name, unit in named.items():
        if not _LEAST_UNIT < unit < _GREATEST_UNIT:
            raise LimitError(f"the units of {quoted(name)} are too extreme for floating point: rescale it")
    starts = [] if earlier is None else [earlier.best.state.unknowns[: plan.layout.moved]]
    return Solved(plan, data, scores, named, order, seed, starts), far


def _fitted_model(solved: Solved, notices: tuple[str, ...]) -> Model:
    plan, layout, best = solved.plan, solved.plan.layout, solved.best
    known = {
        plan.diagram.link_of[edge]: t.quantity for edge, t in plan.weights.items() if solved.identifies(t)
    }
    # A covariance is in the same units as the weights.
    sizes = {node: Variance(node) ** sympy.Rational(-1, 2) for node in plan.unscaled}
    for number, (first, second) in layout.parameters.noises.items():
        if first != second or number in layout.free[: layout.moved]:
            quantity = sympy.Mul(symbol_of(number), *(sizes[end] for end in (first, second) if end in sizes))
            known |= {number: quantity} if plan.is_settled(quantity, solved.order) else {}
    # No standard error is much below this many standard units.
    finest = 1 / np.linalg.norm(best.state.basis) / best.criterion.cumulants.rows**0.5
    readings = {
        number: best.read(known[number]) for number in known.keys() - layout.parameters.definitions.keys()
    }
    values = {
        number: exact(rounded(value, finest * np.abs(slopes).max()))
        for number, (value, slopes) in readings.items()
    }
    return plan.model(values, notices)
