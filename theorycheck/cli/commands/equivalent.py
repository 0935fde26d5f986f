"""`theorycheck equivalent`."""

import argparse

from theorycheck.cli import common
from theorycheck.errors import TheoryCheckError, unknown_name
from theorycheck.identify.unknown.equivalence import equivalent
from theorycheck.models.model import Model
from theorycheck.models.names import name_text
from theorycheck.models.roots import rewire_latents
from theorycheck.witnesses import EquivalenceWitness, of_shape


def register(commands: common.Commands) -> None:
    parser = common.add_command(commands, "equivalent", "decide whether two models are equivalent")
    parser.add_argument("first", metavar="FIRST", help=common.MODEL_HELP)
    parser.add_argument("second", metavar="SECOND", help="the same")
    common.add_model_options(parser)
    common.add_json_flag(parser)
    parser.add_argument(
        "--level",
        choices=("dog", "aog", "mixing"),
        default="dog",
        help="the same mixing matrix, and for dog (the default) or aog the same groups too",
    )
    parser.add_argument("--require", action="store_true", help="exit with 1 unless they are equivalent")
    parser.set_defaults(run=run)


def _load(options: argparse.Namespace) -> list[Model]:
    if options.first == options.second == "-":
        raise TheoryCheckError("only one of the two models can come from standard input")
    models = [common.open_model(source, options) for source in (options.first, options.second)]
    symbols = [[symbol.name for symbol in model.symbols] for model in models]
    values = common.symbol_values(options)
    for name in values:
        if name not in symbols[0] + symbols[1]:
            raise unknown_name(name, symbols[0] + symbols[1], "symbol")
    return [
        rewire_latents(model.subs({name: value for name, value in values.items() if name in own}))
        for model, own in zip(models, symbols, strict=True)
    ]


def run(options: argparse.Namespace) -> int:
    first, second = _load(options)
    common.print_notices(first.notices + second.notices)
    verdict = equivalent(first, second, options.level)
    if options.json:
        common.print_json({"format": 1, "level": options.level} | verdict.to_dict())
    else:
        print(verdict)
        if witness := of_shape(verdict.witness, EquivalenceWitness):
            for column, source in witness["permutation"].items():
                scale = witness["scales"][column]
                print(f"  second[:, {name_text(column)}] = ({scale}) * first[:, {name_text(source)}]")
    return int(options.require and verdict.status != "holds")
