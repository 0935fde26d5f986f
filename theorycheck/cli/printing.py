"""Answers on standard output, and notices and warnings on standard error."""

from __future__ import annotations

import argparse
import json
import sys
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal, Protocol

from theorycheck.core.errors import printable
from theorycheck.core.results import ResultKind, versioned

if TYPE_CHECKING:
    from theorycheck.estimate.result import Fit
    from theorycheck.recovery.result import Recovery

TableFormat = Literal["latex", "markdown"]
# Tables in that format, or else whether to print JSON in place of text.
Form = TableFormat | bool


class Printable(Protocol):
    def to_dict(self) -> dict[str, Any]: ...


def form(options: argparse.Namespace) -> Form:
    """What --table or --json asks for."""
    chosen: Form = options.table or options.json
    return chosen


def print_notices(notices: Iterable[str]) -> None:
    for notice in dict.fromkeys(notices):
        print(f"notice: {printable(notice)}", file=sys.stderr)


def print_json(data: object) -> None:
    print(json.dumps(data, indent=2))


def print_json_with_notices(kind: ResultKind, data: Mapping[str, Any], notices: Iterable[str]) -> None:
    """Print an answer about a model. Its notices go in, since standard error is not saved with it."""
    print_json(versioned(kind, data) | {"notices": list(dict.fromkeys(notices))})


def print_estimate(result: Fit | Recovery, form: Form) -> None:
    """Print a model that was found from numbers, and its warnings on standard error."""
    for warning in result.warnings:
        print(f"warning: {printable(warning)}", file=sys.stderr)
    print_result(result, form)


def print_tables(result: object, form: TableFormat) -> None:
    from theorycheck.render.export import export

    print(export(result, "booktabs" if form == "latex" else form), end="")


def print_result(result: Printable, form: Form) -> None:
    if isinstance(form, str):
        print_tables(result, form)
    elif form:
        print_json(result.to_dict())
    else:
        print(result)
