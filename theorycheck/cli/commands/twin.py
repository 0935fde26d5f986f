"""`theorycheck twin`."""

import argparse

from theorycheck.cli import flags, loading, printing
from theorycheck.core.arguments import Level, choices


def register(commands: flags.Commands) -> None:
    parser = flags.add_command(commands, "twin", "print a different model with the same mixing matrix")
    flags.add_model_arguments(parser)
    flags.add_json_flag(parser)
    parser.add_argument(
        "--level",
        choices=choices(Level),
        help="how far to look (default: as far as the model's own faithfulness leaves open)",
    )
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    from theorycheck.identify.unknown.twins import twin

    found = twin(loading.load_model(options), options.level)
    printing.print_notices(found.notices)
    printing.print_result(found, options.json)
    return 0
