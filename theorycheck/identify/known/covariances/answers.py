"""The questions that can be put to the covariances of a model whose graph is known."""

from collections.abc import Container
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import sympy

from theorycheck.core.errors import TheoryCheckError
from theorycheck.identify.known.covariances.chains import Formulas
from theorycheck.identify.known.covariances.jacobian import Drift, moment_count
from theorycheck.identify.known.covariances.moments import Finding, Moments, is_formula_for
from theorycheck.identify.known.covariances.parameters import Parameters
from theorycheck.identify.known.covariances.points import Point
from theorycheck.identify.known.covariances.terms import Term, Values
from theorycheck.identify.known.engine.diagram import diagram_of
from theorycheck.models.model import Model, name_of, remembered, vertex_of
from theorycheck.models.names import edge_text, name_text


@dataclass(frozen=True)
class ByCovariances:
    """How many values the covariances leave a quantity, and its formula if that is "one".

    `method` says how the formula was found or, if `count` is None, why there is no answer. Nothing is
    written in SymPy before `formula` or `steps` is read. The model's symbols are `taken` as names of steps.
    """

    count: Literal["one", "finite", "infinite"] | None
    found: Term | sympy.Expr | None
    method: str
    taken: Container[str] = ()

    @cached_property
    def formula(self) -> sympy.Expr | None:
        """The formula in the entries `Sigma[a, b]`, or as in `steps` if it is too long for those."""
        return self.found.expression() if isinstance(self.found, Term) else self.found

    @cached_property
    def steps(self) -> tuple[tuple[str, sympy.Expr], ...]:
        """Short named steps, of which the last is "effect"; none if there is no formula.

        A step uses the symbols of earlier ones, and `Sigma[a, b, z1, z2, ...]` for the partial covariance
        of a and b given z1, z2, ...
        """
        if isinstance(self.found, Term):
            return self.found.steps(self.taken)
        return () if self.found is None else (("effect", self.found),)


_INFINITE = ByCovariances("infinite", None, "infinitely many values give the same covariances")
_FINITE = ByCovariances(
    "finite",
    None,
    "finitely many values give the same covariances, but no formula short enough to write was found",
)
_UNDEFINED = ByCovariances(None, None, "setting the cause leaves a loop with no single solution")


@dataclass(frozen=True)
class UnidentifiedParameter:
    """A parameter to which the covariances leave infinitely many values.

    Attributes
    ----------
    kind : {"weight", "variance", "error variance", "covariance"}
        A variance or covariance is that of residuals, as in lavaan; an error variance is a measurement's.
    variables : tuple of str
        The parent and the child, the one variable, or the two ends of a `<->`.
    """

    kind: Literal["weight", "variance", "error variance", "covariance"]
    variables: tuple[str, ...]

    def __str__(self) -> str:
        arrow = " -> " if self.kind == "weight" else " <-> "
        return f"the {self.kind} of {arrow.join(map(name_text, self.variables))}"

    def to_dict(self) -> dict[str, Any]:
        """The kind and the variables, as JSON."""
        return {"kind": self.kind, "variables": list(self.variables)}


