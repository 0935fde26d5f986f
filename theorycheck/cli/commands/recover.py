"""`theorycheck recover`: from a mixing matrix to a model."""

import argparse
import sys
from decimal import Decimal, InvalidOperation
from typing import Any

from theorycheck import limits
from theorycheck.cli import common
from theorycheck.errors import TheoryCheckError, printable, quoted


def register(commands: common.Commands) -> None:
    parser = common.add_command(commands, "recover", "recover the sparsest model from its mixing matrix")
    parser.add_argument(
        "matrix",
        metavar="MATRIX",
        help="a file, or - for standard input, with one row per variable and one column per noise, in any "
        "order and scale; whole numbers, fractions and formulas are exact, and decimals may hold noise",
    )
    parser.add_argument(
        "--family", required=True, choices=("me", "ur"), help="measurement error or unobserved roots"
    )
    lists: dict[str, Any] = {"type": common.name_list, "action": "extend", "default": [], "metavar": "A,B"}
    parser.add_argument("--measured", help="the variables that are measured with error", **lists)
    parser.add_argument("--names", help="the rows' names, if the file has none", **lists)
    precision = parser.add_mutually_exclusive_group()
    precision.add_argument("--exact", action="store_true", help="read decimals exactly: 0.1 is 1/10")
    precision.add_argument(
        "--noise",
        metavar="LEVEL|FILE",
        help="the entries' standard error, or a file with one for each entry (default: estimate it)",
    )
    precision.add_argument(
        "--threshold", type=float, help="the paper's methods set decimals this small to 0 (default: 0.05)"
    )
    parser.add_argument(
        "--method",
        choices=("auto", "exhaustive", "aog"),
        default="auto",
        help="exhaustive is the paper's search, and aog its baseline",
    )
    parser.add_argument(
        "--budget", type=common.whole_number, default=limits.SEARCH_BUDGET, help="steps for each exact search"
    )
    common.add_json_flag(parser)
    parser.set_defaults(run=run)


def _exactly(cell: str) -> Decimal | str:
    try:
        return Decimal(cell)
    except InvalidOperation:
        return cell


def _noise(text: str | None) -> float | list[list[str]] | None:
    from theorycheck.formats.tables.reading import read_matrix

    if text is None:
        return None
    try:
        return float(text)
    except ValueError:
        file = read_matrix(text)
    common.print_notices(file.notices)
    return file.cells


def run(arguments: argparse.Namespace) -> int:
    from theorycheck.formats.tables.reading import read_matrix
    from theorycheck.recovery import recover

    file = read_matrix(arguments.matrix)
    common.print_notices(file.notices)
    if arguments.names and file.row_names and tuple(arguments.names) != file.row_names:
        raise TheoryCheckError(f"--names does not match the file's rows, {quoted(', '.join(file.row_names))}")
    result = recover(
        [list(map(_exactly, row)) for row in file.cells] if arguments.exact else file.cells,
        arguments.family,
        names=arguments.names or file.row_names,
        measured=arguments.measured,
        noise=_noise(arguments.noise),
        method=arguments.method,
        threshold=arguments.threshold,
        budget=arguments.budget,
    )
    for warning in result.warnings:
        print(f"warning: {printable(warning)}", file=sys.stderr)
    if arguments.json:
        common.print_json(result.to_dict())
    else:
        print(result)
    return 0
