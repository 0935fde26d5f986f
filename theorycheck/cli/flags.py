"""The arguments that several commands share."""

import argparse
import csv
import re
from typing import Any, TypeAlias

from theorycheck.cli.printing import TableFormat
from theorycheck.core import limits
from theorycheck.core.arguments import Grouping, ModelFamily, choices
from theorycheck.core.errors import quoted
from theorycheck.formats.graphs.examples import EXAMPLES
from theorycheck.formats.graphs.lavaan.options import FUNCTIONS

Commands: TypeAlias = "argparse._SubParsersAction[Any]"

MODEL_HELP = f"a model file, - for standard input, or a built-in example ({', '.join(EXAMPLES)})"
# Such a number fits in 64 bits.
_MOST_DIGITS = 18
_TRUTH = {"true": True, "t": True, "1": True, "false": False, "f": False, "0": False}


def name_list(text: str) -> list[str]:
    """Names separated by commas; one that holds a comma goes in double quotes."""
    try:
        cells = next(csv.reader([text], skipinitialspace=True, strict=True), [])
    except csv.Error as error:
        raise argparse.ArgumentTypeError(f"{quoted(text)} is not a list of names: {error}") from None
    return [cell.strip() for cell in cells if cell.strip()]


def whole_number(text: str) -> int:
    """The argparse type of a count."""
    if not (text.isascii() and text.isdigit()) or len(text) > _MOST_DIGITS:
        raise argparse.ArgumentTypeError(
            f"{quoted(text)} is not a whole number of at most {_MOST_DIGITS} digits"
        )
    return int(text)


def add_command(commands: Commands, name: str, summary: str) -> argparse.ArgumentParser:
    parser: argparse.ArgumentParser = commands.add_parser(name, help=summary, description=summary)
    return parser


def _lavaan_options(text: str) -> list[tuple[str, object]]:
    """From `function=cfa,std.lv=TRUE`, and as well from `cfa(std.lv = TRUE)` or a mapping in JSON."""
    options: list[tuple[str, object]] = []
    for item in (
        re.sub(r"""[{}()"']""", " ", re.sub(r"""["']?\s*[=:]\s*["']?""", "=", text)).replace(",", " ").split()
    ):
        key, equals, value = item.partition("=")
        if not equals:
            key, value = ("function", key) if key in FUNCTIONS else (key, "true")
        options.append((key, _TRUTH.get(value.lower(), value)))
    return options


def add_lavaan_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--lavaan",
        type=_lavaan_options,
        action="extend",
        metavar="OPTION=VALUE,...",
        help="the call whose defaults a lavaan model gets, as in function=cfa,std.lv=TRUE",
    )


def add_model_options(parser: argparse.ArgumentParser) -> None:
    for kind in ("measured", "latent"):
        parser.add_argument(
            f"--{kind}",
            type=name_list,
            action="extend",
            default=[],
            metavar="A,B",
            help=f"mark these as {kind}",
        )
    add_lavaan_option(parser)
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="SYMBOL=VALUE",
        help="put a value or expression for a symbol",
    )


def add_model_arguments(parser: argparse.ArgumentParser) -> None:
    """MODEL, --measured, --latent, --lavaan and --set, which `load_model` reads."""
    parser.add_argument("model", metavar="MODEL", help=MODEL_HELP)
    add_model_options(parser)


def add_json_flag(parser: argparse.ArgumentParser, *, tables: bool = False) -> None:
    """--json and, if the command's result has `tables`, --table. `printing.form` reads both."""
    forms = parser.add_mutually_exclusive_group()
    forms.add_argument("--json", action="store_true", help="print JSON")
    parser.set_defaults(table=None)
    if tables:
        forms.add_argument("--table", choices=choices(TableFormat), help="print tables, for a paper")


def add_family_option(parser: argparse.ArgumentParser, required: bool = True) -> None:
    parser.add_argument(
        "--family",
        required=required,
        choices=choices(ModelFamily),
        help="measurement error, unobserved roots or both",
    )


def add_grouping_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--grouping",
        choices=choices(Grouping),
        default="dog",
        help="dog (the default) assumes faithfulness (a) and (b); aog assumes (a) alone",
    )


def add_given_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--given",
        metavar="graph|MODEL",
        help="ask only what is identified if the model's graph is known, or if that of MODEL is assumed",
    )


def add_budget_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--budget",
        type=whole_number,
        default=limits.SEARCH_BUDGET,
        metavar="STEPS",
        help="steps for each search before it answers 'undecided' (default %(default)s)",
    )
