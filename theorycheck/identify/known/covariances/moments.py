"""The parts of a formula in covariances: an instrumental-variable regression, and scaling indicators.

Each number is held at two points: one that is generic for the graph, and the model's own weights. A
formula is accepted only if it gives the true value at both.
"""

from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from functools import cache
from typing import NamedTuple

import sympy

from theorycheck.algebra.elimination import Basis, Vector, Vectors, add_multiple, expand, plus_multiple
from theorycheck.algebra.fields import Scalar
from theorycheck.algebra.terms import TracedNumber, Values, first_unknown, require_writable, total
from theorycheck.core import limits
from theorycheck.core.errors import LimitError
from theorycheck.graphs.dag import VertexMap, Vertices
from theorycheck.identify.known.covariances.parameters import Scales, parameters_in
from theorycheck.identify.known.diagram import Adjacency
from theorycheck.models.names import name_text

SIGMA = sympy.IndexedBase("Sigma")
GENERIC, OWN = 0, 1

# How many scaling indicators are tried for a node, and through how many hidden nodes one is sought.
_CHOICES = 4
_DEPTH = 3
# The most indicators that stand for a latent together.
_JOINT = 4

# A linear combination of seen nodes, whose coefficients have formulas.
Form = dict[int, TracedNumber]


class FoundFormula(NamedTuple):
    """A formula and how it was found. `adjusted` has its controls, if it is a plain regression."""

    term: TracedNumber
    method: str
    adjusted: set[int] | None = None


class Instrument(NamedTuple):
    """A seen node or a residual, with its coefficients at each point."""

    form: Form
    name: str
    values: tuple[Vector, Vector]


def instrument(form: Form, name: str) -> Instrument:
    return Instrument(form, name, (at(form), at(form, OWN)))


def length(form: Form) -> int:
    return sum(1 + term.size for term in form.values())


def at(form: Form, point: int = GENERIC) -> Vector:
    return {node: term.values[point] for node, term in form.items()}


def extends(basis: Basis, vector: Vector) -> bool:
    """Add `vector` to `basis` if it is independent of it. Negative keys only record where it came from."""
    remainder = expand({key: value for key, value in vector.items() if value}, basis)[1]
    if is_new := max(remainder, default=-1) >= 0:
        basis[max(remainder)] = remainder
    return is_new


def is_formula_for(term: TracedNumber, truth: Values) -> bool:
    return term.values == truth and term.size <= limits.FORMULA_ENTRIES


def _plain(forms: Iterable[Form]) -> set[int]:
    return {node for form in forms if len(form) == 1 for node in form}


