"""What the covariances of a model whose graph is known identify, and by which formula."""

from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, Literal

import sympy

from theorycheck.algebra.terms import Steps, TracedNumber, Values, first_unknown, total
from theorycheck.core import limits
from theorycheck.core.arguments import Names
from theorycheck.core.errors import LimitError, TheoryCheckError, listed
from theorycheck.core.results import Json
from theorycheck.graphs.components import strong_components
from theorycheck.identify.known.covariances.instruments import InstrumentalSets, SingleInstrument
from theorycheck.identify.known.covariances.moments import (
    FoundFormula,
    Moments,
    SolvedWeights,
    is_formula_for,
)
from theorycheck.identify.known.covariances.parameters import (
    NullDirection,
    ParameterPoint,
    Parameters,
    Scales,
    moment_count,
)
from theorycheck.identify.known.diagram import diagram_of, reachable
from theorycheck.identify.known.polynomial.graph import Estimand
from theorycheck.models.constraints import covariance, error_of
from theorycheck.models.model import Model, expanded, remembered, vertex_of
from theorycheck.models.names import arc_text, edge_text

# An effect is cut in two at no more than this many of the nodes that lie on all its paths.
_CUTS = 6
_NAMED_PIECES = 6

CovarianceCount = Literal["one", "finite", "infinite"] | None
# A formula for the effect of one node on another, or for the link between them.
Piece = tuple[int, int, FoundFormula]
# A formula for an effect that is made of pieces.
Composite = tuple[TracedNumber, list[Piece]]


