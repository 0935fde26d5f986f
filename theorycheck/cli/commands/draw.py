"""`theorycheck draw`."""

import argparse

from theorycheck.cli import common
from theorycheck.errors import TheoryCheckError, unknown_name
from theorycheck.models.duality import dual
from theorycheck.models.model import Model
from theorycheck.models.roots import rewire_latents

_FORMATS = ("svg", "tikz", "dot")


def register(commands: common.Commands) -> None:
    parser = common.add_command(
        commands, "draw", "draw a model, or several side by side, as SVG, TikZ or DOT"
    )
    parser.add_argument("models", metavar="MODEL", nargs="+", help=common.MODEL_HELP)
    common.add_model_options(parser)
    parser.add_argument("--to", choices=_FORMATS, help="the format; by default that of FILE, or svg")
    parser.add_argument("-o", "--output", metavar="FILE", help="write here, not to standard output")
    parser.add_argument("--groups", choices=("dog", "aog"), help="put the groups in boxes")
    parser.add_argument("--dual", action="store_true", help="draw the dual beside the model")
    parser.add_argument("--weights", action=argparse.BooleanOptionalAction, help="label every edge, or none")
    parser.add_argument("--standalone", action="store_true", help="make TikZ a whole LaTeX document")
    parser.set_defaults(run=run)


def _models(options: argparse.Namespace) -> list[Model]:
    models = [common.open_model(source, options) for source in options.models]
    values = common.symbol_values(options)
    symbols = [{symbol.name for symbol in model.symbols} for model in models]
    known = sorted(set().union(*symbols))
    for name in values:
        if name not in known:
            raise unknown_name(name, known, "symbol")
    if values:
        models = [
            model.subs({name: value for name, value in values.items() if name in names})
            for model, names in zip(models, symbols, strict=True)
        ]
    if options.dual:
        models = [rewire_latents(model) for model in models]
    for model in models:
        common.print_notices(model.notices)
    return [each for model in models for each in (model, dual(model))] if options.dual else models


def run(options: argparse.Namespace) -> int:
    from theorycheck.render.draw.drawing import draw
    from theorycheck.render.export import export, write

    drawing = draw(*_models(options), groups=options.groups, weights=options.weights)
    if options.to == "dot" and (options.dual or len(options.models) > 1):
        raise TheoryCheckError("DOT holds one model: draw several as svg or tikz")
    common.print_notices(drawing.notes)
    if options.output in (None, "-"):
        print(export(drawing, options.to or "svg", standalone=options.standalone), end="")
    else:
        write(drawing, options.output, options.to, standalone=options.standalone)
    return 0
