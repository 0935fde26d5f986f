"""`theorycheck census`."""

import argparse

from theorycheck.cli import common, searching


def register(commands: common.Commands) -> None:
    parser = common.add_command(
        commands, "census", "count the structures of one size, and the identifiable ones"
    )
    parser.add_argument("n", metavar="N", type=common.whole_number, help="the number of variables")
    searching.add_family_option(parser)
    searching.add_run_options(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    from theorycheck.search.census import census

    searching.print_result(census(options.n, options.family, **searching.run_options(options)), options)
    return 0
