"""What `fit` returns for a given graph."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

from theorycheck.core.arguments import Name
from theorycheck.core.assumptions import Assumption, assumption_data
from theorycheck.core.blocks import Block, Cell, Note, estimate_text, sentence, table_of
from theorycheck.core.errors import TheoryCheckError, quoted
from theorycheck.core.results import attributes, versioned
from theorycheck.estimate.data import Data
from theorycheck.estimate.effects import (
    EffectEstimate,
    Estimate,
    Interval,
    QuantityEstimate,
    Ruling,
    confidence_set,
    intervals_text,
)
from theorycheck.estimate.given import cautions
from theorycheck.estimate.given.misfit import Residual, graph_test, worst_residuals
from theorycheck.estimate.given.noises import FittedNoise, fitted_noise
from theorycheck.estimate.given.plan import Target
from theorycheck.estimate.given.solving import Solved
from theorycheck.estimate.matching.inference import GoodnessOfFit
from theorycheck.estimate.preparation import table_arithmetic
from theorycheck.estimate.result import Fit, FittedEdge
from theorycheck.identify.question import marked_pairs
from theorycheck.models.constraints import (
    Edge,
    is_effect,
    is_seen_covariance,
    placeholder,
)
from theorycheck.models.expressions import function_of
from theorycheck.models.model import contents_of, name_of
from theorycheck.models.names import edge_text


def _row(
    label: str,
    values: Iterable[float | None],
    error: float | None,
    intervals: Iterable[Interval] = (),
    remark: str = "",
) -> dict[str, Cell]:
    return {
        "Parameter": label,
        "Estimate": " or ".join(map(estimate_text, values)) or "no number",
        "Standard error": estimate_text(error or None, 2),
        "95% confidence set": intervals_text(intervals),
        "Remark": remark,
    }


@dataclass(frozen=True)
class GivenEdge(FittedEdge):
    """An edge of a given graph. `weight` is the first of its `values`, or None if it has no number.

    The union of `intervals` is a 95% confidence set, and `interval` spans them all. `remark` says why the
    weight is open, or that it is fixed.
    """

    weight: float | None  # type: ignore[assignment]
    values: tuple[float, ...] = ()
    intervals: tuple[Interval, ...] = ()
    remark: str = ""

    def _cells(self) -> dict[str, Cell]:
        intervals = () if self.standard_error is None else self.intervals
        return _row(
            edge_text(self.parent, self.child), self.values, self.standard_error, intervals, self.remark
        )


class GivenEffect(EffectEstimate):
    """An effect estimated on a given graph. With no number `values` is None, and `advice` says why."""

    kind = "given_effect"

    def __init__(self, fit: "GivenFit", cause: str, outcome: str) -> None:
        self._solved = solved = fit._solved
        self._target = solved.plan.effect(cause, outcome)
        estimates, warnings = fit._estimated(self._target)
        ruling: Ruling = (
            None if len(estimates) == 1 else ("fails", "the fit gives it several values, or no number")
        )
        exact = solved.plan.report.effect(cause, outcome)
        super().__init__(exact, estimates, warnings, ", ".join(fit.assumptions), ruling=ruling)
        self.model, self.notices = fit.model, fit.notices

    @cached_property
    def advice(self) -> str:
        """What would identify the effect, if it has no number or several."""
        return (
            cautions.remedy(self._solved.plan, self._target, self._solved.order)
            if len(self._values) != 1
            else ""
        )

    def entry(self, limit: int = 0) -> dict[str, Any]:
        """The JSON for a list of effects that names its model once.

        Parameters
        ----------
        limit : int
            It changes nothing, as the values are floats.
        """
        own = attributes(self, "cause", "outcome", "identified", "advice")
        return own | self._numbers() | {"given": "graph", "identification": self._exact.to_dict()}


def _when_read(work: Callable[["GivenFit"], object]) -> Any:
    """Has a field worked out when it is first read, so that a loop over many fits pays for no more."""
    return cached_property(table_arithmetic()(work))


@dataclass(frozen=True, eq=False, repr=False)
class GivenFit(Fit):
    """A given graph, fitted to cumulants up to `order`. A weight with no number is a symbol in `model`."""

    kind = "given_fit"
    _solved: Solved = field(kw_only=True)
    _data: Data = field(kw_only=True)
    _trims: bool = field(kw_only=True)

    def _standard_errors(self) -> dict[Edge, float]:
        """By (parent, child), for each free weight that has a number."""
        solved = self._solved
        return {
            edge: solved.best.with_error(target.quantity)[1]
            for edge, target in solved.plan.weights.items()
            if solved.identifies(target)
        }

    def _test(self) -> GoodnessOfFit:
        """The test of the graph, which holds for rows that are not Gaussian too."""
        return graph_test(self._solved)

    def _warnings(self) -> list[str]:
        """Each reason to doubt the table, the graph or the estimates."""
        solved = self._solved
        warnings = cautions.about_order(solved, solved.goals)
        warnings += cautions.about_data(solved, self._data, self._trims) + cautions.about_fit(
            solved, self.test
        )
        warnings += cautions.about_weakness(solved, solved.goals)
        return warnings + cautions.about_values(solved) + cautions.about_noises(solved, self.noises)

    standard_errors: Mapping[Edge, float] = field(init=False, default=_when_read(_standard_errors))
    test: GoodnessOfFit = field(init=False, default=_when_read(_test))
    warnings: list[str] = field(init=False, default=_when_read(_warnings))

    @property
    def order(self) -> int:
        """The highest order of the cumulants that were matched; 2 is the covariances alone."""
        return self._solved.order

    @property
    def likelihood_ratio(self) -> float | None:
        """At order 2, the χ² that lavaan prints, which unlike `test` holds only for Gaussian rows."""
        return self._solved.best.cost if self.order == 2 else None

    @property
    def notices(self) -> tuple[str, ...]:
        """Those of the graph, and the columns that it does not use."""
        return self.model.notices

    @property
    def assumptions(self) -> tuple[str, ...]:
        """What the estimates rest on."""
        plan = self._solved.plan
        if self.order > 2:
            return plan.report.assumptions
        shapes = [Assumption.GAUSSIAN_ROWS] if self._data.stated_rows else []
        constraints = [Assumption.CONSTRAINTS] if plan.diagram.constraints else []
        return Assumption.OWN_GRAPH, *constraints, Assumption.LINEAR, Assumption.UNCORRELATED, *shapes

    @cached_property
    def edges(self) -> tuple[GivenEdge, ...]:
        """Each edge of the graph, with how well it is known."""
        return tuple(map(self._given_edge, self.model.edges))

    def _given_edge(self, edge: Edge) -> GivenEdge:
        solved, weight = self._solved, self.model.edges[edge]
        target, remark, conventions = solved.plan.weights.get(edge), "", ""
        estimates = solved.estimates(target) if target else []
        if edge in self.model.fixed:
            estimates, remark = [Estimate(float(weight), None, ((float(weight), float(weight)),))], "fixed"
        elif target is None:
            remark = "only the covariance that it adds is estimated"
        elif not estimates:
            remark = cautions.obstacle(solved.plan, target)
        elif conventions := cautions.conventions(solved, target):
            remark = f"taking {conventions}"
        values, intervals = [estimate.value for estimate in estimates], confidence_set(estimates)
        values[:1] = [float(weight)] if weight.is_Rational else values[:1]
        return GivenEdge(
            *edge,
            next(iter(values), None),
            estimates[0].standard_error if estimates else None,
            (intervals[0][0], intervals[-1][1]) if estimates else None,
            edge_open=False,
            weight_open=len(values) != 1 or bool(conventions),
            frequency=None,
            values=tuple(values),
            intervals=intervals,
            remark=remark,
        )

    @cached_property
    def noises(self) -> tuple[FittedNoise, ...]:
        """The variances and covariances of the noises, as lavaan has them."""
        return tuple(map(partial(fitted_noise, self._solved), self._solved.plan.noises))

    @cached_property
    def residuals(self) -> tuple[Residual, ...]:
        """The few cumulants that the graph fits worst; none if no degrees of freedom are left."""
        with table_arithmetic():
            return worst_residuals(self._solved)

    @cached_property
    def open_effects(self) -> tuple[Edge, ...]:
        """The pairs (cause, outcome) of columns whose total effect has several values, or no number."""
        solved, columns = self._solved, list(self._solved.plan.diagram.rows)
        if solved.order == 2 and solved.plan.have_formulas and not solved.plan.unscaled:
            return ()
        pairs = [(a, b) for a in columns for b in columns if solved.plan.leads(a, b)]
        with table_arithmetic():
            return tuple(pair for pair in pairs if solved.count(solved.plan.effect(*pair)) != 1)

    def effect(self, cause: Name, outcome: Name) -> GivenEffect:
        """The estimates of a total effect over the graph's rivals, with a 95% confidence set.

        Parameters
        ----------
        cause, outcome : str or int
            The names of two variables of the graph; either may be latent.
        """
        return GivenEffect(self, name_of(self.model, cause), name_of(self.model, outcome))

    def quantity(self, expression: str) -> QuantityEstimate:
        """The estimates of a function of the parameters, with a 95% confidence set.

        Parameters
        ----------
        expression : str
            In the graph's symbols, `beta(X -> Y)`, `effect(X, Y)`, `var(X)`, `error(X)` and `beta(X <-> Y)`,
            or a name that `:=` defines.
        """
        plan, parts = self._solved.plan, {}
        terms, top, bottom = function_of(plan.graph, expression)
        for number, term in enumerate(terms):
            if is_seen_covariance(term):
                raise TheoryCheckError(
                    f"{quoted(expression)} has a covariance of the data, which is no parameter"
                )
            parts[placeholder(number)] = (
                plan.effect(term[0], term[-1]).quantity if is_effect(term) else plan.layout.entry(term)
            )
        estimates, warnings = self._estimated(plan.target(expression, (top / bottom).xreplace(parts)))
        return QuantityEstimate(expression, estimates, warnings, ", ".join(self.assumptions))

    @cached_property
    def _defined(self) -> list[QuantityEstimate]:
        return list(map(self.quantity, contents_of(self._solved.plan.graph).definitions))

    @table_arithmetic()
    def _estimated(self, target: Target) -> tuple[list[Estimate], list[str]]:
        """The estimates, for each sign that a latent may have, and the warnings that go with them."""
        solved = self._solved
        general = cautions.about_order(solved, solved.goals)
        warnings = cautions.about_order(solved, [target] if solved.identifies(target) else [])
        warnings += self.warnings[len(general) :]
        if not any(map(solved.is_weak, solved.goals)):
            warnings += cautions.about_weakness(solved, [target])
        return [estimate for each in solved.mirrors(target) for estimate in solved.estimates(each)], warnings

    @cached_property
    def marked_effects(self) -> tuple[GivenEffect, ...]:
        """The effect of each marked `exposure` on each marked `outcome`."""
        return tuple(self.effect(*pair) for pair in marked_pairs(self.model))

    def to_dict(self) -> dict[str, Any]:
        """The result as JSON-ready data."""
        own = attributes(
            self,
            "family",
            "method",
            "order",
            "noises",
            "residuals",
            "likelihood_ratio",
            "converged",
            "notices",
            "warnings",
        )
        asked = {
            "given": "graph",
            "model": str(self.model),
            "effects": [effect.entry() for effect in self.marked_effects],
            "quantities": [{"subject": each.subject} | each._numbers() for each in self._defined],
        }
        return versioned(self.kind, own | self._shared_details() | asked | assumption_data(self.assumptions))

    @property
    def converged(self) -> bool:
        """Whether the optimiser reached a minimum. If it did not, a warning says so."""
        return self._solved.has_converged

    @property
    def _shown_edges(self) -> list[GivenEdge]:
        """A latent root with two children is shown as their covariance."""
        plan = self._solved.plan
        return [edge for edge in self.edges if plan.node[edge.parent] not in plan.pair_causes]

    def _facts(self) -> Iterator[str]:
        yield f"test of the graph: {self.test}"
        if self._solved.freedom and (ratio := self.likelihood_ratio) is not None:
            yield f"likelihood ratio, a chi-square only for Gaussian rows: {ratio:.1f}"
        if self.residuals:
            yield f"it misses most: {'; '.join(map(str, self.residuals[:3]))}"

    def _findings(self) -> list[Block]:
        records = [edge._cells() for edge in self._shown_edges]
        asked = {f"effect of {effect.subject}": effect for effect in self.marked_effects}
        for label, each in (asked | {each.subject: each for each in self._defined}).items():
            records.append(
                _row(
                    label,
                    each.values or (),
                    next(iter(each.standard_errors), None),
                    each.intervals,
                    each.advice,
                )
            )
        records += (_row(noise._label, [noise.value], noise.standard_error) for noise in self.noises)
        return [table_of(records), *(Note(sentence(fact)) for fact in self._facts())]

    @property
    def _title(self) -> str:
        return "given graph"

    def _headline(self) -> str:
        statistics = "covariances" if self.order == 2 else f"cumulants up to order {self.order}"
        return f"the given graph fitted to {self._sample}, by their {statistics}"
