"""Follows a case split as it is written, and checks each of its reasons. Nothing is searched for.

Node j has the column s_j d_j, which is e_j plus the sum of t_jc d_c, where t_jc is b(j, c) s_c. A node with
several directions left has an unknown for each. That, and leaving a constraint out, only adds solutions.
The method is ours.
"""

from collections.abc import Hashable, Iterable, Iterator

from theorycheck.core import limits
from theorycheck.models.constraints import Constraint, Edge
from theorycheck.verification.arithmetic import CONSTANT, Form, System, members
from theorycheck.verification.context import Rejected, Saved, expect, listed_in, one_of
from theorycheck.verification.known.settings import ZERO, Estimand, Setting, Values

# For each node, the mask of the directions that it can still take.
Candidates = dict[str, int]
_NON_ZERO = ~(1 << ZERO)
# Going through so many nodes' candidates takes about one step.
_NODES_IN_A_STEP = 16

# A weight as one form over another, whose entry at its greatest key is 1.
Quotient = tuple[Form, Form]
_ONE = {CONSTANT: 1}


class _NoSolution(Exception):
    pass


def _is_constant(quotient: Quotient) -> bool:
    return all(form.keys() == {CONSTANT} for form in quotient)


class CaseEquations:
    """Those of `nodes`, given each node's `candidates`. If `is_solvable`, this is a generic solution."""

    def __init__(self, setting: Setting, candidates: Candidates, nodes: Iterable[str]) -> None:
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
        for child in graph.children[node]:
            fixed = graph.fixed.get(edge := (node, child))
            terms.append((edge, child, 1) if fixed is None else (child, child, fixed))
        unit = units[graph.seen[node]] if node in graph.seen else {}
        rows = {row: {CONSTANT: entry} for row, entry in unit.items()}
        for subject, owner, factor in terms:
            for way in members(self._candidates[owner] & _NON_ZERO):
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

    def _quotient(self, edge: Edge) -> Quotient | None:
        """Its denominator is 1 if the weight is constant. None while the child's direction is open."""
        point, system = self._point, self._system
        if edge in self._graph.fixed:
            return {CONSTANT: self._graph.fixed[edge]}, _ONE
        if (way := self._settled(edge[1])) is None:
            return None
        if not (scale := _ONE if way == ZERO else self._scale(edge[1])):
            raise _NoSolution
        inverse = point.ratio(1, scale[lead := max(scale)])
        top, bottom = system.reduced({self._key(edge, way): inverse}), point.combination((inverse, scale))
        constant = top.get(lead, 0)
        return ({CONSTANT: constant}, _ONE) if top == point.combination((constant, bottom)) else (top, bottom)

    def _over_one_denominator(self, terms: list[tuple[int, Quotient]]) -> bool:
        """Impose that a sum of multiples of quotients is zero, if that is linear. True if it is news."""
        common, *others = [quotient[1] for _, quotient in terms if not _is_constant(quotient)] or [_ONE]
        parts = (
            (factor, top) if bottom == common else (factor * top[CONSTANT], common)
            for factor, (top, bottom) in terms
        )
        return all(bottom == common for bottom in others) and self._add(self._point.combination(*parts))

    def _tie(self, tie: Iterable[Edge]) -> bool:
        """Equate each weight with a constant one, or else with the first that has its denominator."""
        quotients = [quotient for edge in sorted(tie) if (quotient := self._quotient(edge))]
        constant = next(filter(_is_constant, quotients), None)
        firsts, is_news = dict[Hashable, Quotient](), False
        for quotient in quotients:
            first = constant or firsts.setdefault(frozenset(quotient[1].items()), quotient)
            is_news |= self._over_one_denominator([(1, quotient), (-1, first)])
        return is_news

    def _equation(self, constraint: Constraint, edges: list[Edge]) -> bool:
        point = self._point
        quotients = [quotient for edge in edges if (quotient := self._quotient(edge))]
        if len(quotients) < len(edges):
            return False
        if coefficients := point.coefficients(constraint):
            return self._over_one_denominator(
                list(zip(coefficients, [*quotients, (_ONE, _ONE)], strict=True))
            )
        if not all(map(_is_constant, quotients)):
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

    def way(self, node: str) -> int:
        if (way := self._settled(node)) is None:
            raise Rejected(f"the case leaves the direction of {node} open")
        return way

    def scale(self, node: str) -> int:
        return self.way(node) and self._system.generic(self._key(node, self.way(node)))

    def has_open_scale(self, node: str) -> bool:
        return self.way(node) != ZERO and self._scale(node).keys() != {CONSTANT}

    def weight(self, edge: Edge) -> int:
        if edge in self._graph.fixed:
            return self._graph.fixed[edge]
        # An edge into a zero column is in no equation, so only constraints bind it.
        top = self._system.generic(self._key(edge, self.way(edge[1])))
        return self._point.ratio(top, self.scale(edge[1]) or 1)


