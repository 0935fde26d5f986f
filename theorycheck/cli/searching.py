"""Arguments that the long-running searches share."""

import argparse
import sys
from typing import Any

from theorycheck.cli import flags
from theorycheck.core.arguments import choices

_FAMILY_HELP = {
    "me": "SEM-MEs with any kinds",
    "me-all": "SEM-MEs with every variable measured",
    "ur": "SEM-URs",
    "mixed": "measured variables and latent roots together",
    "any": "any kind anywhere",
}


def add_family_option(parser: argparse.ArgumentParser, families: Any) -> None:
    parser.add_argument(
        "--family",
        choices=choices(families),
        required=True,
        help="; ".join(f"{family}: {_FAMILY_HELP[family]}" for family in choices(families)),
    )


def add_run_options(parser: argparse.ArgumentParser, *, tables: bool = False) -> None:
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
    flags.add_json_flag(parser, tables=tables)


def run_options(options: argparse.Namespace) -> dict[str, Any]:
    progress = sys.stderr.isatty() if options.progress is None else options.progress
    return {name: getattr(options, name) for name in ("workers", "scheduler", "checkpoint")} | {
        "progress": progress
    }