class Covariances:
    """Answers that hold generically for the graph. A formula also holds at the model's own weights."""

    def __init__(self, model: Model) -> None:
        self._model, self._diagram = model, diagram_of(model)
        self._symbols = {symbol.name for symbol in model.symbols}

    @cached_property
    def _start(self) -> Point | str:
        try:
            return Point(Parameters(self._diagram), own=False)
        except TheoryCheckError as error:
            return str(error)
        except ZeroDivisionError:
            return "the constraints leave a parameter undefined, or a loop with no single solution"

    @property
    def obstacle(self) -> str | None:
        """Why only trivial questions have an answer, if that is so."""
        return self._start if isinstance(self._start, str) else None

    @property
    def _point(self) -> Point:
        assert isinstance(self._start, Point)
        return self._start

    @cached_property
    def _drift(self) -> Drift:
        return Drift(self._point)

    @cached_property
    def _own(self) -> Point:
        return Point(self._point.parameters, own=True)

    @cached_property
    def _formulas(self) -> Formulas:
        return Formulas(Moments(self._point, self._own), self._drift)

    @property
    def free_parameters(self) -> int | None:
        """The weights, variances and covariances of `<->` that the constraints leave free."""
        return None if self.obstacle else len(self._point.parameters.free)

    @property
    def degrees_of_freedom(self) -> int | None:
        """The distinct covariances less the free parameters, as lavaan counts. It can be negative."""
        free = self.free_parameters
        return None if free is None else moment_count(len(self._diagram.seen)) - free

    def _without_search(self, cause: int, outcome: int) -> ByCovariances:
        if cause == outcome:
            return ByCovariances("one", sympy.S.One, "as the outcome is the cause itself")
        if not self._diagram.reach[cause] >> outcome & 1:
            return ByCovariances("one", sympy.S.Zero, "as no path leads from the cause to the outcome")
        if self.obstacle:
            return ByCovariances(None, None, self.obstacle)
        point = self._point
        if cause in point.parameters.arcs:
            row = point.place[outcome]
            moves = any(point.total[row, point.place[child]] for child in self._diagram.children[cause])
        else:
            try:
                moves = bool(point.effect(cause, outcome))
            except ZeroDivisionError:
                return _UNDEFINED
        if not moves:
            return ByCovariances("one", sympy.S.Zero, "as the constraints make its paths cancel")
        return (
            _INFINITE if cause in point.parameters.arcs or self._drift.of_effect(cause, outcome) else _FINITE
        )

    def count(self, cause: str, outcome: str) -> Literal["finite", "infinite"] | None:
        """How many values the effect has, with no search for a formula."""
        count = self._without_search(vertex_of(self._model, cause), vertex_of(self._model, outcome)).count
        return "finite" if count == "one" else count

    def effect(self, cause: str, outcome: str) -> ByCovariances:
        nodes = vertex_of(self._model, cause), vertex_of(self._model, outcome)
        if (answer := self._without_search(*nodes)) is not _FINITE:
            return answer
        try:
            truth = self._point.effect(*nodes), self._own.effect(*nodes)
        except ZeroDivisionError:
            return _FINITE
        return self._checked(self._formulas.effect(*nodes), truth, *nodes, nodes[0])

    def weight(self, parent: str, child: str, *, written: bool = True) -> ByCovariances:
        """The answer for an edge. `written` changes nothing, as a formula is written when it is read."""
        edge = name_of(self._model, parent), name_of(self._model, child)
        if edge not in self._diagram.link_of:
            raise TheoryCheckError(f"the model has no edge {edge_text(*edge)}")
        index = self._diagram.link_of[edge]
        if (link := self._diagram.links[index]).is_fixed:
            return ByCovariances("one", link.weight, "as it is fixed")
        if self.obstacle:
            return ByCovariances(None, None, self.obstacle)
        if link.parent in self._point.parameters.arcs or self._drift.rates[index]:
            return _INFINITE
        try:
            truth = self._point.values[index], self._own.values[index]
        except ZeroDivisionError:
            return _FINITE
        return self._checked(self._formulas.weight(index), truth, link.parent, link.child, link.child)

    def _checked(
        self, found: Finding | None, truth: Values, cause: int, outcome: int, first: int
    ) -> ByCovariances:
        """The search works in units of its own, so what it finds is compared with the quantity itself."""
        found = found or self._formulas.in_partial_covariances(
            cause, outcome, truth, self._diagram.reach[first]
        )
        if found is None or not is_formula_for(found.term, truth):
            return _FINITE
        return ByCovariances("one", found.term, found.method, self._symbols)

    def unidentified(self) -> tuple[UnidentifiedParameter, ...] | None:
        """The parameters with infinitely many values, or None if there is an `obstacle`."""
        if self.obstacle:
            return None
        parameters, rates, diagram = self._point.parameters, self._drift.rates, self._diagram
        names = [diagram.names[variable] for variable in diagram.variable_at]
        found = [
            UnidentifiedParameter("weight", (names[link.parent], names[link.child]))
            for index, link in parameters.weights.items()
            if rates[index]
        ]
        for first, second in (pair for index, pair in parameters.noises.items() if rates[index]):
            if first != second:
                found.append(UnidentifiedParameter("covariance", (names[first], names[second])))
            elif first < diagram.first_error:
                found.append(UnidentifiedParameter("variance", (names[first],)))
            else:
                found.append(UnidentifiedParameter("error variance", (names[first],)))
        return tuple(found)


def covariances_of(model: Model) -> Covariances:
    return remembered(model, Covariances)
