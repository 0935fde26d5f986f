"""`theorycheck audit`."""

import argparse

from theorycheck.cli import flags, printing, searching


def register(commands: flags.Commands) -> None:
    parser = flags.add_command(
        commands, "audit", "check the paper's results on every small structure; exit with 1 if one is refuted"
    )
    parser.add_argument(
        "--max-nodes",
        type=flags.whole_number,
        default=4,
        metavar="N",
        help="the most variables (default: 4)",
    )
    parser.add_argument("--family", choices=["mixed"], help="check the rules for mixed models instead")
    parser.add_argument(
        "--without",
        type=flags.name_list,
        action="extend",
        default=[],
        metavar="PARTS",
        help="do not assume these parts of faithfulness: a, b1, b2, or b for both",
    )
    searching.add_run_options(parser, tables=True)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    from theorycheck.auditing.running import audit

    result = audit(
        options.max_nodes, family=options.family, without=options.without, **searching.run_options(options)
    )
    printing.print_result(result, printing.form(options))
    return int(any(claim.refuted for claim in result))
