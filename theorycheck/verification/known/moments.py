"""Claims about the moments of what is seen: identities, formulas and implications."""

from collections.abc import Callable
from functools import cache, cached_property, reduce
from itertools import product
from operator import mul

import networkx
import sympy
from sympy.polys.matrices import DomainMatrix

from theorycheck.algebra.weights import WeightReader
from theorycheck.models.expressions import read_claim
from theorycheck.models.generic import generic_class
from theorycheck.models.names import cumulant_namer
from theorycheck.models.terms import Expression, Moment, Term
from theorycheck.verification.arithmetic import fresh_budget
from theorycheck.verification.context import Context, Saved, assumed, expect, listed_in
from theorycheck.verification.known.mixed import Element, MixedNetwork, Quantity, TrueData, evaluated
from theorycheck.verification.known.solutions import Reals, expect_admissible
from theorycheck.verification.known.traces import true_data

# A product of residues in SymPy takes about as long as this many plain steps.
_STEPS_PER_PRODUCT = 10


class Moments:
    """Those of `truth`, whose noises have a free joint cumulant wherever `<->` connect them."""

    def __init__(self, truth: TrueData) -> None:
        self.truth, self._budget = truth, fresh_budget()
        self._node = {name: node for node, name in truth.network.rows.items()}
        self._name = cumulant_namer(truth.network.nodes, truth.network.model.symbols)
        self.term, self._of_noises = cache(self._term), cache(self._joint)

    @cached_property
    def _arcs(self) -> networkx.Graph:
        network = self.truth.network
        graph = networkx.Graph(list(network.arcs.values()))
        graph.add_nodes_from(network.noisy)
        graph.remove_nodes_from(network.gaussian)
        return graph

    def _joint(self, *noises: str) -> Element:
        if len(set(noises)) > 1 and not networkx.is_connected(self._arcs.subgraph(noises)):
            return self.truth.domain.zero
        return self.truth.atom(sympy.Symbol(self._name(noises)))

    def minor(self, rows: list[str], columns: list[str]) -> Element:
        covariances, domain = self.truth.covariances, self.truth.domain
        self._budget.spend(_STEPS_PER_PRODUCT * len(rows) ** 3 // 3)
        entries = [[covariances[row].get(column, domain.zero) for column in columns] for row in rows]
        return DomainMatrix(entries, (len(rows), len(columns)), domain).det() if rows else domain.one

    def _term(self, term: Term) -> Element:
        if not isinstance(term, Moment):
            return self.truth.term(term)
        (names, given), columns, total = term, self.truth.columns, self.truth.domain.zero
        if len(names) == 2:
            return self.minor([names[0], *given], [names[1], *given]) / self.minor([*given], [*given])
        nodes = [self._node[name] for name in names]
        for part in networkx.connected_components(self._arcs):
            for noises in product(*([noise for noise in part if node in columns[noise]] for node in nodes)):
                self._budget.spend(_STEPS_PER_PRODUCT * len(nodes))
                effects = (columns[noise][node] for noise, node in zip(noises, nodes, strict=True))
                total += reduce(mul, effects, self._of_noises(*sorted(noises)))
        return total

    def _at(self, expression: sympy.Expr, lookup: Callable[[sympy.Expr], Element | None]) -> Element:
        return evaluated(expression, lambda x: self.truth.atom(x) if (found := lookup(x)) is None else found)

    def side(self, side: Expression) -> Element:
        def term(part: sympy.Expr) -> Element | None:
            return self.term(side.terms[part]) if part in side.terms else None

        expect(all(self._at(divisor, term) for divisor, _, _ in side.divisors), "it divides by zero")
        return self._at(side.value, term)

    def formula(self, data: Saved, steps: dict[str, Element], order: int) -> Element:
        """It may use the `steps`, the moments up to `order`, and what the analyst knows."""
        network, values = self.truth.network, dict(steps)
        for symbol, names in data["entries"].items():
            moment = Moment(tuple(names)) if symbol[0] == "K" else Moment((*names[:2],), (*names[2:],))
            expect(len(moment.names) <= order, "it uses a moment above its order")
            values[symbol] = self.term(moment)
        expression = WeightReader().read(data["expression"])
        fixed = (network.model.edges[edge].free_symbols for edge in network.fixed)
        known = set(map(sympy.Symbol, values)).union(*fixed, *(other.symbols for other in network.others))
        expect(expression.free_symbols <= known, "it uses a weight that the analyst does not know")
        return self._at(expression, lambda part: values.get(str(part)))


def _moments(context: Context, text: str, is_generic: bool, as_marked: bool = False) -> Moments:
    model = context.kept(MixedNetwork, text).model
    return Moments(
        context.kept(true_data, str(generic_class(model, as_marked=as_marked)) if is_generic else text)
    )


def identity(witness: Saved, context: Context) -> None:
    """That the two sides are equal or, for a `non_identity`, that they are not."""
    moments = context.kept(_moments, witness["model"], False)
    sides = read_claim(moments.truth.network.model, witness["claim"])
    left, right = map(moments.side, sides)
    expect((left == right) == (witness["kind"] == "identity"), "the two sides do not compare as it says")
    if "at" in witness:
        read = WeightReader().read
        point = {sympy.Symbol(name): read(value) for name, value in witness["at"].items()}
        reals = Reals(point.__getitem__, None)
        expect_admissible(truth := TrueData(moments.truth.network, reals.domain, reals.atom), reals.sign)
        values = [reals.atom(read(value)) for value in witness["sides"]]
        is_shown = list(map(Moments(truth).side, sides)) == values and values[0] != values[1]
        expect(is_shown, "its numbers do not give those two sides")


def check_bias(data: Saved, context: Context) -> None:
    """It is the side with the moments less the other, or else the left less the right."""
    moments = context.kept(_moments, data["witness"]["model"], False)
    sides = read_claim(moments.truth.network.model, data["witness"]["claim"])
    first, second = map(moments.side, sides[::-1] if sides[1].has_moments > sides[0].has_moments else sides)
    bias = evaluated(WeightReader().read(data["bias"]), moments.truth.atom)
    expect(bias == first - second, "it is not the difference of the two sides")


def check_equation(equation: Saved, context: Context, text: str, quantity: Quantity, degree: object) -> None:
    """The quantity is a root, at the model's own weights and at generic ones."""
    expect(len(listed_in(equation, "coefficients")) - 1 == degree, "its degree is not the quantity's")
    for is_generic in (False, True):
        moments = context.kept(_moments, text, is_generic, equation.get("needs_gaussian") is True)
        steps = dict[str, Element]()
        for step in listed_in(equation, "steps"):
            steps[step["name"]] = moments.formula(step, steps, equation["order"])
        *rest, total = (moments.formula(each, steps, equation["order"]) for each in equation["coefficients"])
        expect(total, "its leading coefficient is zero on the model")
        for coefficient in reversed(rest):
            total = total * quantity.at(moments.truth) + coefficient
        expect(not total, "it does not give the quantity")


def implications(data: Saved, context: Context) -> None:
    moments = context.kept(_moments, data["model"], True)
    expect(assumed(data) >= {"own_graph"}, "it omits an assumption that it needs")
    for number, each in enumerate(listed_in(data, "implications")):
        with context.claim("implications", number):
            is_minor = "rows" in each
            value = (
                moments.minor(each["rows"], each["columns"])
                if is_minor
                else moments.formula(each["polynomial"], {}, data["order"])
            )
            expect(not value, "it is not zero on the model")
    context.expect_value(data, "complete", data["missing"] == 0)
    context.skip(
        "missing", "only the search shows that they are independent, and how many a complete list has"
    )
