"""Follows a case split as it is written, and checks each of its reasons. Nothing is searched for.

Node j has the column s_j d_j, which is e_j plus the sum of t_jc d_c, where t_jc is b(j, c) s_c. A node with
several directions left has an unknown for each. That, and leaving a constraint out, only adds solutions.
The method is ours.
"""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any

import sympy

from theorycheck.core import limits
from theorycheck.core.errors import quoted
from theorycheck.models.constraints import Constraint, Edge, placeholder
from theorycheck.verification.arithmetic import CONSTANT, Form, ModularPoint, System
from theorycheck.verification.context import Rejected, Saved, expect, listed_in
from theorycheck.verification.known.settings import ZERO, Estimand, Setting, Value, members

# For each node, the mask of the directions that it can still take.
Candidates = dict[str, int]
# Copying so many nodes' candidates takes about one step.
_COPIED_IN_A_STEP = 16

_ONE: Form = {CONSTANT: 1}


class _NoSolution(Exception):
    pass


def slopes_of(constraint: Constraint) -> list[sympy.Expr] | None:
    """The coefficient of each parameter, if the constraint is linear."""
    terms = constraint.expression.as_coefficients_dict()
    symbols = [placeholder(index) for index in range(len(constraint.parameters))]
    is_linear = terms.keys() <= {sympy.S.One, *symbols}
    return [terms.get(symbol, sympy.S.Zero) for symbol in symbols] if is_linear else None


def _normalised(point: ModularPoint, form: Form) -> tuple[int, Form]:
    """The entry at the greatest key, and the form divided by it. That of an empty form is 0."""
    lead = form[max(form)] if form else 0
    return lead, form if lead in (0, 1) else point.combination((point.ratio(1, lead), form))