class Moments:
    """The seen covariances at both points. A leaf's noise is taken out where its variance is known."""

    def __init__(self, scales: Scales) -> None:
        self.scales, parameters = scales, scales.parameters
        self.field, self.diagram = parameters.field, parameters.diagram
        self.zero, self.one = self.constant(sympy.S.Zero), self.constant(sympy.S.One)
        self.seen = sorted(self.diagram.seen, key=self.diagram.variable_at.__getitem__)
        self.variables = {node: instrument({node: self.one}, self.name(node)) for node in self.seen}
        self._tables: list[Vectors] = []
        for point in scales.points:
            rows, place = (point.total * point.noise * point.total.transpose()).tolist(), point.place
            self._tables.append({a: {b: rows[place[a]][place[b]] for b in self.seen} for a in self.seen})
        self._entry = cache(self._partial_covariance)
        self._errors: dict[int, TracedNumber] = {}
        for node in self.seen:
            variance = parameters.expression(parameters.variance_of[node])
            if not self.diagram.children[node] and not parameters_in(variance):
                self._errors[node] = self.constant(variance)
                for table in self._tables:
                    table[node][node] -= parameters.value(variance)

    def name(self, node: int) -> str:
        return name_text(self.diagram.names[self.diagram.variable_at[node]])

    def names(self, nodes: Iterable[int]) -> str:
        return ", ".join(map(self.name, sorted(nodes, key=self.diagram.variable_at.__getitem__)))

    def constant(self, expression: sympy.Expr) -> TracedNumber:
        value = self.field.element(expression)
        return TracedNumber((value, value), int(expression != 1), lambda: expression)

    def number(self, first: Vector, second: Vector, point: int = GENERIC) -> Scalar:
        """The covariance of two combinations at one point, with no formula."""
        return sum((left * self.with_node(a, second, point) for a, left in first.items()), self.field.zero)

    def with_node(self, node: int, vector: Vector, point: int = GENERIC) -> Scalar:
        row = self._tables[point][node]
        return sum([row[other] * factor for other, factor in vector.items()], self.field.zero)

    def regression(self, outcome: Vector, regressors: Sequence[int], point: int = GENERIC) -> Vector:
        """The non-zero coefficients of `outcome` on seen nodes; ZeroDivisionError if they are collinear."""
        table, right = self._tables[point], [self.with_node(node, outcome, point) for node in regressors]
        if not any(right):
            return {}
        solution = self.field.solve([[table[a][b] for b in regressors] for a in regressors], right)
        return {node: value for node, value in zip(regressors, solution, strict=True) if value}

    def _partial_covariance(self, first: int, second: int, *given: int) -> TracedNumber:
        """It is the covariance of the two nodes if nothing is `given`."""
        values = []
        for point, table in enumerate(self._tables):
            fitted = self.regression({second: self.field.one}, given, point)
            values.append(table[first][second] - self.with_node(first, fitted, point))
        rows = [self.diagram.row_of[node] for node in (first, second, *given)]
        labels = (*sorted(rows[:2]), *rows[2:])
        error = self._errors.get(first, self.zero) if first == second else self.zero
        return TracedNumber(
            tuple(values),
            1 + error.size,
            lambda: SIGMA[tuple(map(sympy.Symbol, labels))] - error.expression(),
        )

    def _covariance(self, first: Form, second: Form, given: Sequence[int]) -> TracedNumber:
        def with_second(node: int) -> TracedNumber:
            return total(
                (term * self._entry(*sorted((node, b)), *given) for b, term in second.items()), self.zero
            )

        return total((term * with_second(node) for node, term in first.items()), self.zero)

    def _coefficient(
        self, outcome: Form, regressors: list[Form], instruments: list[Form], controls: set[int]
    ) -> TracedNumber | None:
        """The first regressor's coefficient, unless the system is singular or too long to write.

        The `controls` are partialled out of both sides (Frisch and Waugh 1933; Lovell 1963).
        """
        given = [node for node in self.seen if node in controls]
        xs = [x for x in regressors if not controls.issuperset(x)]
        zs = [z for z in instruments if not controls.issuperset(z)]
        if not xs or len(xs) != len(zs):
            return None
        try:
            if not controls:
                columns = list(map(at, xs))
                require_writable([sum(bool(self.number(z, x)) for x in columns) for z in map(at, zs)])
            matrix = [[self._covariance(z, x, given) for x in xs] for z in zs]
            return first_unknown(matrix, [self._covariance(z, outcome, given) for z in zs], self.zero)
        except (ZeroDivisionError, LimitError):
            return None

    def formula(
        self,
        outcome: Form,
        regressors: list[Form],
        instruments: list[Instrument],
        truth: Values,
        notes: Iterable[str],
        *,
        partial: bool = False,
    ) -> FoundFormula | None:
        """The first regressor's coefficient by these instruments, if it is `truth` and can be written.

        A further regressor that is its own instrument is a control. Unless the formula may use `partial`
        covariances, it must be short enough in plain ones. The `notes` are added to the method.
        """
        forms = [z.form for z in instruments]
        controls = _plain(regressors[1:]) & _plain(forms)
        # A partial covariance given a variable keeps that variable's error in.
        given = controls - self._errors.keys()
        whole = self._coefficient(outcome, regressors, forms, given if partial else set())
        if whole is None or not is_formula_for(whole, truth):
            return None
        term = copy(whole)
        term.partialled = cache(lambda: self._coefficient(outcome, regressors, forms, given) or whole)
        excluded = [z for z in instruments if not controls.issuperset(z.form)]
        remarks = dict.fromkeys(filter(None, notes))
        is_regression = len(excluded) == 1 and bool(_plain([excluded[0].form]) & _plain(regressors[:1]))
        if is_regression:
            method = f"by adjusting for {self.names(controls)}" if controls else "by regression"
        else:
            names = ", ".join(z.name for z in excluded)
            noun = "instruments" if len(excluded) > 1 else "instrument"
            has_residual = len(_plain(forms)) < len(forms)
            method = f"with {names} as {noun}" if has_residual else f"with the {noun} {names}"
            if controls:
                method += f", given {self.names(controls)}"
        adjusted = controls if is_regression and not remarks else None
        return FoundFormula(term, ", and ".join([method, *remarks]), adjusted)


