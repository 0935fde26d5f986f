"""Reads what `verify` is given, and finds the results in it."""

import json
import os
import sys
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Any, NamedTuple

from theorycheck.core import limits
from theorycheck.core.errors import LimitError, TheoryCheckError, quoted
from theorycheck.core.files import read_text
from theorycheck.verification.ledger import Saved, joined
from theorycheck.verification.results.kinds import WITNESS, ResultKind, kind_of

_JSON_BYTES = 100_000_000
# The most bytes that Python's objects take for each sign of JSON, and the most that all of them may.
_BYTES_PER_SIGN = {"{": 200, "[": 100, ",": 100, ":": 150}
_MEMORY = 1_300_000_000
# As deep as the JSON reader goes. It also stops a list that holds itself.
_DEPTH = 1_000


class FoundResult(NamedTuple):
    place: str
    data: Saved
    kind: ResultKind
    is_inside_another: bool


def _without_repeats(pairs: list[tuple[str, Any]]) -> Saved:
    data = dict(pairs)
    if len(data) < len(pairs):
        keys = sorted(key for key, _ in pairs)
        repeated = next(key for key, following in pairwise(keys) if key == following)
        raise ValueError(f"the key {quoted(repeated)} is given twice in one object")
    return data


def load(subject: object) -> object:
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
        return json.loads(text, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise TheoryCheckError(f"{source} is not JSON: {error}") from None


def find_results(data: object) -> Iterator[FoundResult]:
    """Each result and each witness in `data` that no other's check covers."""
    stack: list[tuple[str, Iterator[tuple[Any, Any]], bool]] = [("", iter([("", data)]), False)]
    while stack:
        outer, items, in_result = stack[-1]
        for key, value in items:
            if isinstance(value, str | int | float):
                continue
            if callable(getattr(value, "to_dict", None)):
                value = value.to_dict()
            if not isinstance(value, Mapping | list | tuple) or not value:
                continue
            limits.enforce(len(stack), _DEPTH, "levels of nesting")
            place, kind = joined(outer, key), None
            inside: Iterator[tuple[Any, Any]] = enumerate(value)
            if isinstance(value, Mapping):
                inside = iter(value.items())
                if (kind := kind_of(value) or (WITNESS if key == "witness" else None)) is not None:
                    yield FoundResult(
                        place, value if isinstance(value, dict) else dict(value), kind, in_result
                    )
                    # A user may have put further results under keys of their own.
                    covered = kind.marks | kind.extras
                    inside = iter([item for item in inside if item[0] not in covered])
            stack.append((place, inside, in_result or kind is not None))
            break
        else:
            stack.pop()
