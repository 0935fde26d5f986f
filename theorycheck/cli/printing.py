"""Answers on standard output, and notices and warnings on standard error."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Protocol

from theorycheck.errors import printable
from theorycheck.results import versioned

if TYPE_CHECKING:
    from theorycheck.estimate.result import Fit
    from theorycheck.recovery.result import Recovery


class Printable(Protocol):
    def to_dict(self) -> dict[str, Any]: ...


def print_notices(notices: Iterable[str]) -> None:
    for notice in dict.fromkeys(notices):
        print(f"notice: {printable(notice)}", file=sys.stderr)


def print_json(data: object) -> None:
    print(json.dumps(data, indent=2))


def print_json_with_notices(data: Mapping[str, Any], notices: Iterable[str]) -> None:
    """Print an answer about a model. Its notices go in, since standard error is not saved with it."""
    print_json(versioned(data) | {"notices": list(dict.fromkeys(notices))})


def print_estimate(result: Fit | Recovery, as_json: bool) -> None:
    """Print a model that was found from numbers, and its warnings on standard error."""
    for warning in result.warnings:
        print(f"warning: {printable(warning)}", file=sys.stderr)
    print_result(result, as_json)


def print_result(result: Printable, as_json: bool) -> None:
    if as_json:
        print_json(result.to_dict())
    else:
        print(result)
