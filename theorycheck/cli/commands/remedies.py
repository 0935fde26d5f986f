"""`theorycheck remedies`."""

import argparse

from theorycheck.cli import flags, loading, printing
from theorycheck.core.errors import TheoryCheckError
from theorycheck.identify.known.remedies.search import remedies
from theorycheck.identify.question import marked_pairs


def register(commands: flags.Commands) -> None:
    parser = flags.add_command(commands, "remedies", "list the changes that would identify an effect")
    flags.add_model_arguments(parser)
    parser.add_argument("cause", nargs="?", metavar="CAUSE", help="default: the variable marked exposure")
    parser.add_argument("outcome", nargs="?", metavar="OUTCOME", help="default: the variable marked outcome")
    flags.add_json_flag(parser, tables=True)
    flags.add_budget_option(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    model = loading.load_model(options)
    pairs = marked_pairs(model) if options.cause is None else [(options.cause, options.outcome)]
    if len(pairs) != 1 or pairs[0][1] is None:
        raise TheoryCheckError("name a cause and an outcome, or mark one [exposure] and one [outcome]")
    printing.print_result(remedies(model, *pairs[0], budget=options.budget), printing.form(options))
    return 0
