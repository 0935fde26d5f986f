"""`theorycheck twin`."""

import argparse

from theorycheck.arguments import Level, choices
from theorycheck.cli import common, searching


def register(commands: common.Commands) -> None:
    parser = common.add_command(commands, "twin", "print a different model with the same mixing matrix")
    common.add_model_arguments(parser)
    common.add_json_flag(parser)
    parser.add_argument(
        "--level",
        choices=choices(Level),
        help="how far to look (default: as far as the model's own faithfulness leaves open)",
    )
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    from theorycheck.identify.unknown.twins import twin

    found = twin(common.load_model(options), options.level)
    common.print_notices(found.notices)
    searching.print_result(found, options)
    return 0
