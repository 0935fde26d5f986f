"""The witnesses of the solver. A rival is held against the definition itself, in exact arithmetic.

It is given at some values of the symbols, in the rationals and perhaps one real root. One that explains a
model is given in the symbols: its equations are tested at a pseudo-random point, and its signs are derived.
"""

from collections import Counter
from collections.abc import Callable
from typing import Any

import sympy
from sympy.polys.agca.extensions import FiniteExtension

from theorycheck.algebra.weights import WeightReader
from theorycheck.formats.graphs.language import parse
from theorycheck.models.constrained.text import term_text
from theorycheck.models.constraints import Parameter, covariance
from theorycheck.models.model import arcs_of
from theorycheck.verification.context import Context, Saved, Unchecked, expect, listed_in
from theorycheck.verification.known.mixed import (
    EXISTENCE,
    Element,
    MixedNetwork,
    Parametrised,
    Quantity,
    TrueData,
    quantity_in,
    slope,
)
from theorycheck.verification.known.signs import signs_of
from theorycheck.verification.known.traces import Trace, true_data
from theorycheck.verification.known.witnesses import Shown

_ROOT_WIDTH = sympy.Rational(1, 10**80)
_MOST_DEGREE = 64
Sign = Callable[[Element], int | None]


def _texts(witness: Saved) -> tuple[str, str]:
    expect(witness.get("graph", "") is not None, "its graph is no text")
    return witness["model"], witness["graph" if "graph" in witness else "model"]


class Reals:
    """The rationals, with the `root` if there is one, and `at` for the values of the symbols."""

    def __init__(self, at: Callable[[sympy.Symbol], sympy.Expr], root: Saved | None) -> None:
        self._at, self._symbol, self.domain, self._interval = at, sympy.Dummy(), sympy.QQ, (0, 0)
        if root is not None:
            self._symbol = sympy.Symbol(root["symbol"])
            polynomial = sympy.Poly(WeightReader().read(root["of"]), self._symbol, domain=sympy.QQ)
            expect(
                1 < polynomial.degree() <= _MOST_DEGREE and polynomial.is_irreducible, "its root has no field"
            )
            self.domain = FiniteExtension(polynomial)
            low, high = dict(enumerate(polynomial.intervals(sqf=True)))[root["index"]]
            self._interval = polynomial.refine_root(low, high, eps=_ROOT_WIDTH, fast=True)

    def atom(self, part: sympy.Expr) -> Element:
        return self.domain.from_sympy(self._at(part) if part.is_Symbol and part != self._symbol else part)

    def bounds(self, element: Element) -> tuple[Any, Any]:
        """By the mean value theorem."""
        polynomial = sympy.Poly(self.domain.to_sympy(element), self._symbol, domain=sympy.QQ)
        low, high = self._interval
        size = max(abs(low), abs(high))
        slack = abs(high - low) * sum(
            abs(value) * size**power for (power,), value in polynomial.diff().terms()
        )
        return polynomial.eval(low) - slack, polynomial.eval(low) + slack

    def sign(self, element: Element) -> int:
        low, high = self.bounds(element)
        if element and low <= 0 <= high:
            raise Unchecked("a number in it is too near zero to tell its sign")
        return int(sympy.sign(low))


def _stated_values(graph: MixedNetwork, data: Saved) -> dict[Parameter, sympy.Expr]:
    other, reader = parse(data["other"]), WeightReader()
    expect(other.kinds == graph.model.kinds, "it does not have the variables of the graph")
    values: dict[Any, Any] = {
        **other.edges,
        **{covariance(*pair): value for pair, value in arcs_of(other).items()},
    }
    parameters = dict.fromkeys((*graph.model.edges, *graph.arcs), sympy.S.Zero)
    expect(values.keys() <= parameters.keys(), "it has an edge that the graph lacks")
    expect(len(data["variances"]) == len(graph.variance), "it does not give each variance")
    return (
        parameters
        | values
        | {p: reader.read(data["variances"][term_text(p)]) for p in graph.variance.values()}
    )


