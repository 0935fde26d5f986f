"""`theorycheck dual`."""

import argparse

from theorycheck.cli import flags, loading, printing
from theorycheck.models.duality import duals
from theorycheck.models.names import name_text
from theorycheck.models.roots import rewire_latents


def register(commands: flags.Commands) -> None:
    parser = flags.add_command(commands, "dual", "print the corresponding model of the other family")
    flags.add_model_arguments(parser)
    flags.add_json_flag(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    model = rewire_latents(loading.load_model(options))
    printing.print_notices(model.notices)
    found = duals(model)
    first = next(iter(found))
    if options.json:
        data = {"model": str(first), "free": list(found.free), "size": found.size, "dual_of": str(model)}
        printing.print_json_with_notices("dual", data, model.notices)
        return 0
    if found.free:
        print(f"# Each of these may be observed instead of measured: {', '.join(map(name_text, found.free))}")
    print(first)
    return 0
