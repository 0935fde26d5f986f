"""`theorycheck recover`: from a mixing matrix to a model."""

import argparse
from dataclasses import replace
from decimal import Decimal, InvalidOperation
from typing import TYPE_CHECKING, Any

from theorycheck.cli import flags, printing
from theorycheck.core import limits
from theorycheck.core.arguments import RecoveryMethod, choices

if TYPE_CHECKING:
    from theorycheck.formats.arrays import LabelledArray


def register(commands: flags.Commands) -> None:
    parser = flags.add_command(commands, "recover", "recover the sparsest model from its mixing matrix")
    parser.add_argument(
        "matrix",
        metavar="MATRIX",
        help="a file, or - for standard input, with one row per variable and one column per noise, in any "
        "order and scale; whole numbers, fractions and formulas are exact, and decimals may hold noise",
    )
    flags.add_family_option(parser)
    lists: dict[str, Any] = {"type": flags.name_list, "action": "extend", "default": [], "metavar": "A,B"}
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
        choices=choices(RecoveryMethod),
        default="auto",
        help="exhaustive is the paper's search, and aog its baseline",
    )
    parser.add_argument(
        "--budget", type=flags.whole_number, default=limits.SEARCH_BUDGET, help="steps for each exact search"
    )
    flags.add_json_flag(parser)
    parser.set_defaults(run=run)


def _exactly(cell: Any) -> Any:
    try:
        return Decimal(cell)
    except InvalidOperation:
        return cell


def _matrix(path: str, exact: bool = False) -> "LabelledArray":
    """The entries and labels in a file, after printing its notices."""
    from theorycheck.formats.cells import SparseCells
    from theorycheck.formats.tables.grid import naming
    from theorycheck.formats.tables.matrix import read_matrix
    from theorycheck.recovery.entries import read_mixing

    file = read_matrix(path)
    with naming(path):
        matrix = read_mixing(file)
    printing.print_notices(matrix.notices)
    cells = matrix.cells.sparse()
    if exact:
        rows = [{column: _exactly(cell) for column, cell in row.items()} for row in cells.rows]
        cells = SparseCells(rows, cells.width)
    return replace(matrix, cells=cells, is_sheet=False, notices=())


def _noise(text: str | None) -> "float | LabelledArray | None":
    if text is None:
        return None
    try:
        return float(text)
    except ValueError:
        return _matrix(text)


def run(arguments: argparse.Namespace) -> int:
    from theorycheck.recovery import recover

    result = recover(
        _matrix(arguments.matrix, arguments.exact),
        arguments.family,
        names=arguments.names or None,
        measured=arguments.measured,
        noise=_noise(arguments.noise),
        method=arguments.method,
        threshold=arguments.threshold,
        budget=arguments.budget,
    )
    printing.print_estimate(result, arguments.json)
    return 0