def _expect_same_data(truth: TrueData, rival: Parametrised) -> None:
    graph, values = rival.network, rival.values
    for edge in graph.fixed:
        expect(values[edge] == rival.of(graph.model.edges[edge], ()), "it changes a fixed weight")
    equations = (rival.of(value, parts) for parts, value, relation in graph.others if relation == "==")
    is_tied = all(len({values[edge] for edge in tie}) == 1 for tie in graph.ties)
    expect(is_tied and not any(equations), "it breaks a constraint of the graph")
    expect(rival.covariances == truth.covariances, "it does not give the model's covariances")
    columns = {node: rival.seen(rival.columns[node]) for node in graph.noisy}
    true, alone = (
        set(map(slope, truth.directions.values())),
        {node: slope(c) for node, c in columns.items() if c},
    )
    expect(all(alone[node] in true for node in graph.plain & alone.keys()), "a noise has no true direction")

    def rank(vectors: list[dict[str, Element]]) -> int:
        return len(rival.matrix(vectors).rref(method="GJ")[1])

    for direction in truth.directions.values():
        spans = ([columns[node] for node in clique] for clique in graph.cliques if len(clique) > 1)
        is_carried = slope(direction) in alone.values() or any(
            rank(s) == rank([*s, direction]) for s in spans
        )
        expect(is_carried, "no clique of it carries one of the true directions")


def _expect_inequalities(numbers: Parametrised, sign: Sign, *, only_stated: bool = False) -> None:
    for name, (parts, value, relation) in numbers.network.inequalities.items():
        if not only_stated or name[0] == "constraint":  # type: ignore[index]
            allowed = (1,) if relation == ">" else (0, 1)
            expect(
                sign(numbers.of(value, parts)) in allowed,
                "a variance is impossible, or an inequality is broken",
            )


def expect_admissible(numbers: Parametrised, sign: Sign) -> None:
    """Ω is positive semidefinite if Gaussian elimination meets no negative pivot, nor a zero one in a row."""
    _expect_inequalities(numbers, sign)
    rows, zero = numbers.noises(), numbers.domain.zero
    while rows:
        node, row = rows.popitem()
        row = {other: value for other, value in row.items() if value and (other in rows or other == node)}
        expect(not row or sign(row.get(node, zero)) == 1, "the covariances of its noises are impossible")
        for other in row.keys() - {node}:
            for key, value in row.items():
                rows[other][key] = rows[other].get(key, zero) - row[other] * value / row[node]


def _rival_at_a_point(witness: Saved, data: Saved, context: Context) -> tuple[Reals, TrueData, Parametrised]:
    (model, graph), reader = (context.kept(MixedNetwork, text) for text in _texts(witness)), WeightReader()
    point = {sympy.Symbol(name): reader.read(value) for name, value in witness["at"].items()}
    expect(all(value.is_Rational for value in point.values()), "its point is not one of numbers")
    reals = Reals(point.__getitem__, data.get("root"))
    truth = TrueData(model, reals.domain, reals.atom)
    generic = context.kept(true_data, witness["model"])
    is_ordinary = all(bool(truth.values[part]) == bool(value) for part, value in generic.values.items())
    supports = [
        {source: each.keys() for source, each in found.directions.items()} for found in (truth, generic)
    ]
    expect(is_ordinary and supports[0] == supports[1], "more cancels at its point than does in the model")
    expect_admissible(truth, reals.sign)
    rival = Parametrised(graph, reals.domain, reals.atom, _stated_values(graph, data))
    _expect_same_data(truth, rival)
    expect_admissible(rival, reals.sign)
    return reals, truth, rival


def _roots(
    witness: Saved, context: Context, quantity: Quantity, proof: Saved, *, all_values: bool = False
) -> list[int]:
    expect(not (all_values and "bounds" in proof), "a degree counts the inadmissible solutions too")
    return Trace(context, *_texts(witness), quantity, proof).roots


def _has_undefined(quantity: Quantity, graph: MixedNetwork) -> bool:
    return any(len(term) == 3 and term[1] == "effect" and term[0] in graph.looped for term in quantity.terms)


