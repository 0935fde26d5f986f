"""The kinds of witness. To add one, write its check and list it in `WITNESS_KINDS`."""

from collections.abc import Callable

from theorycheck.core.errors import LimitError, quoted
from theorycheck.core.witnesses import WITNESS_FORMAT
from theorycheck.verification.known import witnesses as known
from theorycheck.verification.ledger import Ledger, Saved, expect, expect_format
from theorycheck.verification.witnesses import counterexamples, pairs, refutations, single


def _counterexample(witness: Saved, ledger: Ledger) -> None:
    """A user's claim is a program that is not at hand, so this checks the rest of what the search said."""
    counterexamples.expect_described(witness, ledger)
    if witness["evidence"] is not None:
        with ledger.at("evidence"):
            check_witness(witness["evidence"], ledger)
    ledger.skip("", "that the claim is false of this model rests on a function of the user's own")


# Each kind's check, and the status of the verdict that it can stand behind or a function that gives it.
WITNESS_KINDS: dict[str, tuple[Callable[[Saved, Ledger], object], str | Callable[[Saved], str]]] = {
    "transpose": (single.transpose, "holds"),
    "inseparable": (single.inseparable, "fails"),
    "cancellation": (single.cancellation, "fails"),
    "replication": (single.replication, "fails"),
    "equivalence": (pairs.equivalence, "holds"),
    "difference": (pairs.difference, "fails"),
    "twin": (pairs.twin, "fails"),
    "merger": (pairs.merger, "fails"),
    "class_member": (pairs.class_member, "fails"),
    "refutation": (refutations.refutation, "fails"),
    "counterexample": (_counterexample, "fails"),
    "cases": (known.cases, "holds"),
    "rival": (known.rival, "fails"),
    "explanation": (known.explanation, "holds"),
    "no_explanation": (known.no_explanation, "fails"),
    "distributions": (known.distributions, known.status_of_distributions),
}


def check_witness(witness: Saved, ledger: Ledger, status: str | None = None) -> object:
    """Reject `witness` unless it is sound, and can show that a claim has `status`. Returns what it shows."""
    expect_format(witness, WITNESS_FORMAT, "the witness")
    expect(witness["kind"] in WITNESS_KINDS, f"the kind {quoted(witness['kind'])} is unknown")
    check, supported = WITNESS_KINDS[witness["kind"]]
    supported = supported(witness) if callable(supported) else supported
    expect(status in (None, supported), f"it cannot stand behind the status {quoted(status)}")
    try:
        shown = check(witness, ledger)
    except LimitError as error:
        ledger.unfinished.append(
            f"rechecking the witness{f' at {ledger.place}' * bool(ledger.place)} takes {error}"
        )
        raise
    ledger.witnesses += 1
    return shown
