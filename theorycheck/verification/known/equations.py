"""What some nodes' equations leave of the rivals in one case.

Node j has the column s_j d_j, which is e_j plus the sum of t_jc d_c, where t_jc is b(j, c) s_c. A node with
several directions left has an unknown for each. That, and leaving a constraint out, only adds solutions.
"""

from collections.abc import Hashable, Iterable, Mapping

import sympy

from theorycheck.models.constraints import Constraint, Edge, placeholder
from theorycheck.verification.known.linear import CONSTANT, Form, System, combination, members, normalised
from theorycheck.verification.known.settings import ZERO, Setting
from theorycheck.verification.ledger import Rejected

_ONE: Form = {CONSTANT: 1}


class _Unsolvable(Exception):
    pass


def slopes_of(constraint: Constraint) -> list[sympy.Expr] | None:
    """The coefficient of each parameter, if the constraint is linear."""
    terms = constraint.expression.as_coefficients_dict()
    symbols = [placeholder(index) for index in range(len(constraint.parameters))]
    is_linear = terms.keys() <= {sympy.S.One, *symbols}
    return [terms.get(symbol, sympy.S.Zero) for symbol in symbols] if is_linear else None


class Equations:
    """Those of `nodes`, given each node's `candidates`. If `is_solvable`, this is a generic solution."""

    def __init__(self, setting: Setting, candidates: Mapping[str, int], nodes: Iterable[str]) -> None:
        self._setting, self._graph, self._candidates = setting, setting.graph, candidates
        self._nodes, self._prime = dict.fromkeys(nodes), setting.prime
        self._system, self._keys = System(setting.prime, setting.budget), dict[Hashable, int]()
        try:
            for node in reversed(self._nodes):
                self._add_node(node)
            self._obey()
        except _Unsolvable:
            self.is_solvable = False
        else:
            has_scales = all(self._scale(node) for node in self._nodes if self._settled(node))
            self.is_solvable = has_scales and not self._is_singular()

    def _key(self, subject: str | Edge, way: int) -> int:
        return self._keys.setdefault((subject, way), len(self._keys))

    def _add(self, equation: Form) -> bool:
        if (key := self._system.add(equation)) == CONSTANT:
            raise _Unsolvable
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
            raise _Unsolvable
        lead, bottom = normalised(self._prime, bottom)
        top = self._system.reduced({self._key(edge, way): self._setting.point.ratio(1, lead)})
        constant, shape = normalised(self._prime, top)
        return ({CONSTANT: constant}, _ONE) if not top or shape == bottom else (top, bottom)

    def _over_one_denominator(self, terms: list[tuple[int, tuple[Form, Form]]]) -> bool:
        """Impose that a sum of multiples of quotients is zero, if that is linear. True if it is news."""
        is_constant = [top.keys() <= {CONSTANT} and bottom == _ONE for _, (top, bottom) in terms]
        bottoms = [q[1] for (_, q), constant in zip(terms, is_constant, strict=True) if not constant] or [
            _ONE
        ]
        if any(bottom != bottoms[0] for bottom in bottoms):
            return False
        parts = (
            (factor * top[CONSTANT], bottoms[0]) if constant else (factor, top)
            for (factor, (top, _)), constant in zip(terms, is_constant, strict=True)
        )
        return self._add(combination(self._prime, parts))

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
        point = self._setting.point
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
            raise _Unsolvable from None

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
        graph, system = self._graph, System(self._prime, self._setting.budget)
        for latent in filter(graph.latents.__contains__, self._nodes):
            inside = [child for child in graph.children[latent] if graph.leads(child, latent)]
            if inside and all(self._settled(child) is not None for child in inside):
                column = {self._key(child, ZERO): self.weight((latent, child)) for child in inside}
                if system.add(column | {self._key(latent, ZERO): -1}) is None:
                    return True
        return False

    def _generic(self, subject: str | Edge, way: int) -> int:
        form, point = self._system.reduced({self._key(subject, way): 1}), self._setting.point
        terms = (x if key == CONSTANT else x * point.draw(("unknown", key)) for key, x in form.items())
        return sum(terms) % self._prime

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
        return self._setting.point.ratio(self._generic(edge, self.way(edge[1])), self.scale(edge[1]) or 1)
