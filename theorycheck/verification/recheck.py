"""`verify`: finds the results in some JSON, and rechecks each by its kind."""

import hashlib
import json
import os
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, get_args

from theorycheck.core import limits
from theorycheck.core.blocks import Status
from theorycheck.core.errors import LimitError, TheoryCheckError, printable, quoted
from theorycheck.core.files import read_text
from theorycheck.core.results import RESULT_FORMAT, ResultKind
from theorycheck.core.verdict import Verdict
from theorycheck.formats.graphs.model_json import without_repeats
from theorycheck.formats.migrations import migrated_result, stored_kind
from theorycheck.verification import estimates, reports, searches
from theorycheck.verification.arithmetic import ModularPoint
from theorycheck.verification.context import (
    Context,
    NewerFormat,
    Rejected,
    Saved,
    Unchecked,
    assumed,
    expect_format,
    joined,
)
from theorycheck.verification.known import moments, results as known_results
from theorycheck.verification.verdicts import check_verdict, claimed_topic, witness_of
from theorycheck.verification.witnesses import WITNESS_CHECKS, Check, check_status, check_witness

# The text stops here, and says how many more the JSON lists.
_PRINTED_UNCHECKED = 50
_JSON_BYTES = 100_000_000
# The most bytes that Python's objects take for each sign of JSON, and the most that all of them may.
_BYTES_PER_SIGN = {"{": 200, "[": 100, ",": 100, ":": 150}
_MEMORY = 1_300_000_000
# As deep as the JSON reader goes. It also stops a list that holds itself.
_DEPTH = 1_000
# A false claim, and what a check runs into on JSON of the wrong shape.
_REJECTING = (Rejected, LookupError, ValueError, TypeError, AttributeError, ArithmeticError, RecursionError)

# A status, a reason and a scope.
_Outcome = tuple[Status, str, str]


@dataclass(frozen=True)
class Verification(Verdict):
    """The verdict of `verify`. Each line of `unchecked` is a place, and why its claim was not rechecked."""

    unchecked: tuple[str, ...] = ()

    def __str__(self) -> str:
        lines = [f"  unchecked: {line}" for line in self.unchecked[:_PRINTED_UNCHECKED]]
        if more := len(self.unchecked) - len(lines):
            lines.append(f"  unchecked: {more:,} more, which the JSON lists")
        return "\n".join([super().__str__(), *lines])

    def to_dict(self) -> Saved:
        """The verdict as JSON-ready data."""
        return super().to_dict() | {"unchecked": list(self.unchecked)}


def _verdict(data: Saved, context: Context) -> None:
    """A verdict outside any result, which its claim or its witness has to place."""
    for key in ("model", "values", "identified", "twin", "noise_scales", "counterexample"):
        if key in data:
            context.skip(key, "it stands beside a verdict, but in no whole result")
    kind = witness_of(data).get("kind")
    if "claim" in data:
        topic = claimed_topic(data)
        if topic.about in estimates.SPARSITY:
            estimates.sparsity_verdict(data, context, topic.about, {})
        else:
            check_verdict(data, context, None, topic)
    elif kind in ("equivalence", "difference", "distributions"):
        reports.comparison(data, context)
    elif kind in ("counterexample", "refutation"):
        searches.search_verdict(data, context, kind)
    elif kind in ("cases", "rival", "explanation", "no_explanation"):
        known_results.verdict(data, context)
    else:
        check_status(data, context)
        raise Unchecked("the verdict has no witness or claim that says what it is about")


# To add a kind of result, list its check here.
_CHECKS: dict[str, Check] = {
    "witness": check_witness,
    "verdict": _verdict,
    "comparison": reports.comparison,
    "report": reports.report,
    "effect": reports.effect,
    "effects": reports.effect_listing,
    "class": reports.class_listing,
    "twin_search": reports.twin_search,
    "matrix": reports.mixing_matrix,
    "blocks": reports.blocks,
    "entry": reports.entry,
    "dual": reports.dual,
    "known_report": known_results.report,
    "quantity": known_results.quantity,
    "holds": known_results.identity,
    "implications": moments.implications,
    "remedy": known_results.remedy,
    "remedies": known_results.remedies,
    "search": searches.search,
    "census": searches.census,
    "audit": searches.audit,
    "audited_claim": searches.audited_claim,
    "exceptions": searches.exceptions,
    "recovery": estimates.recovery,
    "fit": estimates.fit,
    "given_fit": estimates.given_fit,
    "effect_estimate": estimates.effect_estimate,
    "given_effect": estimates.effect_estimate,
}
# The keys, besides "witness", under which each check rechecks further results.
_COVERED = {
    "witness": "evidence parts",
    "report": "transpose separability faithfulness_a faithfulness_b faithfulness_b1 faithfulness_b2 "
    "minimality sparsity aog dog identified effects known",
    "effect": "gaussian_rivals",
    "effects": "effects",
    "class": "complete",
    "blocks": "A B C D",
    "known_report": "identified effects defined",
    "quantity": "gaussian_rivals",
    "remedy": "effect",
    "remedies": "effect remedies",
    "audit": "claims",
    "recovery": "aog dog sparsest unique",
    "fit": "dog mixing_matrix",
    "given_fit": "effects",
    "effect_estimate": "identification",
    "given_effect": "identification",
}


class _Located(NamedTuple):
    place: str
    data: Saved
    kind: str
    is_inside_another: bool


