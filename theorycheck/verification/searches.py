"""The results of searches: counterexamples, audits, censuses and exceptions.

Only running a search again can confirm its counts, so no count is ever said to be rechecked.
"""

from theorycheck.algebra.weights import WeightReader
from theorycheck.verification.arithmetic import fresh_budget
from theorycheck.verification.context import Context, Saved, Unchecked, expect
from theorycheck.verification.definitions import satisfies
from theorycheck.verification.instances import Instance
from theorycheck.verification.verdicts import named_parts, witness_of
from theorycheck.verification.witnesses import REFUTABLE, check_status

_COUNTED = "only running the search again can confirm"


def search_verdict(data: Saved, context: Context, kind: str) -> Saved:
    """A verdict that fails by a witness of `kind`, which is returned, or else rests on a whole search."""
    check_status(data, context)
    witness = witness_of(data)
    expect(witness.get("kind") == (kind if data["status"] == "fails" else None), "no witness shows it")
    if not witness:
        context.skip("status", f"{_COUNTED} that it found no counterexample")
    elif kind == "refutation":
        parts = named_parts(data) - {"separability"}
        expect(parts == set(witness["assuming"]), "its witness assumes otherwise")
    return witness


def _counterexample(data: Saved, context: Context, kind: str) -> Saved:
    witness = search_verdict(data, context, kind)
    with context.at("counterexample"):
        expect(bool(data["counterexample"]) == bool(witness), "it disagrees with the status")
        if witness:
            with context.claim():
                context.expect_same(data["counterexample"], witness["model"], "it is not the witness's model")
    return witness


def search(data: Saved, context: Context) -> None:
    """The result of `find_counterexample`."""
    witness = _counterexample(data, context, "counterexample")
    expect(data.get("pair") == witness.get("pair"), "its pair is not its witness's")
    expect(data["met_premise"] or data["status"] == "undecided", "no model met its premise")
    context.skip("", f"{_COUNTED} its counts, and that it missed no smaller counterexample")


def audited_claim(data: Saved, context: Context) -> None:
    # The rules for mixed models are ours, and are refuted as a user's claim is.
    kind = "refutation" if data["name"] in REFUTABLE else "counterexample"
    witness = _counterexample(data, context, kind)
    expect(witness.get("claim", data["name"]) == data["name"], "its witness refutes another claim")
    expect(bool(data["refuted"]) == bool(witness), "its count disagrees with its status")
    context.skip("", f"{_COUNTED} its counts")


def audit(data: Saved, context: Context) -> None:
    for number, entry in enumerate(data["claims"]):
        with context.at("claims", number):
            audited_claim(entry, context)
            if entry["counterexample"] is not None:
                size = len(context.model(entry["counterexample"]).kinds)
                expect(size <= data["max_nodes"], "its counterexample is larger than the audit's models")
    context.skip("", f"{_COUNTED} which structures it covered")


def census(data: Saved, context: Context) -> None:
    expect(data["unique_dog"] <= data.get("minimal", data["total"]) <= data["total"], "its counts disagree")
    raise Unchecked(f"{_COUNTED} its counts")


def _exception(data: Saved, context: Context, text: str) -> None:
    equations, unless = ([WeightReader().read(side) for side in data[key]] for key in ("equations", "unless"))
    if (point := context.point.solving(equations, fresh_budget())) is None:
        raise Unchecked("its equations cannot be solved one symbol at a time")
    try:
        typed = Instance.of(context.parsed(text), point)
    except ZeroDivisionError:
        raise Unchecked("solving its equations one symbol at a time divides by zero") from None
    model = typed.rewired()
    is_excepted = unless and not any(map(point.value, unless))
    same_graph = model.weights.keys() == context.as_typed(text).rewired().weights.keys()
    if is_excepted or not same_graph or not all(typed.weights.values()):
        raise Unchecked("the solution that was tried makes a weight zero, or is one that it leaves out")
    expect(not satisfies(model, data["part"]), "that part of faithfulness holds where its equations do")


def exceptions(data: Saved, context: Context) -> None:
    is_mixed = context.as_typed(data["model"]).family == "mixed"
    context.expect_value(data, "parts", ["a"] if is_mixed else ["a", "b1", "b2"])
    for number, entry in enumerate(data["exceptions"]):
        with context.claim("exceptions", number):
            expect(entry["part"] in data["parts"], "its part was not examined")
            _exception(entry, context, data["model"])
    context.skip("exceptions", f"{_COUNTED} that the list is complete and that its provisos are exact")
