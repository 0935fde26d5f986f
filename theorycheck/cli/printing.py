"""Answers on standard output, and notices and warnings on standard error."""

import json
import sys
from argparse import Namespace
from collections.abc import Iterable, Mapping
from typing import Any

from theorycheck.core.blocks import Block, as_text
from theorycheck.core.errors import printable
from theorycheck.core.results import ResultKind, versioned


def print_notices(notices: Iterable[str]) -> None:
    for notice in dict.fromkeys(notices):
        print(f"notice: {printable(notice)}", file=sys.stderr)


def print_json(data: object) -> None:
    print(json.dumps(data, indent=2))


def print_json_with_notices(kind: ResultKind, data: Mapping[str, Any], notices: Iterable[str]) -> None:
    """Its notices go into the JSON, since standard error is not saved with it."""
    print_json(versioned(kind, data) | {"notices": list(dict.fromkeys(notices))})


def print_blocks(blocks: Iterable[Block], options: Namespace, result: object = None) -> None:
    """As text, or in the format of --table, in which symbols are named after the edges of `result`."""
    if options.table is None:
        print(as_text(blocks))
    else:
        from theorycheck.render.contents import edges_of
        from theorycheck.render.notation import naming
        from theorycheck.render.typeset import as_latex, as_markdown

        with naming(edges_of(result)):
            print((as_latex if options.table == "latex" else as_markdown)(blocks))


def print_result(result: Any, options: Namespace, **more: object) -> None:
    """Its warnings go to standard error too. `more` is added to the JSON."""
    for warning in getattr(result, "warnings", ()):
        print(f"warning: {printable(warning)}", file=sys.stderr)
    if options.table:
        print_blocks(result.blocks(), options, result)
    elif options.json:
        print_json(result.to_dict() | more)
    else:
        print(result)


def write_or_print(result: object, options: Namespace, default: Any, standalone: bool = False) -> None:
    """To the file of --output or else to standard output, in the format of --to."""
    from theorycheck.render.export import export, write

    if options.output in (None, "-"):
        print(export(result, options.to or default, standalone=standalone), end="")
    else:
        write(result, options.output, options.to, standalone=standalone)