class FormulaSearch:
    """The search for a formula: in one step if possible, and otherwise in pieces along the paths.

    The pieces add up by the path rule (Wright 1934), of which the front door (Pearl 1995) is a case. The
    order of the search is ours. No answer depends on which questions came before it.
    """

    def __init__(self, scales: Scales) -> None:
        self._scales, self._links = scales, scales.parameters.weights
        self._moments = moments = Moments(scales)
        self._diagram, self._single, self._given = (
            moments.diagram,
            SingleInstrument(moments),
            SolvedWeights(moments),
        )
        self._weight = cache(self._of_weight)
        self._whole = cache(self._uncut)

    @cached_property
    def _solved(self) -> SolvedWeights:
        return InstrumentalSets(self._moments, self._single)

    def weight(self, index: int) -> FoundFormula | None:
        parent, child = self._links[index][:2]
        return self._checked(self._weight(index), parent, child, self._scales.weight_values(index), child)

    def effect(self, cause: int, outcome: int) -> FoundFormula | None:
        truth = self._scales.effect_values(cause, outcome)
        found = self._whole(cause, outcome) or self._shortest(cause, outcome, self._splits(cause, outcome))
        return self._checked(found, cause, outcome, truth, cause)

    def _checked(
        self, found: FoundFormula | None, cause: int, outcome: int, truth: Values, source: int
    ) -> FoundFormula | None:
        """The search works in the units of `Scales`, so what it finds is compared with the quantity itself.

        The last resort is one step with more controls than plain covariances can be written for.
        """
        found = found or SingleInstrument(self._moments, partial=True).find(
            self._given, cause, outcome, truth, source
        )
        return found if found and is_formula_for(found.term, truth) else None

    def _of_weight(self, index: int) -> FoundFormula | None:
        if index in self._given.found or index not in self._scales.finite:
            return self._given.found.get(index)
        parent, child = self._links[index][:2]
        found = self._single.find(self._given, parent, child, self._scales.weights[index], child)
        return found or self._solved.found.get(index)

    def _truth(self, cause: int, outcome: int) -> Values:
        return self._scales.rescaled(self._scales.effect_values(cause, outcome), cause, outcome)

    def _on_paths(self, cause: int, outcome: int) -> list[int]:
        """The links that carry the effect of setting `cause`."""
        links, reach = self._links, self._diagram.reach[cause]

        def inward(node: int) -> list[int]:
            return [i for i in self._given.into[node] if node != cause and reach >> links[i].parent & 1]

        parts = strong_components([outcome], lambda node: [links[i].parent for i in inward(node)])
        return [index for part in parts for node in part for index in inward(node)]

    def _uncut(self, cause: int, outcome: int) -> FoundFormula | None:
        """The effect in one step, or from the weights of all the links on its paths."""
        try:
            truth = self._truth(cause, outcome)
        except ZeroDivisionError:
            return None
        links = self._on_paths(cause, outcome)
        if not self._given.given.issuperset(links) and (
            found := self._single.find(self._given, cause, outcome, truth, cause)
        ):
            return found
        if len(links) == 1 and (found := self._weight(links[0])):
            return found
        found = self._shortest(cause, outcome, self._from_weights(cause, outcome, links))
        return found or self._single.find(self._solved, cause, outcome, truth, cause)

    def _from_weights(self, cause: int, outcome: int, links: list[int]) -> Iterator[Composite]:
        """Solve the equations below `cause`, a loop at a time."""
        if not self._scales.finite.issuperset(links):
            return
        zero, one = self._moments.zero, self._moments.one
        weights: dict[int, dict[int, TracedNumber]] = {cause: {}}
        pieces, entries = [], limits.Budget(limits.FORMULA_ENTRIES, "entries in a formula")
        with suppress(ZeroDivisionError, LimitError):
            for index in links:
                if (found := self._weight(index)) is None:
                    return
                entries.spend(found.term.size)
                parent, child = self._links[index][:2]
                weights.setdefault(child, {})[parent] = found.term
                if index not in self._given.given:
                    pieces.append((parent, child, found))
            effects = {cause: one}
            for part in strong_components([outcome], weights.__getitem__)[1:]:
                inflow = [
                    total((w * effects[p] for p, w in weights[n].items() if p not in part), zero)
                    for n in part
                ]
                for node in part:
                    order = [node, *(other for other in part if other != node)]
                    matrix = [[one if n == p else -weights[n].get(p, zero) for p in order] for n in part]
                    effects[node] = first_unknown(matrix, inflow, zero)
            yield effects[outcome], pieces

    def _splits(self, cause: int, outcome: int) -> Iterator[Composite]:
        """The effect as a product at a node on all its paths, or as a sum over its last or first links."""
        links = {index: self._links[index] for index in self._on_paths(cause, outcome)}
        inner = dict.fromkeys(link.child for link in links.values() if link.child != outcome)
        cuts = [node for node in inner if outcome not in reachable(cause, self._diagram.children, {node})]
        for node in cuts[:_CUTS]:
            if (first := self._whole(cause, node)) and (second := self._whole(node, outcome)):
                yield first.term * second.term, [(cause, node, first), (node, outcome, second)]
        last = [(i, cause, link.parent) for i, link in links.items() if link.child == outcome]
        early = [(i, link.child, outcome) for i, link in links.items() if link.parent == cause]
        for steps in (last, early):
            term, pieces = self._moments.zero, []
            for index, start, end in steps:
                if (weight := self._weight(index)) is None:
                    break
                if start == end:
                    term += weight.term
                elif rest := self._whole(start, end):
                    term += weight.term * rest.term
                    pieces.append((start, end, rest))
                else:
                    break
                pieces.append((*links[index][:2], weight))
            else:
                yield term, pieces

    def _shortest(self, cause: int, outcome: int, guesses: Iterable[Composite]) -> FoundFormula | None:
        right = [guess for guess in guesses if is_formula_for(guess[0], self._truth(cause, outcome))]
        if not right:
            return None
        term, pieces = min(right, key=lambda guess: guess[0].size)
        return FoundFormula(term, self._method(cause, outcome, pieces))

    def _method(self, cause: int, outcome: int, pieces: list[Piece]) -> str:
        name, names = self._moments.name, self._moments.names
        if not pieces:
            return "from the fixed weights"
        doors = {end for start, end, _ in pieces if start == cause}
        through_doors = {pair for door in doors for pair in ((cause, door), (door, outcome))}
        is_front_door = through_doors == {piece[:2] for piece in pieces} and all(
            found.adjusted is not None for _, _, found in pieces
        )
        if is_front_door:
            controls = {node for _, _, found in pieces for node in found.adjusted or ()} - doors - {cause}
            adjusting = f", adjusting for {names(controls)}" if controls else ""
            return f"by the front door through {names(doors)}{adjusting}"
        steps = [f"{name(start)} on {name(end)} ({found.method})" for start, end, found in pieces]
        return f"along the paths, from the effects of {listed(steps, _NAMED_PIECES)}"


