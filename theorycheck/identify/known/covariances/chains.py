"""The search for a formula: in one step if possible, and otherwise in pieces along the paths."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property

from theorycheck.core import limits
from theorycheck.core.errors import LimitError, listed
from theorycheck.graphs.components import strong_components
from theorycheck.identify.known.covariances.adjustment import OneStep
from theorycheck.identify.known.covariances.equations import Equations
from theorycheck.identify.known.covariances.indicators import Knowledge
from theorycheck.identify.known.covariances.jacobian import Drift
from theorycheck.identify.known.covariances.moments import Finding, Moments, is_formula_for
from theorycheck.identify.known.covariances.scales import Scales
from theorycheck.identify.known.covariances.terms import Term, Values, first_unknown, total

# An effect is cut in two at no more than this many of the nodes that lie on all its paths.
_CUTS = 6
_NAMED_PIECES = 6

# A formula for the effect of one node on another, or for the link between them.
Piece = tuple[int, int, Finding]


class Formulas:
    """Formulas in the units of `Scales`. No answer depends on which questions came before it."""

    def __init__(self, moments: Moments, drift: Drift) -> None:
        self._moments, self._diagram = moments, moments.diagram
        self._scales, self._one_step = Scales(moments, drift), OneStep(moments)
        self._given = Knowledge(moments, self._scales)
        self._links = self._given.links
        self.weight: Callable[[int], Finding | None] = cache(self._weight)
        self._whole: Callable[[int, int], Finding | None] = cache(self._uncut)

    @cached_property
    def _solved(self) -> Knowledge:
        known = Knowledge(self._moments, self._scales)
        Equations(known, self._one_step).solve()
        return known

    def _weight(self, index: int) -> Finding | None:
        if index in self._given.found or not self._scales.is_finite_weight(index):
            return self._given.found.get(index)
        parent, child = self._links[index][:2]
        truth, barred = self._scales.weight(index), self._diagram.reach[child]
        return self._one_step.find(self._given, parent, child, truth, barred) or self._solved.found.get(index)

    def effect(self, cause: int, outcome: int) -> Finding | None:
        if found := self._whole(cause, outcome):
            return found
        return self._shortest(cause, outcome, self._splits(cause, outcome))

    def in_partial_covariances(self, cause: int, outcome: int, truth: Values, barred: int) -> Finding | None:
        """The last resort: one step with more controls than plain covariances can be written for."""
        return OneStep(self._moments, partial=True).find(self._given, cause, outcome, truth, barred)

    def _on_paths(self, cause: int, outcome: int, without: int | None = None) -> list[int]:
        """The links that carry the effect of setting `cause`, with the node `without` taken away."""
        diagram, links = self._diagram, self._links

        def onward(node: int) -> list[int]:
            return [child for child in diagram.children[node] if child not in (cause, without)]

        below = {node for part in strong_components([cause], onward) for node in part}

        def inward(node: int) -> list[int]:
            return [i for i in self._given.into[node] if node != cause and links[i].parent in below]

        if outcome not in below:
            return []
        parts = strong_components([outcome], lambda node: [links[i].parent for i in inward(node)])
        return [index for part in parts for node in part for index in inward(node)]

    def _uncut(self, cause: int, outcome: int) -> Finding | None:
        """The effect in one step, or from the weights of all the links on its paths."""
        try:
            truth = self._scales.effect(cause, outcome)
        except ZeroDivisionError:
            return None
        if not self._scales.is_finite_effect(cause, outcome):
            return None
        links = self._on_paths(cause, outcome)
        barred = self._diagram.reach[cause]
        if not self._given.given.issuperset(links) and (
            found := self._one_step.find(self._given, cause, outcome, truth, barred)
        ):
            return found
        if len(links) == 1 and (found := self.weight(links[0])):
            return found
        if found := self._shortest(cause, outcome, self._from_weights(cause, outcome, links)):
            return found
        return self._one_step.find(self._solved, cause, outcome, truth, barred)

    def _from_weights(self, cause: int, outcome: int, links: list[int]) -> Iterator[tuple[Term, list[Piece]]]:
        """Solve the equations below `cause`, a loop at a time."""
        if not all(map(self._scales.is_finite_weight, links)):
            return
        zero, one = self._moments.zero, self._moments.one
        weights: dict[int, dict[int, Term]] = {cause: {}}
        pieces, size = [], 0
        for index in links:
            if (found := self.weight(index)) is None or (
                size := size + found.term.size
            ) > limits.FORMULA_ENTRIES:
                return
            parent, child = self._links[index][:2]
            weights.setdefault(child, {})[parent] = found.term
            if index not in self._given.given:
                pieces.append((parent, child, found))
        effects = {cause: one}
        for part in strong_components([outcome], weights.__getitem__)[1:]:
            inflow = [
                total((w * effects[p] for p, w in weights[n].items() if p not in part), zero) for n in part
            ]
            for node in part:
                order = [node, *(other for other in part if other != node)]
                matrix = [[one if n == p else -weights[n].get(p, zero) for p in order] for n in part]
                try:
                    effects[node] = first_unknown(matrix, inflow, zero)
                except (ZeroDivisionError, LimitError):
                    return
        yield effects[outcome], pieces

    def _splits(self, cause: int, outcome: int) -> Iterator[tuple[Term, list[Piece]]]:
        """The effect as a product at a node on all its paths, or as a sum over its last or first links."""
        links = self._on_paths(cause, outcome)
        inner = dict.fromkeys(self._links[index].child for index in links)
        cuts = [node for node in inner if node != outcome and not self._on_paths(cause, outcome, node)]
        for node in cuts[:_CUTS]:
            if (first := self._whole(cause, node)) and (second := self._whole(node, outcome)):
                yield first.term * second.term, [(cause, node, first), (node, outcome, second)]
        last = [(i, cause, self._links[i].parent) for i in links if self._links[i].child == outcome]
        early = [(i, self._links[i].child, outcome) for i in links if self._links[i].parent == cause]
        for steps in (last, early):
            term, pieces = self._moments.zero, []
            for index, start, end in steps:
                weight = self.weight(index)
                rest = weight and (
                    Finding(self._moments.one, "") if start == end else self._whole(start, end)
                )
                if weight is None or rest is None:
                    break
                term += weight.term * rest.term
                pieces += [(start, end, rest)] if start != end else []
                pieces.append((self._links[index].parent, self._links[index].child, weight))
            else:
                yield term, pieces

    def _shortest(
        self, cause: int, outcome: int, guesses: Iterable[tuple[Term, list[Piece]]]
    ) -> Finding | None:
        right = [guess for guess in guesses if is_formula_for(guess[0], self._scales.effect(cause, outcome))]
        if not right:
            return None
        term, pieces = min(right, key=lambda guess: guess[0].size)
        return Finding(term, self._method(cause, outcome, pieces))

    def _method(self, cause: int, outcome: int, pieces: list[Piece]) -> str:
        name = self._moments.name
        if not pieces:
            return "from the fixed weights"
        doors = {end for start, end, _ in pieces if start == cause}
        is_front_door = all(found.adjusted is not None for _, _, found in pieces) and {
            (start, end) for start, end, _ in pieces
        } == {pair for door in doors for pair in ((cause, door), (door, outcome))}
        if is_front_door:
            controls = {node for _, _, found in pieces for node in found.adjusted or ()} - doors - {cause}
            adjusting = f", adjusting for {self._moments.names(controls)}" if controls else ""
            return f"by the front door through {self._moments.names(doors)}{adjusting}"
        steps = [f"{name(start)} on {name(end)} ({found.method})" for start, end, found in pieces]
        return f"along the paths, from the effects of {listed(steps, _NAMED_PIECES)}"
