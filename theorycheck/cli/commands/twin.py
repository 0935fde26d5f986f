"""`theorycheck twin`."""

import argparse

from theorycheck.arguments import Level, choices
from theorycheck.cli import common
from theorycheck.models.roots import rewire_latents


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

    model = rewire_latents(common.load_model(options))
    common.print_notices(model.notices)
    found = twin(model, options.level)
    if options.json:
        common.print_json_with_notices(found.to_dict(), model.notices)
    else:
        print(found)
    return 0