@dataclass(frozen=True)
class ByCovariances:
    """How many values the covariances leave a quantity, and its formula if that is "one".

    `method` says how the formula was found or, if `count` is None, why there is no answer. Nothing is
    written in SymPy before `formula` or `steps` is read. The model's symbols are `taken` as names of steps.
    """

    count: CovarianceCount
    found: TracedNumber | sympy.Expr | None
    method: str
    taken: Container[sympy.Symbol] = ()

    @cached_property
    def formula(self) -> sympy.Expr | None:
        """The formula in the entries `Sigma[a, b]`, or as in `steps` if it is too long for those."""
        return self.found.expression() if isinstance(self.found, TracedNumber) else self.found

    @cached_property
    def steps(self) -> Steps:
        """Short named steps, of which the last is "effect"; none if there is no formula.

        A step uses the symbols of earlier ones, and `Sigma[a, b, z1, z2, ...]` for the partial covariance
        of a and b given z1, z2, ...
        """
        if isinstance(self.found, TracedNumber):
            return self.found.steps(self.taken)
        return () if self.found is None else (("effect", self.found),)


_INFINITE = ByCovariances("infinite", None, "infinitely many values give the same covariances")
_FINITE = ByCovariances(
    "finite",
    None,
    "finitely many values give the same covariances, but no formula short enough to write was found",
)
_CANCELLED = ByCovariances("one", sympy.S.Zero, "as the constraints make its paths cancel")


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
    variables: Names

    def __str__(self) -> str:
        text = edge_text if self.kind == "weight" else arc_text
        return f"the {self.kind} of {text(*self.variables)}"

    def to_dict(self) -> Json:
        """The kind and the variables, as JSON."""
        return {"kind": self.kind, "variables": list(self.variables)}


