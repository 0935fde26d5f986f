"""Models as files and pictures: `convert`, `draw` and `examples`."""

import argparse
import os

from theorycheck.cli import flags, loading, printing
from theorycheck.core.arguments import Grouping, MatrixOrientation, choices
from theorycheck.core.blocks import aligned
from theorycheck.core.errors import TheoryCheckError
from theorycheck.formats.graphs.examples import EXAMPLES, example
from theorycheck.formats.graphs.foreign import ORIENTATION_HELP, without_weights
from theorycheck.formats.graphs.reading import read
from theorycheck.models.duality import dual
from theorycheck.models.roots import rewire_latents


def convert_command(parser: flags.Parser) -> flags.Run:
    """Turn a model file of any format, or an adjacency matrix, into dagitty, DOT, JSON or lavaan."""
    flags.add_model_arguments(parser)
    parser.add_argument(
        "--to",
        choices=("dagitty", "dot", "json", "lavaan"),
        help="the format; by default that of FILE, or dagitty",
    )
    flags.add_output_option(parser)
    parser.add_argument(
        "--orientation", choices=choices(MatrixOrientation), help=f"for a matrix: {ORIENTATION_HELP}"
    )
    parser.add_argument(
        "--weights",
        action=argparse.BooleanOptionalAction,
        help="take DOT labels and a matrix's ones or ticks for weights; or give every edge its own symbol",
    )
    flags.add_switch(parser, "--feedback", "for a matrix or a list of edges: allow loops")
    return _run_convert


def _run_convert(options: argparse.Namespace) -> int:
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
    printing.write_or_print(model, options, "dagitty")
    return 0


def draw_command(parser: flags.Parser) -> flags.Run:
    """Draw a model, or several side by side, as SVG, TikZ or DOT."""
    parser.add_argument("models", metavar="MODEL", nargs="+", help=flags.MODEL_HELP)
    flags.add_model_options(parser)
    parser.add_argument(
        "--to", choices=("svg", "tikz", "dot"), help="the format; by default that of FILE, or svg"
    )
    flags.add_output_option(parser)
    parser.add_argument("--groups", choices=choices(Grouping), help="put the groups in boxes")
    flags.add_switch(parser, "--dual", "draw the dual beside the model")
    parser.add_argument("--weights", action=argparse.BooleanOptionalAction, help="label every edge, or none")
    parser.add_argument(
        "--arcs",
        action=argparse.BooleanOptionalAction,
        help="draw each <-> as an arc, or as its hidden cause",
    )
    parser.add_argument(
        "--label", nargs=2, action="append", metavar=("NAME", "MATH"), help="show a variable as X*, Y_0, ..."
    )
    flags.add_switch(parser, "--no-differences", "do not mark what the models do not share")
    flags.add_switch(parser, "--standalone", "make TikZ a whole LaTeX document")
    return _run_draw


def _run_draw(options: argparse.Namespace) -> int:
    from theorycheck.render.subjects import draw

    models = loading.load_models(options.models, options)
    if options.dual:
        models = [each for model in map(rewire_latents, models) for each in (model, dual(model))]
    drawing = draw(
        *models,
        groups=options.groups,
        weights=options.weights,
        arcs=options.arcs,
        labels=options.label and dict(options.label),
        differences=not options.no_differences,
    )
    if options.to == "dot" and len(models) > 1:
        raise TheoryCheckError("DOT holds one model: draw several as svg or tikz")
    printing.print_notices([*(notice for model in models for notice in model.notices), *drawing.notes])
    printing.write_or_print(drawing, options, "svg", options.standalone)
    return 0


def examples_command(parser: flags.Parser) -> flags.Run:
    """List the built-in models, or print one."""
    parser.add_argument("name", nargs="?", metavar="NAME")
    return _run_examples


def _run_examples(options: argparse.Namespace) -> int:
    if options.name:
        print(example(options.name))
    else:
        print(*aligned([(name, description) for name, (description, _) in EXAMPLES.items()]), sep="\n")
    return 0
