"""`theorycheck draw`."""

import argparse
from typing import Literal

from theorycheck.cli import flags, loading, printing
from theorycheck.core.arguments import Grouping, choices
from theorycheck.core.errors import TheoryCheckError
from theorycheck.models.duality import dual
from theorycheck.models.model import Model
from theorycheck.models.roots import rewire_latents

PictureFormat = Literal["svg", "tikz", "dot"]


def register(commands: flags.Commands) -> None:
    parser = flags.add_command(commands, "draw", "draw a model, or several side by side, as SVG, TikZ or DOT")
    parser.add_argument("models", metavar="MODEL", nargs="+", help=flags.MODEL_HELP)
    flags.add_model_options(parser)
    parser.add_argument(
        "--to", choices=choices(PictureFormat), help="the format; by default that of FILE, or svg"
    )
    parser.add_argument("-o", "--output", metavar="FILE", help="write here, not to standard output")
    parser.add_argument("--groups", choices=choices(Grouping), help="put the groups in boxes")
    parser.add_argument("--dual", action="store_true", help="draw the dual beside the model")
    parser.add_argument("--weights", action=argparse.BooleanOptionalAction, help="label every edge, or none")
    parser.add_argument("--arcs", action="store_true", help="draw each <-> as an arc")
    parser.add_argument(
        "--label", nargs=2, action="append", metavar=("NAME", "MATH"), help="show a variable as X*, Y_0, ..."
    )
    parser.add_argument(
        "--no-differences", action="store_true", help="do not mark what the models do not share"
    )
    parser.add_argument("--standalone", action="store_true", help="make TikZ a whole LaTeX document")
    parser.set_defaults(run=run)


def _models(options: argparse.Namespace) -> list[Model]:
    models = loading.load_models(options.models, options)
    if options.dual:
        return [each for model in map(rewire_latents, models) for each in (model, dual(model))]
    return models


def run(options: argparse.Namespace) -> int:
    from theorycheck.render.export import export, write
    from theorycheck.render.subjects import draw

    models = _models(options)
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
    if options.output in (None, "-"):
        print(export(drawing, options.to or "svg", standalone=options.standalone), end="")
    else:
        write(drawing, options.output, options.to, standalone=options.standalone)
    return 0