class CovarianceAnswers:
    """Answers that hold generically for the graph. A formula also holds at the model's own weights."""

    def __init__(self, model: Model) -> None:
        self._model, self._diagram = model, diagram_of(model)

    @cached_property
    def parameters(self) -> Parameters:
        return Parameters(self._diagram)

    @cached_property
    def obstacle(self) -> str | None:
        """Why only trivial questions have an answer, if that is so. Any other starts by reading this."""
        try:
            self._point = ParameterPoint(self.parameters, own=False)
        except TheoryCheckError as error:
            return str(error)
        except ZeroDivisionError:
            return "the constraints leave a parameter undefined, or a loop with no single solution"
        return None

    @cached_property
    def _null(self) -> NullDirection:
        return NullDirection(self._point)

    @cached_property
    def _search(self) -> FormulaSearch:
        return FormulaSearch(Scales(self._point, self._null))

    @property
    def free_parameters(self) -> int | None:
        """The weights, variances and covariances of `<->` that the constraints leave free."""
        return None if self.obstacle else len(self.parameters.free)

    @property
    def degrees_of_freedom(self) -> int | None:
        """The distinct covariances less the free parameters, as lavaan counts. It can be negative."""
        free = self.free_parameters
        return None if free is None else moment_count(len(self._diagram.seen)) - free

    def effect(self, cause: str, outcome: str) -> ByCovariances:
        source, target = vertex_of(self._model, cause), vertex_of(self._model, outcome)
        if source == target:
            return ByCovariances("one", sympy.S.One, "as the outcome is the cause itself")
        if not self._diagram.reach[source] >> target & 1:
            return ByCovariances("one", sympy.S.Zero, "as no path leads from the cause to the outcome")
        if self.obstacle:
            return ByCovariances(None, None, self.obstacle)
        point = self._point
        if source in self.parameters.arcs:
            ends = self._diagram.children[source]
            return (
                _INFINITE
                if any(point.total[point.place[target], point.place[end]] for end in ends)
                else _CANCELLED
            )
        try:
            if not point.effect(source, target):
                return _CANCELLED
        except ZeroDivisionError:
            return ByCovariances(None, None, "setting the cause leaves a loop with no single solution")
        if self._null.moves_effect(source, target):
            return _INFINITE
        return self._with_formula(lambda: self._search.effect(source, target))

    def weight(self, parent: str, child: str) -> ByCovariances:
        if (index := self._diagram.link_of.get((parent, child))) is None:
            raise TheoryCheckError(f"the model has no edge {edge_text(parent, child)}")
        if (link := self._diagram.links[index]).is_fixed:
            return ByCovariances("one", link.weight, "as it is fixed")
        if self.obstacle:
            return ByCovariances(None, None, self.obstacle)
        if link.parent in self.parameters.arcs or self._null.rates[index]:
            return _INFINITE
        return self._with_formula(lambda: self._search.weight(index))

    def _with_formula(self, search: Callable[[], FoundFormula | None]) -> ByCovariances:
        # The model's own weights can leave a parameter or the effect undefined.
        with suppress(ZeroDivisionError):
            if found := search():
                return ByCovariances("one", found.term, found.method, self._model.symbols)
        return _FINITE

    def unidentified(self) -> tuple[UnidentifiedParameter, ...] | None:
        """The parameters with infinitely many values, or None if there is an `obstacle`."""
        if self.obstacle:
            return None
        return tuple(parameter for index, parameter in self._named.items() if self._null.rates[index])

    @cached_property
    def _named(self) -> dict[int, UnidentifiedParameter]:
        parameters, diagram = self.parameters, self._diagram
        names = [diagram.names[variable] for variable in diagram.variable_at]
        found = {
            index: UnidentifiedParameter("weight", (names[link.parent], names[link.child]))
            for index, link in parameters.weights.items()
            if link.child < diagram.first_error
        }
        for index, (first, second) in parameters.noises.items():
            if first != second:
                found[index] = UnidentifiedParameter("covariance", (names[first], names[second]))
            else:
                kind: Any = "error variance" if first >= diagram.first_error else "variance"
                found[index] = UnidentifiedParameter(kind, (names[first],))
        return found

    def listed(self, model: Model) -> dict[UnidentifiedParameter, Estimand]:
        """Each parameter in those of `model`, which has its `<->`. A residual includes two-child roots."""
        names, found = self._diagram.names, {}
        latents = [names[node] for node in self.parameters.arcs if names[node] in model.kinds]
        for each in self._named.values():
            first, last = each.variables[0], each.variables[-1]
            own = {"error variance": error_of(first), "covariance": covariance(first, last)}
            products = [[own.get(each.kind, each.variables)]]
            if each.kind == "covariance" and frozenset(each.variables) not in model.bidirected:
                products = []
            if each.kind in ("variance", "covariance"):
                shared = (h for h in latents if (h, first) in model.edges and (h, last) in model.edges)
                products += ([(h, first), (h, last), (h,)] for h in shared)
            found[each] = Estimand.sum_of_products(products)
        return found


def covariances_of(model: Model) -> CovarianceAnswers:
    return remembered(expanded(model), CovarianceAnswers)
