"""What is known of the weights so far, and the seen variables that can stand in for a hidden one."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from theorycheck.algebra.elimination import expand
from theorycheck.algebra.vectors import Vector, add_multiple
from theorycheck.core.errors import LimitError
from theorycheck.identify.known.covariances.moments import Finding, Form, Moments, combined, extends, length
from theorycheck.identify.known.covariances.parameters import parameters_in
from theorycheck.identify.known.covariances.scales import Scales
from theorycheck.identify.known.covariances.terms import GENERIC, OWN, Term, first_unknown

# How many stand-ins are tried for a node, and through how many hidden nodes one is sought.
_CHOICES = 4
_DEPTH = 3
# The most indicators that stand in for a latent together.
_JOINT = 4


class StandIn(NamedTuple):
    """Seen variables that add up to a node and an error, if `is_scaled`, and otherwise to a multiple of it.

    `controls` are further seen nodes, which should be taken out but whose weights have no formula yet.
    `exact` is the combination that the true weights would give. `note` names the indicator.
    """

    form: Form
    exact: Vector
    is_scaled: bool = True
    controls: frozenset[int] = frozenset()
    note: str = ""


def with_notes(method: str, *stand_ins: StandIn) -> str:
    notes = dict.fromkeys(stand_in.note for stand_in in stand_ins if stand_in.note)
    return ", and ".join([method, *notes])


class Knowledge:
    """The formula of each link that has one. It starts from the fixed weights and the markers."""

    def __init__(self, moments: Moments, scales: Scales) -> None:
        self.moments, self.scales, self.diagram = moments, scales, moments.diagram
        parameters = moments.parameters
        self.links = parameters.weights
        self.into: list[list[int]] = [[] for _ in range(self.diagram.size)]
        self.found: dict[int, Finding] = {}
        self._stand_ins: dict[tuple[int, int], list[StandIn]] = {}
        # Weights that are multiples of the same thing: a formula for one is a formula for all.
        self._ratios = {i: parameters.expression(i).as_coeff_Mul() for i in self.links}
        self._alike: dict[object, list[int]] = {}
        for index, link in self.links.items():
            self.into[link.child].append(index)
            if parameters_in(expression := parameters.expression(index)):
                self._alike.setdefault(self._ratios[index][1], []).append(index)
            else:
                self.found[index] = Finding(moments.constant(expression), "as it is fixed")
        for index in scales.markers:
            self.learn(index, Finding(moments.one, "as the latent's unit"))
        self.given = frozenset(self.found)

    def edge(self, index: int) -> str:
        return " -> ".join(map(self.moments.name, self.links[index][:2]))

    def tied_with(self, index: int) -> list[int]:
        """The link and those that must equal it."""
        alike = self._alike.get(self._ratios[index][1], [index])
        return [other for other in alike if self._ratios[other] == self._ratios[index]]

    def learn(self, index: int, finding: Finding) -> None:
        self.found[index] = finding
        self._stand_ins.clear()
        factor, base = self._ratios[index]
        for other in self._alike.get(base, ()):
            if other not in self.found:
                term = self.moments.constant(self._ratios[other][0] / factor) * finding.term
                if term.values == self.scales.weight(other):
                    self.found[other] = Finding(term, f"by its tie to {self.edge(index)}, {finding.method}")

    def stand_ins(self, node: int, avoiding: int) -> list[StandIn]:
        """The most promising stand-ins for `node` that do not rest on the equation of `avoiding`."""
        if (node, avoiding) not in self._stand_ins:
            found = self._best(node, (avoiding,))
            if node not in self.diagram.seen and node != avoiding and not any(s.is_scaled for s in found):
                found = [*self._from_parents(node), *found]
            self._stand_ins[node, avoiding] = [*self._jointly(node, avoiding), *found]
        return self._stand_ins[node, avoiding]

    def scaled(self, node: int, avoiding: int) -> list[StandIn]:
        return [stand_in for stand_in in self.stand_ins(node, avoiding) if stand_in.is_scaled]

    def _best(self, node: int, passed: tuple[int, ...]) -> list[StandIn]:
        if node in self.diagram.seen:
            return [StandIn(self.moments.single(node), {node: self.moments.modulus.one})]
        if len(passed) > _DEPTH:
            return []
        ranked = []
        for index in self.diagram.out[node]:
            child = self.links[index].child
            if child not in passed and all(self.scales.weight(index)):
                for below in self._best(child, (*passed, node))[:1]:
                    found = self._through(index, below)
                    size = length(found.form)
                    ranked.append(
                        ((not found.is_scaled, len(self.diagram.parents[child]), size, index), found)
                    )
        return [found for _, found in sorted(ranked, key=lambda pair: pair[0])[:_CHOICES]]

    def _less_seen_parents(self, child: int, below: StandIn) -> StandIn:
        """From a stand-in for `child`, one for what its hidden parents add to it."""
        moments = self.moments
        form, exact, controls = below.form, dict(below.exact), set(below.controls)
        for other in self.into[child]:
            if (parent := self.links[other].parent) in self.diagram.seen:
                add_multiple(exact, -self.scales.weight(other)[GENERIC], {parent: moments.modulus.one})
                if below.is_scaled and other in self.found:
                    form = combined((moments.one, form), (-self.found[other].term, moments.single(parent)))
                else:
                    controls.add(parent)
        return StandIn(form, exact, below.is_scaled, frozenset(controls))

    def _through(self, index: int, below: StandIn) -> StandIn:
        """Solve the equation of a link's child for its parent."""
        moments, (node, child) = self.moments, self.links[index][:2]
        form, exact, _, controls, _ = self._less_seen_parents(child, below)
        weight = self.scales.weight(index)[GENERIC]
        exact = {seen: value / weight for seen, value in exact.items()}
        is_scaled = below.is_scaled and index in self.found
        if is_scaled:
            form = combined((moments.one / self.found[index].term, form))
        if child >= self.diagram.first_error:
            note = f"{moments.name(node)} replaced by its measurement"
        else:
            kind = "fixed indicator" if self.links[index].is_fixed else "indicator"
            note = f"{moments.name(node)} measured by its {kind} {moments.name(child)}"
        return StandIn(form, exact, is_scaled, controls, note)

    def _loadings(self, child: int) -> dict[int, int]:
        """The link from each hidden parent."""
        links = (index for index in self.into[child] if all(self.scales.weight(index)))
        return {self.links[i].parent: i for i in links if self.links[i].parent not in self.diagram.seen}

    def _isolating(self, node: int, avoiding: int) -> Vector:
        """Multiples of a few indicators, in whose sum every hidden parent but `node` cancels."""
        diagram, one = self.diagram, self.moments.modulus.one
        barred = {avoiding, *(diagram.parents[avoiding] if avoiding != node else ())}

        def indicators(hidden: Iterable[int]) -> set[int]:
            return {child for h in hidden for child in diagram.children[h] if child in diagram.sight} - barred

        own = [self._loadings(child) for child in indicators([node])]
        if any(loadings.keys() == {node} for loadings in own):
            return {}
        rows = {child: self._loadings(child) for child in indicators({h for each in own for h in each})}
        basis: dict[int, Vector] = {}
        for child in sorted(rows, key=lambda child: (len(rows[child]), len(diagram.parents[child]), child)):
            row = {parent: self.scales.weight(index)[GENERIC] for parent, index in rows[child].items()}
            if extends(basis, row | {~child: one}) and max(rest := expand({node: one}, basis)[1]) < 0:
                return {~key: -value for key, value in rest.items()} if len(rest) <= _JOINT else {}
        return {}

    def _coefficients(self, node: int, children: list[int]) -> list[Term] | None:
        """Formulas for those multiples, if the loadings have them."""
        moments, rows = self.moments, list(map(self._loadings, children))
        hidden = sorted({parent for row in rows for parent in row})
        if len(hidden) != len(rows) or any(i not in self.found for row in rows for i in row.values()):
            return None
        right = [moments.one if parent == node else moments.zero for parent in hidden]

        def first(order: list[dict[int, int]]) -> Term:
            matrix = [[self.found[r[h]].term if h in r else moments.zero for r in order] for h in hidden]
            return first_unknown(matrix, right, moments.zero)

        try:
            return [first([*rows[place:], *rows[:place]]) for place in range(len(rows))]
        except (ZeroDivisionError, LimitError):
            return None

    def _jointly(self, node: int, avoiding: int) -> Iterator[StandIn]:
        """For a latent that shares each indicator with others, as a growth curve's slope does."""
        if node in self.diagram.sight or node in self.diagram.seen:
            return
        moments, multiples = self.moments, self._isolating(node, avoiding)
        if not (children := sorted(multiples)):
            return
        shown = [self.diagram.sight[child] for child in children]
        parts = [
            self._less_seen_parents(child, self._best(seen, ())[0])
            for child, seen in zip(children, shown, strict=True)
        ]
        exact: Vector = {}
        for child, part in zip(children, parts, strict=True):
            add_multiple(exact, multiples[child], part.exact)
        controls = frozenset(seen for part in parts for seen in part.controls)
        note = f"{moments.name(node)} measured by its indicators {moments.names(children)} together"
        if (terms := self._coefficients(node, children)) is None:
            seen = (seen for part in parts for seen in part.form)
            yield StandIn(moments.single(shown[0]), exact, False, controls.union(seen), note)
        elif form := combined(*zip(terms, (part.form for part in parts), strict=True)):
            yield StandIn(form, exact, True, controls, note)

    def _from_parents(self, node: int) -> Iterator[StandIn]:
        """A latent whose scale is set by a weight into it is the part that its known causes predict."""
        moments = self.moments
        for index in self.into[node]:
            if index in self.found and self.found[index].term.values[OWN]:
                term, parent = self.found[index].term, self.links[index].parent
                for above in self._best(parent, (node,))[:1]:
                    if above.is_scaled:
                        exact = {seen: value * term.values[GENERIC] for seen, value in above.exact.items()}
                        note = f"{moments.name(node)} scaled by its cause {moments.name(parent)}"
                        yield StandIn(combined((term, above.form)), exact, True, above.controls, note)

    def remainder(self, node: int, outcome: StandIn) -> Form:
        """`outcome` less each parent of `node` that has a formula for its weight and a scaled stand-in."""
        parts = [(self.moments.one, outcome.form)]
        for index in self.into[node]:
            if index in self.found:
                parts += [
                    (-self.found[index].term, s.form) for s in self.scaled(self.links[index].parent, node)[:1]
                ]
        return combined(*parts)