class ScalingIndicator(NamedTuple):
    """Seen variables that add up to a node and an error, if `is_scaled`, and otherwise to a multiple of it.

    Put in a latent's place, it turns an equation into one among seen variables (Bollen 1996). `exact` is
    the combination that the true weights would give. `controls` are further seen nodes, which should be
    taken out but whose weights have no formula yet. `note` names the indicator.
    """

    form: Form
    exact: Vector
    is_scaled: bool = True
    controls: frozenset[int] = frozenset()
    note: str = ""


class SolvedWeights:
    """The formula of each link that has one so far, and the scaling indicators that those allow.

    It starts from the weights that are `given`: the fixed ones and the markers.
    """

    def __init__(self, moments: Moments) -> None:
        self.moments, self.diagram, self.weights = moments, moments.diagram, moments.scales.weights
        parameters = moments.scales.parameters
        self.links = parameters.weights
        self.into: Adjacency = [[] for _ in range(self.diagram.size)]
        self.found: dict[int, FoundFormula] = {}
        self.indicators = cache(self._indicators)
        # Weights that are multiples of the same thing: a formula for one is a formula for all.
        self.ratios = {i: parameters.expression(i).as_coeff_Mul() for i in self.links}
        self._alike: dict[object, list[int]] = {}
        for index, link in self.links.items():
            self.into[link.child].append(index)
            if parameters_in(expression := parameters.expression(index)):
                self._alike.setdefault(self.ratios[index][1], []).append(index)
            else:
                self.found[index] = FoundFormula(moments.constant(expression), "as it is fixed")
        for index in moments.scales.markers:
            self.learn(index, FoundFormula(moments.one, "as the latent's unit"))
        self.given = frozenset(self.found)

    def learn(self, index: int, formula: FoundFormula) -> None:
        self.found[index] = formula
        self.indicators.cache_clear()
        factor, base = self.ratios[index]
        for other in self._alike.get(base, ()):
            if other not in self.found:
                term = self.moments.constant(self.ratios[other][0] / factor) * formula.term
                if term.values == self.weights[other]:
                    edge = " -> ".join(map(self.moments.name, self.links[index][:2]))
                    self.found[other] = FoundFormula(term, f"by its tie to {edge}, {formula.method}")

    def _indicators(self, node: int, avoiding: int) -> list[ScalingIndicator]:
        """The most promising ones for `node` that do not rest on the equation of `avoiding`."""
        found = self._best(node, (avoiding,))
        if node != avoiding and not any(indicator.is_scaled for indicator in found):
            found = [*self._from_parents(node), *found]
        return [*self._jointly(node, avoiding), *found]

    def scaled(self, node: int, avoiding: int) -> list[ScalingIndicator]:
        return [indicator for indicator in self.indicators(node, avoiding) if indicator.is_scaled]

    def _best(self, node: int, passed: Vertices) -> list[ScalingIndicator]:
        if node in self.diagram.seen:
            return [ScalingIndicator({node: self.moments.one}, {node: self.moments.field.one})]
        if len(passed) > _DEPTH:
            return []
        ranked = {}
        for index in self.diagram.out[node]:
            child = self.links[index].child
            if child not in passed and all(self.weights[index]):
                for below in self._best(child, (*passed, node))[:1]:
                    found = self._through(index, below)
                    ranked[
                        not found.is_scaled, len(self.diagram.parents[child]), length(found.form), index
                    ] = found
        return [ranked[rank] for rank in sorted(ranked)[:_CHOICES]]

    def _less_seen_parents(self, child: int, below: ScalingIndicator) -> ScalingIndicator:
        """From an indicator for `child`, one for what its hidden parents add to it."""
        form, exact, is_scaled, controls, _ = below
        for index in self.into[child]:
            if (parent := self.links[index].parent) in self.diagram.seen:
                exact = plus_multiple(exact, -self.weights[index][GENERIC], {parent: self.moments.field.one})
                if is_scaled and index in self.found:
                    form = plus_multiple(form, -self.found[index].term, {parent: self.moments.one})
                else:
                    controls |= {parent}
        return ScalingIndicator(form, exact, is_scaled, controls)

    def _through(self, index: int, below: ScalingIndicator) -> ScalingIndicator:
        """Solve the equation of a link's child for its parent."""
        moments, (node, child, _, is_fixed) = self.moments, self.links[index]
        form, exact, _, controls, _ = self._less_seen_parents(child, below)
        exact = {seen: value / self.weights[index][GENERIC] for seen, value in exact.items()}
        is_scaled = below.is_scaled and index in self.found
        if is_scaled:
            form = plus_multiple({}, moments.one / self.found[index].term, form)
        if child >= self.diagram.first_error:
            note = f"{moments.name(node)} replaced by its measurement"
        else:
            kind = "fixed indicator" if is_fixed else "indicator"
            note = f"{moments.name(node)} measured by its {kind} {moments.name(child)}"
        return ScalingIndicator(form, exact, is_scaled, controls, note)

    def _loadings(self, child: int) -> VertexMap:
        """The link from each hidden parent."""
        links = (index for index in self.into[child] if all(self.weights[index]))
        return {self.links[i].parent: i for i in links if self.links[i].parent not in self.diagram.seen}

    def _isolating(self, node: int, avoiding: int) -> Vector:
        """Multiples of a few indicators, in whose sum every hidden parent but `node` cancels."""
        diagram, one = self.diagram, self.moments.field.one
        barred = {avoiding, *(diagram.parents[avoiding] if avoiding != node else ())}

        def loadings(hidden: Iterable[int]) -> dict[int, VertexMap]:
            children = {child for h in hidden for child in diagram.children[h]} - barred
            return {child: self._loadings(child) for child in children if child in diagram.indicator_of}

        own = loadings([node]).values()
        if any(row.keys() == {node} for row in own):
            return {}
        rows = loadings({parent for row in own for parent in row})
        basis: Basis = {}
        for child in sorted(rows, key=lambda child: (len(rows[child]), len(diagram.parents[child]), child)):
            row = {parent: self.weights[index][GENERIC] for parent, index in rows[child].items()}
            if extends(basis, row | {~child: one}) and max(rest := expand({node: one}, basis)[1]) < 0:
                return {~key: -value for key, value in rest.items()} if len(rest) <= _JOINT else {}
        return {}

    def _multiples(self, node: int, children: list[int]) -> list[TracedNumber] | None:
        """Formulas for those multiples, if the loadings have them."""
        zero, rows = self.moments.zero, list(map(self._loadings, children))
        hidden = sorted({parent for row in rows for parent in row})
        if len(hidden) != len(rows) or any(i not in self.found for row in rows for i in row.values()):
            return None
        matrix = [[self.found[row[h]].term if h in row else zero for row in rows] for h in hidden]
        right = [self.moments.one if parent == node else zero for parent in hidden]
        try:
            return [first_unknown([r[i:] + r[:i] for r in matrix], right, zero) for i in range(len(rows))]
        except (ZeroDivisionError, LimitError):
            return None

    def _jointly(self, node: int, avoiding: int) -> Iterator[ScalingIndicator]:
        """For a latent that shares each indicator with others, as a growth curve's slope does."""
        diagram, moments = self.diagram, self.moments
        if node in diagram.indicator_of or not (multiples := self._isolating(node, avoiding)):
            return
        children = sorted(multiples)
        parts = [self._less_seen_parents(c, self._best(diagram.indicator_of[c], ())[0]) for c in children]
        exact: Vector = {}
        for child, part in zip(children, parts, strict=True):
            add_multiple(exact, multiples[child], part.exact)
        controls = frozenset(seen for part in parts for seen in part.controls)
        note = f"{moments.name(node)} measured by its indicators {moments.names(children)} together"
        if (terms := self._multiples(node, children)) is None:
            first = {diagram.indicator_of[children[0]]: moments.one}
            yield ScalingIndicator(first, exact, False, controls.union(*(part.form for part in parts)), note)
            return
        form: Form = {}
        for term, part in zip(terms, parts, strict=True):
            add_multiple(form, term, part.form)
        if form:
            yield ScalingIndicator(form, exact, True, controls, note)

    def _from_parents(self, node: int) -> Iterator[ScalingIndicator]:
        """A latent whose scale is set by a weight into it is the part that its known causes predict."""
        for index in self.into[node]:
            if index in self.found and (term := self.found[index].term).values[OWN]:
                parent = self.links[index].parent
                for form, exact, is_scaled, controls, _ in self._best(parent, (node,))[:1]:
                    if is_scaled:
                        form, exact = (
                            plus_multiple({}, term, form),
                            plus_multiple({}, term.values[GENERIC], exact),
                        )
                        note = f"{self.moments.name(node)} scaled by its cause {self.moments.name(parent)}"
                        yield ScalingIndicator(form, exact, True, controls, note)

    def residual(self, node: int, outcome: Form) -> Form:
        """`outcome` less each parent of `node` that has a formula for its weight and a scaled indicator."""
        for index in self.into[node]:
            if index in self.found:
                for parent in self.scaled(self.links[index].parent, node)[:1]:
                    outcome = plus_multiple(outcome, -self.found[index].term, parent.form)
        return outcome
