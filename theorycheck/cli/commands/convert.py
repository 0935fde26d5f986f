"""`theorycheck convert`."""

import argparse
import os

from theorycheck.cli import flags, loading, printing
from theorycheck.core.arguments import MatrixOrientation, choices
from theorycheck.formats.graphs.foreign import ORIENTATION_HELP, without_weights
from theorycheck.formats.graphs.reading import read


def register(commands: flags.Commands) -> None:
    summary = "turn a model file of any format, or an adjacency matrix, into dagitty, DOT, JSON or lavaan"
    parser = flags.add_command(commands, "convert", summary)
    flags.add_model_arguments(parser)
    parser.add_argument(
        "--to",
        choices=("dagitty", "dot", "json", "lavaan"),
        help="the format; by default that of FILE, or dagitty",
    )
    parser.add_argument("-o", "--output", metavar="FILE", help="write here, not to standard output")
    parser.add_argument(
        "--orientation", choices=choices(MatrixOrientation), help=f"for a matrix: {ORIENTATION_HELP}"
    )
    parser.add_argument(
        "--weights",
        action=argparse.BooleanOptionalAction,
        help="take DOT labels and a matrix's ones or ticks for weights; or give every edge its own symbol",
    )
    parser.add_argument(
        "--feedback", action="store_true", help="for a matrix or a list of edges: allow loops"
    )
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    from theorycheck.render.export import export, write

    if options.orientation or options.feedback or options.model == "-" or os.path.exists(options.model):
        kinds = {"measured": options.measured, "latent": options.latent}
        model = read(
            options.model,
            **kinds,
            orientation=options.orientation,
            weights=options.weights,
            feedback=options.feedback,
            lavaan=loading.lavaan_options(options.model, options),
        )
    else:
        model = loading.open_model(options.model, options)
        model = without_weights(model) if options.weights is False else model
    if values := loading.symbol_values(options):
        model = model.subs(values)
    printing.print_notices(model.notices)
    if options.output in (None, "-"):
        print(export(model, options.to or "dagitty"), end="")
    else:
        write(model, options.output, options.to)
    return 0