class CaseEquations:
    """Those of `nodes`, given each node's `candidates`. If `is_solvable`, this is a generic solution."""

    def __init__(self, setting: Setting, candidates: Mapping[str, int], nodes: Iterable[str]) -> None:
        self._setting, self._graph, self._candidates = setting, setting.graph, candidates
        self._nodes, self._point = dict.fromkeys(nodes), setting.point
        self._system, self._keys = System(setting.point, setting.budget), dict[Hashable, int]()
        try:
            for node in reversed(self._nodes):
                self._add_node(node)
            self._obey()
        except _NoSolution:
            self.is_solvable = False
        else:
            has_scales = all(self._scale(node) for node in self._nodes if self._settled(node))
            self.is_solvable = has_scales and not self._is_singular()

    def _key(self, subject: str | Edge, way: int) -> int:
        return self._keys.setdefault((subject, way), len(self._keys))

    def _add(self, equation: Form) -> bool:
        if (key := self._system.add(equation)) == CONSTANT:
            raise _NoSolution
        return key is not None

    def _add_node(self, node: str) -> None:
        graph, (directions, units) = self._graph, self._setting.basis
        terms: list[tuple[str | Edge, str, int]] = [(node, node, -1)]
        for edge in ((node, child) for child in graph.children[node]):
            terms.append((edge[1], edge[1], graph.fixed[edge]) if edge in graph.fixed else (edge, edge[1], 1))
        unit = units[graph.seen[node]] if node in graph.seen else {}
        rows = {row: {CONSTANT: entry} for row, entry in unit.items()}
        for subject, owner, factor in terms:
            for way in members(self._candidates[owner] & ~(1 << ZERO)):
                self._setting.budget.spend(len(directions[way]))
                key = self._key(subject, way)
                for row, entry in directions[way].items():
                    rows.setdefault(row, {})[key] = factor * entry
        for equation in rows.values():
            self._add(equation)

    def _settled(self, node: str) -> int | None:
        mask = self._candidates[node]
        return mask.bit_length() - 1 if mask.bit_count() == 1 else None

    def _scale(self, node: str) -> Form:
        return self._system.reduced({self._key(node, self.way(node)): 1})

    def _quotient(self, edge: Edge) -> tuple[Form, Form] | None:
        """A weight as one form over another, which is 1 if the weight is constant; None if it has none."""
        if edge in self._graph.fixed:
            return {CONSTANT: self._graph.fixed[edge]}, _ONE
        if (way := self._settled(edge[1])) is None:
            return None
        if way == ZERO:
            return self._system.reduced({self._key(edge, ZERO): 1}) or {CONSTANT: 0}, _ONE
        if not (bottom := self._scale(edge[1])):
            raise _NoSolution
        lead, bottom = _normalised(self._point, bottom)
        top = self._system.reduced({self._key(edge, way): self._point.ratio(1, lead)})
        constant, shape = _normalised(self._point, top)
        return ({CONSTANT: constant}, _ONE) if not top or shape == bottom else (top, bottom)

    def _over_one_denominator(self, terms: list[tuple[int, tuple[Form, Form]]]) -> bool:
        """Impose that a sum of multiples of quotients is zero, if that is linear. True if it is news."""
        is_constant = [top.keys() <= {CONSTANT} and bottom == _ONE for _, (top, bottom) in terms]
        bottoms = [q[1] for (_, q), constant in zip(terms, is_constant, strict=True) if not constant]
        common = bottoms[0] if bottoms else _ONE
        if any(bottom != common for bottom in bottoms):
            return False
        parts = (
            (factor * top[CONSTANT], common) if constant else (factor, top)
            for (factor, (top, _)), constant in zip(terms, is_constant, strict=True)
        )
        return self._add(self._point.combination(*parts))

    def _tie(self, tie: Iterable[Edge]) -> bool:
        """Equate each weight with a constant one, or else with the first that has its denominator."""
        quotients = [quotient for edge in sorted(tie) if (quotient := self._quotient(edge))]
        constant = next((q for q in quotients if q[0].keys() == q[1].keys() == {CONSTANT}), None)
        firsts, is_news = dict[Hashable, tuple[Form, Form]](), False
        for quotient in quotients:
            first = constant or firsts.setdefault(frozenset(quotient[1].items()), quotient)
            is_news |= self._over_one_denominator([(1, quotient), (-1, first)])
        return is_news

    def _equation(self, constraint: Constraint, edges: list[Edge]) -> bool:
        point = self._point
        quotients = [quotient for edge in edges if (quotient := self._quotient(edge))]
        if len(quotients) < len(edges):
            return False
        if (slopes := slopes_of(constraint)) is not None:
            offset = point.of_constraint(constraint, [0] * len(edges))
            terms = zip(map(point.value, slopes), quotients, strict=True)
            return self._over_one_denominator([*terms, (offset, (_ONE, _ONE))])
        if any(top.keys() | bottom.keys() != {CONSTANT} for top, bottom in quotients):
            return False
        try:
            return self._add({CONSTANT: point.of_constraint(constraint, [q[0][CONSTANT] for q in quotients])})
        except ZeroDivisionError:
            raise _NoSolution from None

    def _obey(self) -> None:
        graph, nodes = self._graph, self._nodes
        self._setting.budget.spend(len(graph.ties) + len(graph.others))
        ties = [tie for tie in graph.ties if min(tie)[0] in nodes]
        equations = [
            (other, edges)
            for other in graph.others
            if other.relation == "==" and other.parameters[0][0] in nodes
            if len(edges := [part for part in other.parameters if len(part) == 2]) == len(other.parameters)
        ]
        while any([*map(self._tie, ties), *(self._equation(*pair) for pair in equations)]):
            pass

    def _is_singular(self) -> bool:
        """Whether the latents' columns of I - B, each within its loop, are dependent in every solution."""
        graph, system = self._graph, System(self._point, self._setting.budget)
        for latent in filter(graph.latents.__contains__, self._nodes):
            inside = [child for child in graph.children[latent] if graph.leads(child, latent)]
            if inside and all(self._settled(child) is not None for child in inside):
                column = {self._key(child, ZERO): self.weight((latent, child)) for child in inside}
                if system.add(column | {self._key(latent, ZERO): -1}) is None:
                    return True
        return False

    def _generic(self, subject: str | Edge, way: int) -> int:
        form, point = self._system.reduced({self._key(subject, way): 1}), self._point
        terms = (x if key == CONSTANT else x * point.draw(("unknown", key)) for key, x in form.items())
        return sum(terms) % point.prime

    def way(self, node: str) -> int:
        if (way := self._settled(node)) is None:
            raise Rejected(f"the case leaves the direction of {node} open")
        return way

    def scale(self, node: str) -> int:
        return self.way(node) and self._generic(node, self.way(node))

    def has_open_scale(self, node: str) -> bool:
        return self.way(node) != ZERO and self._scale(node).keys() != {CONSTANT}

    def weight(self, edge: Edge) -> int:
        if edge in self._graph.fixed:
            return self._graph.fixed[edge]
        # An edge into a zero column is in no equation, so only constraints bind it.
        return self._point.ratio(self._generic(edge, self.way(edge[1])), self.scale(edge[1]) or 1)


