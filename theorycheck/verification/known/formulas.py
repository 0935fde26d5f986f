"""The claims about formulas and covariances that stand beside an answer on a known graph."""

from collections.abc import Callable

import sympy

from theorycheck.algebra.weights import WeightReader
from theorycheck.verification.known.covariances import Covariances
from theorycheck.verification.known.networks import Network, network_of
from theorycheck.verification.known.quantities import Value
from theorycheck.verification.known.replay import listed_in
from theorycheck.verification.known.settings import Setting
from theorycheck.verification.ledger import Ledger, Saved, expect


def _evaluator(formula: Saved, graph: Network) -> Callable[[Callable[[str, str], int]], int]:
    """The value of `formula` as a function of its entries. It may use only what the analyst knows."""
    expression, entries = WeightReader().read(formula["expression"]), formula["entries"]
    known = {symbol for edge in graph.model.fixed for symbol in graph.model.edges[edge].free_symbols}
    allowed = known.union(map(sympy.Symbol, entries))
    expect(expression.free_symbols <= allowed, "it uses a weight that the analyst does not know")
    return lambda entry: graph.point.at({s: entry(*pair) for s, pair in entries.items()}).value(expression)


def check_formula(data: Saved, setting: Setting, value: Value) -> None:
    """The formula gives `value` from the true columns, each at a scale of its own."""
    point, formula = setting.point, data["formula"]

    def entry(row: str, column: str) -> int:
        scale = point.draw(("scale", column))
        return scale * setting.true.columns[column].get(setting.truth.rows[row], 0) % point.prime

    expect(_evaluator(formula, setting.graph)(entry) == value, "it does not give the effect")
    used = {column for _, column in formula["entries"].values()}
    expect(data["columns"].keys() == used, "`columns` does not describe the columns that it uses")


def _check_covariance_formula(formula: Saved, ledger: Ledger, text: str, cause: str, outcome: str) -> None:
    evaluate = _evaluator(formula, network_of(ledger, text))
    for own in (False, True):
        found = ledger.kept(Covariances, text, own)
        expect(evaluate(found.entry) == found.effect(cause, outcome), "it does not give the effect")


def check_by_covariances(data: Saved, ledger: Ledger, text: str) -> None:
    """The keys `by_covariances` and `covariance_formula` of an effect on the graph of `text`."""
    graph, count, formula = network_of(ledger, text), data["by_covariances"], data["covariance_formula"]
    cause, outcome = data["cause"], data["outcome"]
    is_trivial = cause == outcome or not graph.leads(cause, outcome)
    with ledger.at("by_covariances"):
        expect(count in ("one", "finite", "infinite", None), "it is unknown")
        expect((count == "one") == (formula is not None), 'it is "one" exactly when there is a formula')
        expect(count == "one" or not is_trivial, "the graph alone gives the effect")
    if count is None:
        ledger.skip("by_covariances", "it is left undecided")
    elif count == "one":
        with ledger.claim("covariance_formula"):
            if is_trivial:
                constant = {"expression": str(int(cause == outcome)), "entries": {}}
                expect(formula == constant, "it does not give the effect")
            else:
                _check_covariance_formula(formula, ledger, text, cause, outcome)
    else:
        with ledger.claim("by_covariances"):
            is_open = ledger.kept(Covariances, text, False).is_open(cause, outcome)
            expect(is_open == (count == "infinite"), f"they leave {'in' * is_open}finitely many values")


def check_open_parameters(report: Saved, ledger: Ledger, text: str) -> None:
    if report["not_by_covariances"] is None:
        ledger.skip("not_by_covariances", "it is left undecided")
        return
    with ledger.claim("not_by_covariances"):
        named = (
            (p["kind"], *(sorted if p["kind"] == "covariance" else list)(listed_in(p, "variables")))
            for p in listed_in(report, "not_by_covariances")
        )
        expect(
            sorted(named) == ledger.kept(Covariances, text, False).open_parameters(),
            "they are not the parameters that covariances leave open",
        )
