"""`theorycheck census`."""

import argparse

from theorycheck.cli import flags, printing, searching
from theorycheck.core.arguments import CensusFamily


def register(commands: flags.Commands) -> None:
    parser = flags.add_command(
        commands, "census", "count the structures of one size, and the identifiable ones"
    )
    parser.add_argument("n", metavar="N", type=flags.whole_number, help="the number of variables")
    searching.add_family_option(parser, CensusFamily)
    searching.add_run_options(parser, tables=True)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    from theorycheck.search.census import census

    printing.print_result(
        census(options.n, options.family, **searching.run_options(options)), printing.form(options)
    )
    return 0