class Replay:
    """`has_undefined` says that in some case that was met, setting the cause leaves no solution."""

    def __init__(self, setting: Setting) -> None:
        self._setting, self._graph = setting, setting.graph
        self.has_undefined = False

    def _mask(self, columns: Iterable[Any]) -> int:
        return sum({1 << self._setting.way_named(column) for column in columns})

    def _span(self, step: Saved, candidates: Candidates) -> bool:
        """A column is a combination of its children's columns, and of its unit vector if it is seen."""
        setting, graph, node = self._setting, self._graph, step["node"]
        (directions, units), below = setting.basis, 0
        setting.budget.spend(1 + len(graph.children[node]))
        for child in graph.children[node]:
            below |= candidates[child]
        span = System(setting.point, setting.budget)
        for way in members(below & ~(1 << ZERO)):
            span.add(directions[way])
        if node in graph.seen:
            span.add(units[graph.seen[node]])
        cut = candidates[node] & ~self._mask(listed_in(step, "keeps"))
        expect(
            all(way != ZERO and span.reduced(directions[way]) for way in members(cut)),
            f"the span of the children of {node} has a column that the proof denies it",
        )
        candidates[node] &= ~cut
        return not candidates[node]

    def _counting(self, step: Saved, candidates: Candidates) -> bool:
        """Each direction needs a node of its own, so k directions use up k nodes."""
        wanted, able = self._mask(listed_in(step, "columns")), set[str]()
        expect(not wanted >> ZERO & 1, "no node needs to take a zero column")
        for way in members(wanted):
            self._setting.budget.spend(1 + len(candidate_nodes := self._setting.candidate_nodes[way]))
            able.update(node for node in candidate_nodes if candidates[node] & wanted)
        expect(len(able) <= wanted.bit_count(), "more nodes can take some columns than the proof counts")
        for node in able:
            candidates[node] &= wanted
        return len(able) < wanted.bit_count()

    def _excludes(self, step: Saved, candidates: Candidates) -> bool:
        """Apply one reason to `candidates`. Returns whether it leaves no rival."""
        if step["by"] == "support":
            return not candidates[step["node"]]
        if step["by"] == "rank":
            return not CaseEquations(self._setting, candidates, listed_in(step, "equations")).is_solvable
        expect(step["by"] in ("span", "counting"), f"the reason {quoted(step['by'])} is unknown")
        return (self._span if step["by"] == "span" else self._counting)(step, candidates)

    def narrowed(self, case: Saved, candidates: Candidates | None = None) -> Candidates:
        """A copy of `candidates`, by default those that support allows, after the steps of `case`."""
        left = dict(self._setting.by_support if candidates is None else candidates)
        self._setting.budget.spend(1 + len(left) // _COPIED_IN_A_STEP)
        for step in listed_in(case, "steps"):
            self._excludes(step, left)
        return left

    def _follow(
        self, case: Saved, before: Candidates | None, end: Callable[[Saved, Candidates], None], depth: int = 0
    ) -> None:
        limits.enforce(depth - 1, limits.NESTED_CASES, "nested cases")
        candidates = self.narrowed(case, before)
        if "excluded" in case:
            is_excluded = self._excludes(case["excluded"], candidates)
            expect(is_excluded, f"a case that it excludes by {case['excluded']['by']} is not excluded")
        elif "split" in case:
            node, parts = case["split"], listed_in(case, "cases")
            covered = self._mask(part["column"] for part in parts)
            expect(not candidates[node] & ~covered, f"the split on {node} leaves out a column")
            for part in parts:
                candidates[node] = self._mask([part["column"]])
                self._follow(part, candidates, end, depth + 1)
        else:
            end(case, candidates)

    def excludes_all(self, proof: Saved) -> None:
        self._follow(proof, None, lambda *_: expect(False, "a case is not excluded"))

    def leaves_only(
        self, split: Saved, start: Candidates, quantity: Estimand, values: Sequence[Value]
    ) -> None:
        """Each case of `split` is excluded, or gives `quantity` the one of `values` that it names."""
        expect(split["variables"] == list(quantity.ends), "a case split is about something else")
        nodes = listed_in(split, "equations")

        def end(case: Saved, candidates: Candidates) -> None:
            number = case["value"]
            expect(
                number is None or (type(number) is int and 0 <= number < len(values)), "a value is unknown"
            )
            self._setting.budget.spend(len(nodes))
            if (solution := CaseEquations(self._setting, candidates, nodes)).is_solvable:
                value = quantity.value(self._setting, solution)
                expect(value == (None if number is None else values[number]), "a case has another value")
                self.has_undefined |= value is None

        self._follow(split, start, end)
