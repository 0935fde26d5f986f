"""How a command declares its arguments, and those that several commands share."""

import csv
import re
import sys
from argparse import ArgumentTypeError, BooleanOptionalAction, Namespace
from collections.abc import Callable
from typing import Any

from theorycheck.core import limits
from theorycheck.core.arguments import Grouping, choices
from theorycheck.core.errors import quoted
from theorycheck.formats.graphs.examples import EXAMPLES
from theorycheck.formats.graphs.lavaan.options import FUNCTIONS

# Adds itself to a parser, or to a group of one.
Argument = Callable[[Any], object]
# Runs a command. It returns true if a claim is refuted or a required verdict does not hold.
Run = Callable[[Namespace], bool | None]

MODEL_HELP = f"a model file, - for standard input, or a built-in example ({', '.join(EXAMPLES)})"
# Such a number fits in 64 bits.
_MOST_DIGITS = 18
_TRUTH = {"true": True, "t": True, "1": True, "false": False, "f": False, "0": False}
_FAMILY_HELP = {
    "me": "SEM-MEs, which have measurement error",
    "me-all": "SEM-MEs with every variable measured",
    "ur": "SEM-URs, which have unobserved roots",
    "mixed": "measured variables and latent roots together",
    "any": "any kind anywhere",
    "admg": "observed variables with <->",
    "dmg": "the same with loops",
}


def name_list(text: str) -> list[str]:
    """Names separated by commas; one that holds a comma goes in double quotes."""
    try:
        cells = next(csv.reader([text], skipinitialspace=True, strict=True), [])
    except csv.Error as error:
        raise ArgumentTypeError(f"{quoted(text)} is not a list of names: {error}") from None
    return [cell.strip() for cell in cells if cell.strip()]


def whole_number(text: str) -> int:
    """The argparse type of a count."""
    if not (text.isascii() and text.isdigit()) or len(text) > _MOST_DIGITS:
        raise ArgumentTypeError(f"{quoted(text)} is not a whole number of at most {_MOST_DIGITS} digits")
    return int(text)


def _setting(text: str) -> tuple[str, str]:
    symbol, equals, value = text.partition("=")
    if not equals:
        raise ArgumentTypeError(f"write SYMBOL=VALUE, not {quoted(text)}")
    return symbol.strip(), value


def _lavaan_options(text: str) -> list[tuple[str, object]]:
    """From `function=cfa,std.lv=TRUE`, and as well from `cfa(std.lv = TRUE)` or a mapping in JSON."""
    options = []
    for item in re.findall(r"""[^\s,{}()"']+""", re.sub(r"""["']?\s*[=:]\s*["']?""", "=", text)):
        key, equals, value = item.partition("=")
        if not equals:
            key, value = ("function", key) if key in FUNCTIONS else (key, "true")
        options.append((key, _TRUTH.get(value.lower(), value)))
    return options


def argument(*flags: str, **settings: Any) -> Argument:
    """What `ArgumentParser.add_argument` takes."""
    return lambda parser: parser.add_argument(*flags, **settings)


def several(*arguments: Argument) -> Argument:
    def add(parser: Any) -> None:
        for each in arguments:
            each(parser)

    return add


def one_of(*arguments: Argument) -> Argument:
    """Arguments that exclude one another."""
    return lambda parser: several(*arguments)(parser.add_mutually_exclusive_group())


def command(*arguments: Argument) -> Callable[[Run], tuple[Run, Argument]]:
    """Pair a command's function with its arguments. Its docstring is the command's help."""
    return lambda run: (run, several(*arguments))


def count(flag: str, help: str, default: int | None = None) -> Argument:
    return argument(flag, type=whole_number, default=default, metavar="N", help=help)


def names(flag: str, help: str, metavar: str = "A,B") -> Argument:
    return argument(flag, type=name_list, action="extend", default=[], metavar=metavar, help=help)


def switch(flag: str, help: str) -> Argument:
    return argument(flag, action="store_true", help=help)


def family(families: Any, required: bool = True) -> Argument:
    described = "; ".join(f"{name}: {_FAMILY_HELP[name]}" for name in choices(families))
    return argument("--family", choices=choices(families), required=required, help=described)


LAVAAN = argument(
    "--lavaan",
    type=_lavaan_options,
    action="extend",
    metavar="OPTION=VALUE,...",
    help="the call whose defaults a lavaan model gets, as in function=cfa,std.lv=TRUE",
)
MODEL_OPTIONS = several(
    names("--measured", "mark these as measured"),
    names("--latent", "mark these as latent"),
    LAVAAN,
    argument(
        "--set",
        type=_setting,
        action="append",
        default=[],
        metavar="SYMBOL=VALUE",
        help="put a value or expression for a symbol",
    ),
)
# What `load_model` reads.
MODEL = several(argument("model", metavar="MODEL", help=MODEL_HELP), MODEL_OPTIONS)
JSON = switch("--json", "print JSON")
JSON_OR_TABLE = one_of(
    JSON, argument("--table", choices=("latex", "markdown"), help="print tables, for a paper")
)
OUTPUT = argument("-o", "--output", metavar="FILE", help="write here, not to standard output")
GROUPING = argument(
    "--grouping",
    choices=choices(Grouping),
    default="dog",
    help="dog (the default) assumes faithfulness (a) and (b); aog assumes (a) alone",
)
GIVEN = argument(
    "--given",
    metavar="graph|MODEL",
    help="ask only what is identified if the model's graph is known, or if that of MODEL is assumed",
)
BUDGET = count("--budget", "the most steps for each search (default %(default)s)", limits.SEARCH_BUDGET)
WORKERS = several(
    count("--workers", "processes (default: every core for a long job)"),
    argument("--scheduler", metavar="ADDRESS", help="run on the Dask cluster with this scheduler"),
    argument(
        "--progress",
        action=BooleanOptionalAction,
        help="show a bar on standard error (default: if that is a terminal)",
    ),
)
LONG_RUN = several(
    WORKERS, argument("--checkpoint", metavar="FILE", help="keep progress in this file, and resume from it")
)


def worker_options(options: Namespace) -> dict[str, Any]:
    progress = sys.stderr.isatty() if options.progress is None else options.progress
    return {"workers": options.workers, "scheduler": options.scheduler, "progress": progress}


def run_options(options: Namespace) -> dict[str, Any]:
    return worker_options(options) | {"checkpoint": options.checkpoint}
