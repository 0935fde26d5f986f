"""`verify`: rechecks every claim of the results in some JSON."""

import hashlib
import json
from dataclasses import dataclass
from typing import Any

from theorycheck.core.errors import TheoryCheckError, printable
from theorycheck.core.results import RESULT_FORMAT
from theorycheck.core.verdict import Verdict
from theorycheck.verification.facts.arithmetic import Point
from theorycheck.verification.ledger import Ledger, NewerFormat, Rejected, expect_format
from theorycheck.verification.reading import FoundResult, find_results, load
from theorycheck.verification.results.kinds import WITNESS

# The text stops here, and says how many more the JSON lists.
_PRINTED_UNCHECKED = 50


@dataclass(frozen=True)
class Verification(Verdict):
    """The verdict of `verify`. Each line of `unchecked` is a place, and why its claim was not rechecked."""

    unchecked: tuple[str, ...] = ()

    def __str__(self) -> str:
        lines = [f"  unchecked: {line}" for line in self.unchecked[:_PRINTED_UNCHECKED]]
        if more := len(self.unchecked) - len(lines):
            lines.append(f"  unchecked: {more:,} more, which the JSON lists")
        return "\n".join([super().__str__(), *lines])

    def to_dict(self) -> dict[str, Any]:
        """The verdict as JSON-ready data."""
        return super().to_dict() | {"unchecked": list(self.unchecked)}


def _seed(found: list[FoundResult]) -> str:
    """The prime and the values depend on every claim, so that none can be fitted to them."""
    digest = hashlib.sha256()
    for result in (result for result in found if not result.is_inside_another):
        try:
            digest.update(json.dumps(result.data, skipkeys=True, default=str).encode())
        except (ValueError, RecursionError) as error:
            raise TheoryCheckError(f"this cannot be written as JSON: {error}") from None
    return digest.hexdigest()


def _counted(number: int, one: str, many: str) -> str:
    return f"{number:,} {one if number == 1 else many}"


def _summary(ledger: Ledger) -> str:
    if ledger.witnesses:
        reason = f"{_counted(ledger.witnesses, 'witness', 'witnesses')} rechecked and sound"
        reason += f", and {_counted(ledger.claims, 'other claim', 'other claims')}" * bool(ledger.claims)
    elif ledger.claims:
        reason = f"{_counted(ledger.claims, 'claim', 'claims')} rechecked and sound"
    else:
        reason = "nothing could be rechecked"
    return f"{reason}; {len(ledger.unchecked):,} unchecked" if ledger.unchecked else reason


def _rejection(rejection: Rejected, ledger: Ledger, outermost: FoundResult) -> Verification:
    place = rejection.place or ""
    is_witness = outermost.kind is WITNESS or place.endswith(("witness", "evidence"))
    what = "witness" if is_witness else "result" if place == outermost.place else "claim"
    name = f"the {what}" if place in ("", "witness") else f"the {what} at {place}"
    reason = printable(f"{name} is rejected: {rejection}")
    return Verification("fails", reason, f"this {what}", unchecked=tuple(ledger.unchecked))


def verify(subject: object) -> Verification:
    """Recheck every claim of a result, with none of the algorithms that made it.

    Parameters
    ----------
    subject : result, witness, dict, list, str or path
        A result or a witness, its JSON as data or text, or a file of that; alone or inside other data.

    Returns
    -------
    Verification
        A `Verdict` that fails on the first claim that is false or that its witness does not show. A claim
        that cannot be rechecked is listed in `unchecked`, and leaves the status as it is.

    Examples
    --------
    >>> saved = tc.effect(tc.example("bow"), "X", "Y").to_dict()
    >>> tc.verify(saved).status
    'holds'
    >>> tc.verify(saved | {"values": ["c", "42"]}).reason
    'the claim at values is rejected: they are not the values across the class'
    """
    found = list(find_results(load(subject)))
    if not found:
        raise TheoryCheckError("there is no witness or result to verify in this")
    ledger = Ledger(Point(_seed(found)))
    for result in found:
        ledger.place = result.place
        try:
            with ledger.at():
                if result.kind is not WITNESS and "format" in result.data:
                    expect_format(result.data, RESULT_FORMAT, "the result")
                result.kind.check(result.data, ledger)
        except Rejected as rejection:
            return _rejection(rejection, ledger, result)
        except NewerFormat as error:
            raise TheoryCheckError(
                printable(f"at {result.place}, {error}" if result.place else str(error))
            ) from None
    unchecked = tuple(ledger.unchecked)
    if ledger.unfinished:
        return Verification("undecided", printable(ledger.unfinished[0]), "this result", unchecked=unchecked)
    scope = "at pseudo-random values of the symbols" if ledger.met_symbols else "at these weights"
    if not ledger.witnesses and not ledger.claims:
        scope = "this result"
    return Verification("holds", _summary(ledger), scope, unchecked=unchecked)
