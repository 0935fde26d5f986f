"""`theorycheck exceptions`."""

import argparse

from theorycheck.cli import flags, loading, printing
from theorycheck.core import limits
from theorycheck.core.errors import TheoryCheckError


def register(commands: flags.Commands) -> None:
    parser = flags.add_command(
        commands, "exceptions", "list the conditions on the weights under which faithfulness fails"
    )
    flags.add_model_arguments(parser)
    flags.add_json_flag(parser, tables=True)
    number = flags.whole_number
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--on", type=number, metavar="K", help="print the model at weights on exception K")
    choice.add_argument(
        "--violate",
        type=flags.name_list,
        metavar="PARTS",
        help="print the model at weights that violate one of these: a, b1, b2, or b for both",
    )
    parser.add_argument(
        "--satisfy", type=flags.name_list, default=[], metavar="PARTS", help="and that satisfy all of these"
    )
    parser.add_argument("--seed", type=number, default=0, metavar="N", help="another seed, other weights")
    parser.add_argument(
        "--budget",
        type=number,
        default=limits.SEARCH_BUDGET,
        metavar="STEPS",
        help="the most steps of search",
    )
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    from theorycheck.identify.unknown.exceptions import exceptions

    if options.satisfy and options.violate is None:
        raise TheoryCheckError("--satisfy needs --violate")
    if options.table and (options.on, options.violate) != (None, None):
        raise TheoryCheckError("--on and --violate print a model, which has no table")
    model = loading.load_model(options)
    found = exceptions(model, budget=options.budget)
    printing.print_notices(found.notices)
    if options.violate is not None:
        tuned = found.model_violating(options.violate, satisfying=options.satisfy, seed=options.seed)
    elif options.on is None:
        if options.json:
            printing.print_json_with_notices("exceptions", found.to_dict(), found.notices)
        else:
            printing.print_result(found, printing.form(options))
        return 0
    elif 1 <= options.on <= len(found):
        tuned = found.model_on(found[options.on - 1], seed=options.seed)
    else:
        raise TheoryCheckError(
            f"there is no exception {options.on}: the model has {len(found)}, counted from 1"
        )
    if options.json:
        printing.print_json_with_notices("model", {"model": str(tuned)}, found.notices)
    else:
        print(tuned)
    return 0
