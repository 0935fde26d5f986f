"""`theorycheck fit`: from a table of data to a model."""

import argparse
import sys
from collections.abc import Sequence
from typing import Any, get_args

from theorycheck.cli import flags, loading, printing
from theorycheck.core.arguments import FitMethod, Missing, Order, choices
from theorycheck.core.errors import TheoryCheckError, quoted


def _edge(text: str) -> tuple[str, str]:
    names = flags.name_list(text)
    if len(names) != 2:
        raise argparse.ArgumentTypeError(f"{quoted(text)} is not an edge: write PARENT,CHILD")
    return names[0], names[1]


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


def register(commands: flags.Commands) -> None:
    parser = flags.add_command(
        commands, "fit", "estimate a model and its class, or a given graph, from a table of data"
    )
    parser.add_argument(
        "data",
        metavar="DATA",
        help="a CSV, TSV, xlsx or npy file with one row per sample, or - for standard input",
    )
    flags.add_family_option(parser, required=False)
    parser.add_argument(
        "--graph", metavar="MODEL", help=f"in place of --family, the graph to fit: {flags.MODEL_HELP}"
    )
    flags.add_lavaan_option(parser)
    parser.add_argument(
        "--order",
        type=int,
        choices=get_args(Order),
        help="with --graph, the highest order of cumulants (default: the lowest that will do)",
    )
    lists: dict[str, Any] = {"type": flags.name_list, "action": "extend", "metavar": "A,B"}
    parser.add_argument("--measured", default=[], help="the columns that are measured with error", **lists)
    parser.add_argument("--columns", help="the columns to use (default: all)", **lists)
    parser.add_argument("--controls", default=[], help="the columns to partial out of the others", **lists)
    numbers: dict[str, Any] = {"type": flags.whole_number, "metavar": "N"}
    parser.add_argument("--latents", help="the number of latents (default: choose it)", **numbers)
    parser.add_argument("--seed", default=0, help="the seed of the starts and resamples", **numbers)
    parser.add_argument(
        "--method", choices=choices(FitMethod), default="cumulant", help="paper is the paper's pipeline"
    )
    edges: dict[str, Any] = {"type": _edge, "action": "append", "default": [], "metavar": "PARENT,CHILD"}
    parser.add_argument("--forbid", help="rule out this edge; may be repeated", **edges)
    parser.add_argument(
        "--require", help="keep this edge, which may start at a latent H1, H2, ...; may be repeated", **edges
    )
    parser.add_argument(
        "--tier",
        type=flags.name_list,
        action="append",
        default=[],
        metavar="A,B",
        help="columns that no later tier causes; repeat it, the earliest first",
    )
    parser.add_argument(
        "--missing",
        type=flags.name_list,
        action="extend",
        default=[],
        metavar="error|drop|CODES",
        help="for rows with a missing or infinite value; codes such as --missing=-999,age=99 drop theirs too",
    )
    parser.add_argument("--no-trim", action="store_true", help="keep outlying rows")
    parser.add_argument("--bootstrap", default=0, help="resamples, for each edge's frequency", **numbers)
    parser.add_argument("--workers", help="processes for the resamples (default: every core)", **numbers)
    parser.add_argument(
        "--scheduler", metavar="ADDRESS", help="run them on the Dask cluster with this scheduler"
    )
    parser.add_argument(
        "--progress",
        action=argparse.BooleanOptionalAction,
        help="show a bar for them on standard error (default: if that is a terminal)",
    )
    flags.add_json_flag(parser, tables=True)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    from theorycheck.estimate.fitting import fit
    from theorycheck.estimate.given.fitting import seen_variables
    from theorycheck.formats.tables.samples import read_table

    if arguments.graph == arguments.data == "-":
        raise TheoryCheckError("only one of the table and the graph can come from standard input")
    if (arguments.graph is None) == (arguments.family is None):
        raise TheoryCheckError("give either --family, to search for the graph, or --graph, but not both")
    if arguments.graph is None and arguments.lavaan:
        raise TheoryCheckError("--lavaan is for the model of --graph")
    # With a graph, --measured marks its variables, as it does for every other command.
    graph = None if arguments.graph is None else loading.open_model(arguments.graph, arguments)
    columns = arguments.columns and arguments.columns + [
        name for name in arguments.controls if name not in arguments.columns
    ]
    if graph is None or columns:
        table = read_table(arguments.data, columns=columns)
    else:
        table = read_table(arguments.data, wanted=[*seen_variables(graph), *arguments.controls])
    printing.print_notices(table.notices)
    result = fit(
        table,
        arguments.family,
        graph=graph,
        order=arguments.order,
        measured=arguments.measured if graph is None else (),
        latents=arguments.latents,
        random_state=arguments.seed,
        method=arguments.method,
        forbidden=arguments.forbid,
        required=arguments.require,
        tiers=arguments.tier,
        controls=arguments.controls,
        missing=_missing(arguments.missing, table.names),
        trim=not arguments.no_trim,
        bootstrap=arguments.bootstrap,
        workers=arguments.workers,
        scheduler=arguments.scheduler,
        progress=sys.stderr.isatty() if arguments.progress is None else arguments.progress,
    )
    printing.print_notices(result.model.notices)
    printing.print_estimate(result, printing.form(arguments))
    return 0
