"""From numbers to a model: `fit` for a table of data, and `recover` for a mixing matrix."""

from argparse import ArgumentTypeError, Namespace
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal, InvalidOperation
from typing import TYPE_CHECKING, Any, get_args

from theorycheck.cli.flags import (
    BUDGET,
    JSON,
    JSON_OR_TABLE,
    LAVAAN,
    MODEL_HELP,
    WORKERS,
    argument,
    command,
    count,
    family,
    name_list,
    names,
    one_of,
    switch,
    worker_options,
)
from theorycheck.cli.loading import open_model
from theorycheck.cli.printing import print_notices, print_result
from theorycheck.core.arguments import FitMethod, Missing, ModelFamily, Order, RecoveryMethod, choices
from theorycheck.core.errors import TheoryCheckError, quoted

if TYPE_CHECKING:
    from theorycheck.formats.arrays import LabelledArray


def _edge(text: str) -> tuple[str, str]:
    ends = name_list(text)
    if len(ends) != 2:
        raise ArgumentTypeError(f"{quoted(text)} is not an edge: write PARENT,CHILD")
    return ends[0], ends[1]


_EDGES = {"type": _edge, "action": "append", "default": [], "metavar": "PARENT,CHILD"}


def _missing(words: list[str], columns: Sequence[str]) -> Any:
    """A way to treat missing values, or the codes by column. `COLUMN=CODE` is for that column alone."""
    if all(word in choices(Missing) for word in words):
        return words[-1] if words else "error"
    codes: dict[str, list[str]] = {}
    for word in words:
        column, equals, code = word.rpartition("=")
        for name in [column.strip()] if equals else columns if word != "drop" else ():
            codes.setdefault(name, []).append(code.replace("−", "-"))
    return codes


@command(
    argument(
        "data",
        metavar="DATA",
        help="a CSV, TSV, xlsx or npy file with one row per sample, or - for standard input",
    ),
    family(ModelFamily, required=False),
    argument("--graph", metavar="MODEL", help=f"in place of --family, the graph to fit: {MODEL_HELP}"),
    LAVAAN,
    argument(
        "--order",
        type=int,
        choices=get_args(Order),
        help="with --graph, the highest order of cumulants (default: the lowest that will do)",
    ),
    count("--rows", "with --graph, the number of rows behind DATA, which is then their covariance matrix"),
    names("--measured", "the columns that are measured with error"),
    names("--columns", "the columns to use (default: all)"),
    names("--controls", "the columns to partial out of the others"),
    count("--latents", "the number of latents (default: choose it)"),
    count("--seed", "the seed of the starts and resamples", 0),
    argument(
        "--method", choices=choices(FitMethod), default="cumulant", help="paper is the paper's pipeline"
    ),
    argument("--forbid", help="rule out this edge; may be repeated", **_EDGES),
    argument(
        "--require", help="keep this edge, which may start at a latent H1, H2, ...; may be repeated", **_EDGES
    ),
    argument(
        "--tier",
        type=name_list,
        action="append",
        default=[],
        metavar="A,B",
        help="columns that no later tier causes; repeat it, the earliest first",
    ),
    names(
        "--missing",
        "for rows with a missing or infinite value; codes such as --missing=-999,age=99 drop theirs too",
        "error|drop|CODES",
    ),
    switch("--no-trim", "keep outlying rows"),
    count("--bootstrap", "resamples, for each edge's frequency", 0),
    WORKERS,
    JSON_OR_TABLE,
)
def fit_command(options: Namespace) -> None:
    """Estimate a model and its class, or a given graph, from a table of data."""
    from theorycheck.estimate.fitting import fit
    from theorycheck.estimate.given.fitting import seen_variables
    from theorycheck.formats.tables.samples import read_table

    if options.graph == options.data == "-":
        raise TheoryCheckError("only one of the table and the graph can come from standard input")
    if (options.graph is None) == (options.family is None):
        raise TheoryCheckError("give either --family, to search for the graph, or --graph, but not both")
    if options.graph is None and options.lavaan:
        raise TheoryCheckError("--lavaan is for the model of --graph")
    # With a graph, --measured marks its variables, as it does for every other command.
    graph = None if options.graph is None else open_model(options.graph, options)
    if columns := options.columns:
        table = read_table(
            options.data, columns=columns + [name for name in options.controls if name not in columns]
        )
    elif graph is None or options.rows is not None:
        table = read_table(options.data)
    else:
        table = read_table(options.data, wanted=[*seen_variables(graph), *options.controls])
    print_notices(table.notices)
    result = fit(
        table,
        options.family,
        graph=graph,
        order=options.order,
        rows=options.rows,
        measured=options.measured if graph is None else (),
        latents=options.latents,
        random_state=options.seed,
        method=options.method,
        forbidden=options.forbid,
        required=options.require,
        tiers=options.tier,
        controls=options.controls,
        missing=_missing(options.missing, table.names),
        trim=not options.no_trim,
        bootstrap=options.bootstrap,
        **worker_options(options),
    )
    print_notices(result.model.notices)
    print_result(result, options)


def _exactly(cell: Any) -> Any:
    try:
        return Decimal(cell)
    except InvalidOperation:
        return cell


def _matrix(path: str, exact: bool = False) -> "LabelledArray":
    """The entries and labels in a file, after printing its notices."""
    from theorycheck.formats.arrays import SparseCells
    from theorycheck.formats.tables.grid import naming
    from theorycheck.formats.tables.matrix import read_matrix
    from theorycheck.recovery.api import read_mixing

    file = read_matrix(path)
    with naming(path):
        matrix = read_mixing(file)
    print_notices(matrix.notices)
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


@command(
    argument(
        "matrix",
        metavar="MATRIX",
        help="a file, or - for standard input, with one row per variable and one column per noise, in any "
        "order and scale; whole numbers, fractions and formulas are exact, and decimals may hold noise",
    ),
    family(ModelFamily),
    names("--measured", "the variables that are measured with error"),
    names("--names", "the rows' names, if the file has none"),
    one_of(
        switch("--exact", "read decimals exactly: 0.1 is 1/10"),
        argument(
            "--noise",
            metavar="LEVEL|FILE",
            help="the entries' standard error, or a file with one for each entry (default: estimate it)",
        ),
        argument(
            "--threshold", type=float, help="the paper's methods set decimals this small to 0 (default: 0.05)"
        ),
    ),
    argument(
        "--method",
        choices=choices(RecoveryMethod),
        default="auto",
        help="exhaustive is the paper's search, and aog its baseline",
    ),
    BUDGET,
    JSON,
)
def recover_command(options: Namespace) -> None:
    """Recover the sparsest model from its mixing matrix."""
    from theorycheck.recovery import recover

    result = recover(
        _matrix(options.matrix, options.exact),
        options.family,
        names=options.names or None,
        measured=options.measured,
        noise=_noise(options.noise),
        method=options.method,
        threshold=options.threshold,
        budget=options.budget,
    )
    print_result(result, options)