def _load(subject: object) -> object:
    """JSON text or a file of it as data; anything else as it is."""
    if not isinstance(subject, str | os.PathLike):
        return subject
    is_json = isinstance(subject, str) and subject.lstrip().startswith(("{", "["))
    source = "the text" if is_json else quoted(subject, 300)
    text = str(subject) if is_json else read_text(subject, _JSON_BYTES)
    limits.enforce(len(text), _JSON_BYTES, "characters of JSON")
    if 2 * sys.getsizeof(text) + sum(text.count(s) * size for s, size in _BYTES_PER_SIGN.items()) > _MEMORY:
        raise LimitError(f"{source} has too many values to hold in {_MEMORY / 1e9} GB: verify it in parts")
    try:
        return json.loads(text, object_pairs_hook=without_repeats)
    except (ValueError, RecursionError) as error:
        raise TheoryCheckError(f"{source} is not JSON: {error}") from None


def _kind_of(data: Mapping[Any, Any], key: object) -> str | None:
    """A user's own data can have a `kind` too, so one of ours must come with a second key of ours."""
    kind = data.get("kind")
    if isinstance(kind, str) and kind in _CHECKS and data.keys() & {"format", "status", "changes"}:
        return kind
    if key == "witness" or (str(kind) in WITNESS_CHECKS and "model" in data):
        return "witness"
    is_unknown_witness = data.keys() >= {"format", "kind", "model"} and kind not in get_args(ResultKind)
    return stored_kind(data) or ("witness" if is_unknown_witness else None)


def _find_results(data: object) -> Iterator[_Located]:
    """Each result and each witness in `data` that no other's check covers."""
    pending: list[tuple[str, object, Any, int, bool]] = [("", "", data, 0, False)]
    while pending:
        outer, key, value, depth, in_result = pending.pop()
        if callable(getattr(value, "to_dict", None)):
            value = value.to_dict()
        if not isinstance(value, Mapping | list | tuple) or not value:
            continue
        limits.enforce(depth, _DEPTH, "levels of nesting")
        place, covered = joined(outer, key), []
        if isinstance(value, Mapping) and (kind := _kind_of(value, key)) is not None:
            yield _Located(place, dict(value), kind, in_result)
            # A user may have put further results under keys of their own.
            covered, in_result = ["witness", *_COVERED.get(kind, "").split()], True
        inside = value.items() if isinstance(value, Mapping) else enumerate(value)
        pending += reversed(
            [
                (place, name, item, depth + 1, in_result)
                for name, item in inside
                if name not in covered and not isinstance(item, str | int | float)
            ]
        )


def _seed(found: list[_Located]) -> str:
    """The prime and the values depend on every claim, so that none can be fitted to them."""
    outermost = [result.data for result in found if not result.is_inside_another]
    try:
        return hashlib.sha256(json.dumps(outermost, skipkeys=True, default=str).encode()).hexdigest()
    except (ValueError, RecursionError) as error:
        raise TheoryCheckError(f"this cannot be written as JSON: {error}") from None


def _check(result: _Located, context: Context) -> None:
    data, kind = result.data, result.kind
    if kind != "witness":
        if "format" in data:
            expect_format(data, RESULT_FORMAT, "the result")
        if data.get("kind") != kind:
            data = migrated_result(data, kind, lambda text: context.as_typed(text).family)
        if "assumptions" in data:
            assumed(data)
    _CHECKS[kind](data, context)


def _counted(number: int, one: str, many: str) -> str:
    return f"{number:,} {one if number == 1 else many}"


def _conclusion(context: Context) -> _Outcome:
    """The status, reason and scope when nothing was rejected."""
    rest = f"; {len(context.unchecked):,} unchecked" if context.unchecked else ""
    if context.unfinished:
        return "undecided", printable(context.unfinished[0]), "this result"
    if context.witnesses:
        reason = f"{_counted(context.witnesses, 'witness', 'witnesses')} rechecked and sound"
        if context.claims:
            reason += f", and {_counted(context.claims, 'other claim', 'other claims')}"
    elif context.claims:
        reason = f"{_counted(context.claims, 'claim', 'claims')} rechecked and sound"
    else:
        return "undecided", f"nothing could be rechecked{rest}", "this result"
    scope = "at pseudo-random values of the symbols" if context.met_symbols else "at these weights"
    return "holds", reason + rest, scope


def _rejection(error: Exception, place: str, outermost: _Located) -> _Outcome:
    if isinstance(error, KeyError):
        why = f"it lacks or misnames {quoted(error.args[0])}"
    else:
        why = str(error) if isinstance(error, Rejected) else f"it is malformed: {error}"
    is_witness = outermost.kind == "witness" or place.endswith(("witness", "evidence"))
    what = "witness" if is_witness else "result" if place == outermost.place else "claim"
    name = f"the {what}" if place in ("", "witness") else f"the {what} at {place}"
    return "fails", printable(f"{name} is rejected: {why}"), f"this {what}"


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
        that cannot be rechecked is listed in `unchecked`. If none can be, the status is undecided.

    Examples
    --------
    >>> saved = tc.effect(tc.example("bow"), "X", "Y").to_dict()
    >>> tc.verify(saved).status
    'holds'
    >>> tc.verify(saved | {"values": ["c", "42"]}).reason
    'the claim at values is rejected: they are not the values across the class'
    """
    found = list(_find_results(_load(subject)))
    if not found:
        raise TheoryCheckError("there is no witness or result to verify in this")
    context = Context(ModularPoint(_seed(found)))
    for result in found:
        context.place = result.place
        try:
            with context.at():
                _check(result, context)
        except _REJECTING as error:
            return Verification(*_rejection(error, context.place, result), unchecked=tuple(context.unchecked))
        except NewerFormat as error:
            where = f"at {result.place}, " if result.place else ""
            raise TheoryCheckError(printable(f"{where}{error}")) from None
    return Verification(*_conclusion(context), unchecked=tuple(context.unchecked))
