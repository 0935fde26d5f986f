"""The results of searches: counterexamples, audits, censuses and exceptions."""

from copy import copy

import sympy

from theorycheck.algebra.weights import WeightReader
from theorycheck.verification.facts.arithmetic import Point
from theorycheck.verification.facts.faithfulness import satisfies
from theorycheck.verification.facts.instances import Instance
from theorycheck.verification.ledger import Ledger, Saved, Unchecked, expect
from theorycheck.verification.results.verdicts import check_status, named_parts

_COUNTED = "only running the search again can confirm"


def search_verdict(data: Saved, ledger: Ledger, kind: str) -> Saved | None:
    """A verdict that fails by a witness of `kind`, or else rests on a whole search."""
    witness = check_status(data, ledger)
    expect((data["status"] == "fails") == (witness is not None), "it has no witness")
    if witness is None:
        ledger.skip("status", f"{_COUNTED} that it found no counterexample")
    else:
        expect(witness["kind"] == kind, "its witness shows something else")
    if witness is not None and kind == "refutation":
        expect(
            named_parts(data) - {"separability"} == set(witness["assuming"]), "its witness assumes otherwise"
        )
    return witness


def _counterexample(data: Saved, ledger: Ledger, witness: Saved | None) -> None:
    with ledger.at("counterexample"):
        expect((data["counterexample"] is None) == (witness is None), "it disagrees with the status")
        if witness is not None:
            with ledger.claim():
                ledger.expect_same(data["counterexample"], witness["model"], "it is not the witness's model")


def search(data: Saved, ledger: Ledger) -> None:
    """The result of `find_counterexample`."""
    _counterexample(data, ledger, search_verdict(data, ledger, "counterexample"))
    expect(data.get("pair") == (data.get("witness") or {}).get("pair"), "its pair is not its witness's")
    least = int(data["status"] != "undecided")
    counts_agree = (
        least <= data["met_premise"] <= data["checked"] and 0 <= data["undecided"] <= data["checked"]
    )
    expect(counts_agree and not (data["status"] == "holds" and data["undecided"]), "its counts disagree")
    ledger.skip("", f"{_COUNTED} its counts, and that it missed no smaller counterexample")


def audited_claim(data: Saved, ledger: Ledger) -> None:
    is_mixed = data["name"].startswith("Mixed ")
    witness = search_verdict(data, ledger, "counterexample" if is_mixed else "refutation")
    _counterexample(data, ledger, witness)
    expect(
        witness is None or is_mixed or witness["claim"] == data["name"], "its witness refutes another claim"
    )
    status = "fails" if data["refuted"] else "holds" if data["checked"] else "undecided"
    expect(data["status"] == status and 0 <= data["refuted"] <= data["checked"], "its counts disagree")
    ledger.skip("", f"{_COUNTED} its counts")


def audit(data: Saved, ledger: Ledger) -> None:
    for number, entry in enumerate(data["claims"]):
        with ledger.at("claims", number):
            audited_claim(entry, ledger)
            if entry["counterexample"] is not None:
                size = len(ledger.model(entry["counterexample"]).kinds)
                expect(size <= data["max_nodes"], "its counterexample is larger than the audit's models")
    ledger.skip("", f"{_COUNTED} which structures it covered")


def census(data: Saved, ledger: Ledger) -> None:
    expect(0 <= data["unique_aog"] <= data["unique_dog"] <= data["total"], "its counts disagree")
    expect(data["unique_dog"] <= data.get("minimal", data["total"]) <= data["total"], "its counts disagree")
    raise Unchecked(f"{_COUNTED} its counts")


def _point_on(equations: list[sympy.Expr], start: Point) -> Point:
    """A point where the equations hold, by solving each for a symbol that no earlier one has."""
    point, left, steps = copy(start), list(equations), []
    point.fixed = {}
    while left:
        solvable = (
            (equation, symbol)
            for equation in left
            for symbol in sorted(equation.free_symbols, key=str)
            if sum(other.has(symbol) for other in left) == 1 and sympy.degree(equation, symbol) == 1
        )
        if (step := next(solvable, None)) is None:
            raise Unchecked("its equations cannot be solved one symbol at a time")
        left.remove(step[0])
        steps.append(step)
    for equation, symbol in reversed(steps):
        at_zero, at_one = (point.value(equation.xreplace({symbol: sympy.Integer(n)})) for n in (0, 1))
        point.fixed[symbol.name] = point.ratio(at_zero, at_zero - at_one)
    return point


def _exception(data: Saved, ledger: Ledger, text: str) -> None:
    equations, unless = ([WeightReader().read(side) for side in data[key]] for key in ("equations", "unless"))
    try:
        point = _point_on(equations, ledger.point)
        typed = Instance.of(ledger.parsed(text), point)
    except ZeroDivisionError:
        raise Unchecked("solving its equations one symbol at a time divides by zero") from None
    model = typed.rewired()
    is_excepted = bool(unless) and not any(map(point.value, unless))
    same_graph = model.weights.keys() == ledger.as_typed(text).rewired().weights.keys()
    if is_excepted or not same_graph or not all(typed.weights.values()):
        raise Unchecked("the solution that was tried makes a weight zero, or is one that it leaves out")
    expect(not satisfies(model, data["part"]), "that part of faithfulness holds where its equations do")


def exceptions(data: Saved, ledger: Ledger) -> None:
    is_mixed = ledger.as_typed(data["model"]).family == "mixed"
    ledger.expect_value(data, "parts", ["a"] if is_mixed else ["a", "b1", "b2"])
    for number, entry in enumerate(data["exceptions"]):
        with ledger.claim("exceptions", number):
            expect(entry["part"] in data["parts"], "its part was not examined")
            _exception(entry, ledger, data["model"])
    ledger.skip("exceptions", f"{_COUNTED} that the list is complete and that its provisos are exact")
