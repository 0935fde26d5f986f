"""`theorycheck examples`."""

import argparse

from theorycheck.cli import flags
from theorycheck.formats.graphs.examples import EXAMPLES, example


def register(commands: flags.Commands) -> None:
    parser = flags.add_command(commands, "examples", "list the built-in models, or print one")
    parser.add_argument("name", nargs="?", metavar="NAME")
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    if options.name:
        print(example(options.name))
    else:
        width = max(map(len, EXAMPLES)) + 2
        print(*(f"{name:<{width}}{description}" for name, (description, _) in EXAMPLES.items()), sep="\n")
    return 0