def _span(setting: Setting, step: Saved, candidates: Candidates) -> bool:
    """A column is a combination of its children's columns, and of its unit vector if it is seen."""
    graph, node, (directions, units), below = setting.graph, step["node"], setting.basis, 0
    setting.budget.spend(1 + len(graph.children[node]))
    for child in graph.children[node]:
        below |= candidates[child]
    span = System(setting.point, setting.budget)
    for way in members(below & _NON_ZERO):
        span.add(directions[way])
    if node in graph.seen:
        span.add(units[graph.seen[node]])
    cut = candidates[node] & ~setting.mask(listed_in(step, "keeps"))
    expect(
        all(way != ZERO and span.reduced(directions[way]) for way in members(cut)),
        f"the span of the children of {node} has a column that the proof denies it",
    )
    candidates[node] &= ~cut
    return not candidates[node]


def _counting(setting: Setting, step: Saved, candidates: Candidates) -> bool:
    """Each direction needs a node of its own, so k directions use up k nodes."""
    wanted = setting.mask(listed_in(step, "columns"))
    expect(not wanted >> ZERO & 1, "no node needs to take a zero column")
    setting.budget.spend(1 + len(candidates) // _NODES_IN_A_STEP)
    able = {node: mask & wanted for node, mask in candidates.items() if mask & wanted}
    expect(len(able) <= wanted.bit_count(), "more nodes can take some columns than the proof counts")
    candidates |= able
    return len(able) < wanted.bit_count()


def _excludes(setting: Setting, step: Saved, candidates: Candidates) -> bool:
    """Apply one reason to `candidates`. Returns whether it leaves no rival."""
    reason = one_of(step, "by", "support", "rank", "span", "counting")
    if reason == "support":
        return not candidates[step["node"]]
    if reason == "rank":
        return not CaseEquations(setting, candidates, listed_in(step, "equations")).is_solvable
    return (_span if reason == "span" else _counting)(setting, step, candidates)


def _narrowed(setting: Setting, case: Saved, before: Candidates) -> Candidates:
    """A copy of the candidates, after the steps of `case`."""
    candidates = dict(before)
    setting.budget.spend(1 + len(candidates) // _NODES_IN_A_STEP)
    for step in listed_in(case, "steps"):
        _excludes(setting, step, candidates)
    return candidates


def open_cases(
    setting: Setting, case: Saved, before: Candidates, depth: int = 0
) -> Iterator[tuple[Saved, Candidates]]:
    """Follows `case`, and gives each end of it that is not excluded."""
    limits.enforce(depth - 1, limits.NESTED_CASES, "nested cases")
    candidates = _narrowed(setting, case, before)
    if "excluded" in case:
        step = case["excluded"]
        expect(
            _excludes(setting, step, candidates), f"a case that it excludes by {step['by']} is not excluded"
        )
    elif "split" in case:
        node, parts = case["split"], listed_in(case, "cases")
        covered = setting.mask(part["column"] for part in parts)
        expect(not candidates[node] & ~covered, f"the split on {node} leaves out a column")
        for part in parts:
            candidates[node] = setting.mask([part["column"]])
            yield from open_cases(setting, part, candidates, depth + 1)
    else:
        yield case, candidates


def replay(setting: Setting, proof: Saved, wanted: dict[Estimand, Values]) -> bool:
    """Each case is excluded, or gives its quantity the one of the `wanted` values that it names.

    Returns whether in some case setting the cause leaves no solution.
    """
    splits, has_undefined = listed_in(proof, "splits"), False
    by_ends = {tuple(listed_in(split, "variables")): split for split in splits}
    expect(
        len(splits) == len(wanted) and by_ends.keys() == {quantity.ends for quantity in wanted},
        "its case splits are not one for each quantity",
    )
    start = _narrowed(setting, proof, setting.by_support)
    for quantity, values in wanted.items():
        split, by_number = by_ends[quantity.ends], dict(enumerate(values))
        nodes = listed_in(split, "equations")
        for case, candidates in open_cases(setting, split, start):
            named = None if case["value"] is None else by_number[case["value"]]
            setting.budget.spend(len(nodes))
            if (solution := CaseEquations(setting, candidates, nodes)).is_solvable:
                expect(quantity.value(setting, solution) == named, "a case has another value")
                has_undefined |= named is None
    return has_undefined
