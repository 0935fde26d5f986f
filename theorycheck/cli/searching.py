"""Arguments that the long-running searches share."""

import argparse
import sys
from typing import Any

from theorycheck.arguments import SearchFamily, choices
from theorycheck.cli import flags


def add_family_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--family",
        choices=choices(SearchFamily),
        required=True,
        help="SEM-MEs with any kinds, SEM-MEs with every variable measured, or SEM-URs",
    )


def add_run_options(parser: argparse.ArgumentParser) -> None:
    """--workers, --scheduler, --checkpoint, --progress and --json; `run_options` reads the first four."""
    parser.add_argument(
        "--workers",
        type=flags.whole_number,
        metavar="N",
        help="processes (default: every core for a long job)",
    )
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on the Dask cluster with this scheduler")
    parser.add_argument("--checkpoint", metavar="FILE", help="keep progress in this file, and resume from it")
    parser.add_argument(
        "--progress",
        action=argparse.BooleanOptionalAction,
        help="show a bar on standard error (default: if that is a terminal)",
    )
    flags.add_json_flag(parser)


def run_options(options: argparse.Namespace) -> dict[str, Any]:
    progress = sys.stderr.isatty() if options.progress is None else options.progress
    return {name: getattr(options, name) for name in ("workers", "scheduler", "checkpoint")} | {
        "progress": progress
    }
