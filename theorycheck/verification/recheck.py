"""Finds the witnesses in a result, in its JSON or in a saved file, and rechecks each."""

import hashlib
import json
import os
from collections.abc import Callable, Mapping
from typing import Any

from theorycheck.errors import LimitError, TheoryCheckError, printable, quoted
from theorycheck.files import read_text
from theorycheck.verdict import Verdict
from theorycheck.verification import assumptions, pairs, refutations
from theorycheck.verification.arithmetic import Point, Rejected, Saved, expect
from theorycheck.witnesses import WITNESS_FORMAT

# Each kind's check, and the status of the verdict that it can stand behind.
CHECKS: dict[str, tuple[Callable[[Saved, Point], None], str]] = {
    "transpose": (assumptions.transpose, "holds"),
    "inseparable": (assumptions.inseparable, "fails"),
    "cancellation": (assumptions.cancellation, "fails"),
    "replication": (assumptions.replication, "fails"),
    "equivalence": (pairs.equivalence, "holds"),
    "difference": (pairs.difference, "fails"),
    "twin": (pairs.twin, "fails"),
    "merger": (pairs.merger, "fails"),
    "refutation": (refutations.refutation, "fails"),
    "counterexample": (refutations.counterexample, "fails"),
}
_JSON_BYTES = 100_000_000


def _load(subject: object) -> Any:
    if hasattr(subject, "to_dict"):
        return subject.to_dict()
    if not isinstance(subject, str | os.PathLike):
        return subject
    is_json = isinstance(subject, str) and subject.lstrip().startswith(("{", "["))
    source = "the text" if is_json else quoted(subject, 300)
    text = str(subject) if is_json else read_text(subject, _JSON_BYTES)
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise TheoryCheckError(f"{source} is not JSON: {error}") from None


def _witnesses(data: Any) -> list[tuple[str, Any, Any]]:
    """Each witness in `data`, with its place and the status of the verdict that carries it."""
    found = []
    pending: list[tuple[str, Any, Any]] = [("", data, None)]
    for place, value, status in pending:
        if isinstance(value, Mapping):
            if place.endswith(".witness") or {"kind", "model"} <= value.keys():
                found.append((place.lstrip("."), value, status))
            else:
                pending += [(f"{place}.{key}", item, value.get("status")) for key, item in value.items()]
        elif isinstance(value, list | tuple):
            pending += [(f"{place}[{index}]", item, None) for index, item in enumerate(value)]
        elif place.endswith(".witness") and value is not None:
            found.append((place.lstrip("."), {}, status))
    return found


def _recheck(witness: Saved, status: Any) -> bool:
    """Raise `Rejected` unless the witness is sound, and say whether it holds symbols."""
    try:
        expect(witness["kind"] in CHECKS, f"the kind {quoted(witness['kind'])} is unknown")
        check, supported = CHECKS[witness["kind"]]
        expect(status in (None, supported), f"it cannot show that a claim {status}")
        # The points depend on the whole witness, so that one cannot be fitted to them.
        seed = hashlib.sha256(json.dumps(witness, sort_keys=True).encode()).hexdigest()
        point = Point(f"{seed} first")
        check(witness, point)
        if point.used:
            check(witness, Point(f"{seed} second"))
    except LimitError:
        raise
    except KeyError as error:
        raise Rejected(f"it lacks or misnames {quoted(error.args[0])}") from None
    except (ValueError, TypeError, IndexError, AttributeError, ZeroDivisionError) as error:
        raise Rejected(f"it is malformed: {error}") from None
    return point.used


def verify(subject: object) -> Verdict:
    """Recheck a witness, or every witness in a verdict, a report, their JSON or a saved JSON file.

    It holds if all are sound and fails on the first that is not. Numbers are checked exactly, and
    an identity in symbols at two pseudo-random 64-bit points.
    """
    found = _witnesses(_load(subject))
    if not found:
        raise TheoryCheckError("there is no witness to verify in this")
    scope, unfinished = "at these weights", None
    for place, witness, status in found:
        name = printable(f"the witness at {place}" if place not in ("", "witness") else "the witness")
        version = witness.get("format")
        if isinstance(version, int) and version > WITNESS_FORMAT:
            raise TheoryCheckError(f"{name} has format {version}; this release reads up to {WITNESS_FORMAT}")
        try:
            expect(version == WITNESS_FORMAT, "it has no format number")
            if _recheck(dict(witness), status):
                scope = "at two pseudo-random values of the symbols"
        except Rejected as complaint:
            return Verdict("fails", f"{name} is rejected: {printable(str(complaint))}", "this witness")
        except LimitError as error:
            unfinished = Verdict("undecided", f"rechecking {name} takes {error}", "this witness")
    if unfinished is not None:
        return unfinished
    return Verdict(
        "holds", f"{len(found)} witness{'' if len(found) == 1 else 'es'} rechecked and sound", scope
    )
