"""`theorycheck dual`."""

import argparse

from theorycheck.cli import common
from theorycheck.models.duality import duals
from theorycheck.models.names import name_text
from theorycheck.models.roots import rewire_latents


def register(commands: common.Commands) -> None:
    parser = common.add_command(commands, "dual", "print the corresponding model of the other family")
    common.add_model_arguments(parser)
    common.add_json_flag(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    model = rewire_latents(common.load_model(options))
    common.print_notices(model.notices)
    found = duals(model)
    first = next(iter(found))
    if options.json:
        data = {"model": str(first), "free": list(found.free), "size": found.size, "dual_of": str(model)}
        common.print_json_with_notices(data, model.notices)
        return 0
    if found.free:
        print(f"# Each of these may be observed instead of measured: {', '.join(map(name_text, found.free))}")
    print(first)
    return 0
