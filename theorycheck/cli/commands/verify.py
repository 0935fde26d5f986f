"""`theorycheck verify`."""

import argparse
from pathlib import Path

from theorycheck.cli import flags, printing
from theorycheck.core.results import versioned
from theorycheck.verification.recheck import verify


def register(commands: flags.Commands) -> None:
    parser = flags.add_command(
        commands, "verify", "recheck every claim in saved JSON; exit with 1 if one is false"
    )
    parser.add_argument(
        "file", metavar="FILE", help="what a command printed with --json, or - for standard input"
    )
    flags.add_json_flag(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    verdict = verify("-" if options.file == "-" else Path(options.file))
    if options.json:
        printing.print_json(versioned("verification", verdict.to_dict()))
    else:
        print(verdict)
    return int(verdict.status != "holds")
