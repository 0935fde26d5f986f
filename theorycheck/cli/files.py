"""Models as files and pictures: `convert`, `draw` and `examples`."""

import os
from argparse import BooleanOptionalAction, Namespace

from theorycheck.cli.flags import MODEL, MODEL_HELP, MODEL_OPTIONS, OUTPUT, argument, command, switch
from theorycheck.cli.loading import lavaan_options, load_models, open_model, with_values
from theorycheck.cli.printing import print_notices, write_or_print
from theorycheck.core.arguments import Grouping, MatrixOrientation, choices
from theorycheck.core.blocks import aligned
from theorycheck.core.errors import TheoryCheckError
from theorycheck.formats.graphs.examples import EXAMPLES, example
from theorycheck.formats.graphs.foreign import ORIENTATION_HELP, without_weights
from theorycheck.formats.graphs.reading import read
from theorycheck.models.duality import dual
from theorycheck.models.roots import with_root_latents


@command(
    MODEL,
    argument(
        "--to",
        choices=("dagitty", "dot", "json", "lavaan"),
        help="the format; by default that of FILE, or dagitty",
    ),
    OUTPUT,
    argument("--orientation", choices=choices(MatrixOrientation), help=f"for a matrix: {ORIENTATION_HELP}"),
    argument(
        "--weights",
        action=BooleanOptionalAction,
        help="take DOT labels and a matrix's ones or ticks for weights; or give every edge its own symbol",
    ),
    switch("--feedback", "for a matrix or a list of edges: allow loops"),
)
def convert_command(options: Namespace) -> None:
    """Turn a model file of any format, or an adjacency matrix, into dagitty, DOT, JSON or lavaan."""
    if options.orientation or options.feedback or options.model == "-" or os.path.exists(options.model):
        model = read(
            options.model,
            measured=options.measured,
            latent=options.latent,
            orientation=options.orientation,
            weights=options.weights,
            feedback=options.feedback,
            lavaan=lavaan_options(options.model, options),
        )
    else:
        model = open_model(options.model, options)
        model = without_weights(model) if options.weights is False else model
    (model,) = with_values([model], options)
    print_notices(model.notices)
    write_or_print(model, options, "dagitty")


@command(
    argument("models", metavar="MODEL", nargs="+", help=MODEL_HELP),
    MODEL_OPTIONS,
    argument("--to", choices=("svg", "tikz", "dot"), help="the format; by default that of FILE, or svg"),
    OUTPUT,
    argument("--groups", choices=choices(Grouping), help="put the groups in boxes"),
    switch("--dual", "draw the dual beside the model"),
    argument("--weights", action=BooleanOptionalAction, help="label every edge, or none"),
    argument(
        "--arcs",
        action=BooleanOptionalAction,
        help="draw each <-> as an arc, or as its hidden cause",
    ),
    argument(
        "--label", nargs=2, action="append", metavar=("NAME", "MATH"), help="show a variable as X*, Y_0, ..."
    ),
    switch("--no-differences", "do not mark what the models do not share"),
    switch("--standalone", "make TikZ a whole LaTeX document"),
)
def draw_command(options: Namespace) -> None:
    """Draw a model, or several side by side, as SVG, TikZ or DOT."""
    from theorycheck.render.subjects import draw

    models = load_models(options.models, options)
    if options.dual:
        models = [each for model in map(with_root_latents, models) for each in (model, dual(model))]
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
    print_notices([*(notice for model in models for notice in model.notices), *drawing.notes])
    write_or_print(drawing, options, "svg", options.standalone)


@command(argument("name", nargs="?", metavar="NAME"))
def examples_command(options: Namespace) -> None:
    """List the built-in models, or print one."""
    if options.name:
        print(example(options.name))
    else:
        print(*aligned([(name, description) for name, (description, _) in EXAMPLES.items()]), sep="\n")