def cases(witness: Saved, context: Context) -> Shown:
    graph, names = context.kept(MixedNetwork, _texts(witness)[1]), listed_in(witness, "variables")
    proofs, markers = listed_in(witness, "proofs"), witness["markers"]
    wanted = [tuple(names)]
    if witness["about"] == "model":
        children = Counter(parent for parent, _ in graph.model.edges)
        expect(markers.keys() >= set(names), "it names no latents with an open scale")
        edges = (edge for edge in graph.model.edges if children[edge[0]] > 1 or edge[0] not in markers)
        wanted = [edge for edge in edges if not names or not set(edge).isdisjoint(names)]
    expect(
        sorted(tuple(p["variables"]) for p in proofs) == sorted(wanted),
        "its proofs are not one for each quantity",
    )
    if "graph" in witness:
        _rival_at_a_point(witness, witness["fitted"], context)
    shown = Shown("one")
    for proof in proofs:
        quantity = quantity_in(witness, proof["variables"], graph)
        expect(
            len(roots := _roots(witness, context, quantity, proof)) == 2, "its proof does not leave one value"
        )
        value = -roots[1] % context.point.prime
        if "graph" not in witness:
            true = quantity.at(context.kept(true_data, witness["model"]))
            expect(
                true is not None and int(true) % context.point.prime == value, "its value is not the true one"
            )
        every = (
            _roots(witness, context, quantity, proof["degree"], all_values=True)
            if "degree" in proof
            else None
        )
        shown = Shown(
            "one", (value,), _has_undefined(quantity, graph), every or (None if "bounds" in proof else roots)
        )
    return shown


def rival(witness: Saved, context: Context) -> Shown:
    graph = context.kept(MixedNetwork, _texts(witness)[1])
    quantity = quantity_in(
        witness, listed_in(witness, "weight" if witness["about"] == "model" else "variables"), graph
    )
    reals, truth, second = _rival_at_a_point(witness, witness, context)
    expect(
        ("fitted" in witness) == ("graph" in witness), "it has fitted weights just if it has another graph"
    )
    others, _, first = (
        _rival_at_a_point(witness, witness["fitted"], context) if "graph" in witness else (reals, None, truth)
    )
    one, other = quantity.at(first), quantity.at(second)
    if one is None or other is None:
        expect(quantity.unscaled and one is not other, "the quantity has no value in one of its rivals")
    else:
        (low, high), (start, end) = others.bounds(one), reals.bounds(other)
        expect(high < start or end < low, "its rivals do not give different values")
    if "proof" not in witness:
        return Shown("unknown", has_undefined=_has_undefined(quantity, graph))
    roots = _roots(witness, context, quantity, witness["proof"], all_values=True)
    expect(len(roots) > 2, "its proof leaves no second value")
    return Shown("finite", (), _has_undefined(quantity, graph), roots)


def no_explanation(witness: Saved, context: Context) -> Shown:
    expect(len(_roots(witness, context, EXISTENCE, witness["proof"])) == 1, "a case is not excluded")
    return Shown("none")


def explanation(witness: Saved, context: Context) -> None:
    graph = context.kept(MixedNetwork, _texts(witness)[1])
    values, modular = _stated_values(graph, witness), context.kept(true_data, witness["model"])
    _expect_same_data(modular, Parametrised(graph, modular.domain, modular.atom, values))
    signs = context.kept(signs_of, witness["model"])
    found = Parametrised(graph, signs.truth.domain, signs.truth.atom, values)
    # With no hidden node, Ω is the covariance matrix of some combinations of what is seen.
    is_implied = len(graph.rows) == len(graph.nodes)
    _expect_inequalities(found, signs.of_element, only_stated=is_implied)
    # Minors of two noises settle it, but where three or more are joined. Those have to be as in the truth.
    rows, true = found.noises(), signs.truth.noises()
    joined = {node for row in rows.values() if len(row) > 2 for node in row}
    is_true = all(rows[a].get(b) == true.get(a, {}).get(b) for a in joined for b in joined)
    expect(is_implied or is_true, "the covariances of its noises are not shown to be possible")
