"""`theorycheck equivalent`."""

import argparse

from theorycheck.cli import flags, loading, printing
from theorycheck.core.arguments import EquivalenceLevel, choices
from theorycheck.core.witnesses import EquivalenceWitness, of_shape
from theorycheck.identify.dispatch import equivalent
from theorycheck.models.names import name_text
from theorycheck.models.roots import rewire_latents


def register(commands: flags.Commands) -> None:
    parser = flags.add_command(commands, "equivalent", "decide whether two models are equivalent")
    parser.add_argument("first", metavar="FIRST", help=flags.MODEL_HELP)
    parser.add_argument("second", metavar="SECOND", help="the same")
    flags.add_model_options(parser)
    flags.add_json_flag(parser)
    parser.add_argument(
        "--level",
        choices=choices(EquivalenceLevel),
        default="dog",
        help="the same mixing matrix, and for dog (the default) or aog the same groups too; "
        "or for distribution, that the two graphs allow the same data",
    )
    parser.add_argument("--require", action="store_true", help="exit with 1 unless they are equivalent")
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    first, second = loading.load_models([options.first, options.second], options)
    if options.level != "distribution":
        first, second = rewire_latents(first), rewire_latents(second)
    notices = first.notices + second.notices
    printing.print_notices(notices)
    verdict = equivalent(first, second, options.level)
    if options.json:
        printing.print_json_with_notices("comparison", {"level": options.level} | verdict.to_dict(), notices)
    else:
        print(verdict)
        if witness := of_shape(verdict.witness, EquivalenceWitness):
            for column, source in witness["permutation"].items():
                scale = witness["scales"][column]
                print(f"  second[:, {name_text(column)}] = ({scale}) * first[:, {name_text(source)}]")
    return int(options.require and verdict.status != "holds")
