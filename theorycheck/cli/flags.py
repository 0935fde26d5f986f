"""The arguments that several commands share."""

import csv
import re
import sys
from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from typing import Any, NoReturn

from theorycheck.core import limits
from theorycheck.core.arguments import Grouping, choices
from theorycheck.core.errors import printable, quoted
from theorycheck.formats.graphs.examples import EXAMPLES
from theorycheck.formats.graphs.lavaan.options import FUNCTIONS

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
    options: list[tuple[str, object]] = []
    for item in re.findall(r"""[^\s,{}()"']+""", re.sub(r"""["']?\s*[=:]\s*["']?""", "=", text)):
        key, equals, value = item.partition("=")
        if not equals:
            key, value = ("function", key) if key in FUNCTIONS else (key, "true")
        options.append((key, _TRUTH.get(value.lower(), value)))
    return options


class Parser(ArgumentParser):
    """It reports a mistake in one line, and knows the shared arguments."""

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {printable(message)} (see {self.prog} --help)\n")

    def add_count(self, flag: str, help: str, default: int | None = None) -> None:
        self.add_argument(flag, type=whole_number, default=default, metavar="N", help=help)

    def add_names(self, flag: str, help: str, metavar: str = "A,B") -> None:
        self.add_argument(flag, type=name_list, action="extend", default=[], metavar=metavar, help=help)

    def add_switch(self, flag: str, help: str) -> None:
        self.add_argument(flag, action="store_true", help=help)

    def add_lavaan_option(self) -> None:
        self.add_argument(
            "--lavaan",
            type=_lavaan_options,
            action="extend",
            metavar="OPTION=VALUE,...",
            help="the call whose defaults a lavaan model gets, as in function=cfa,std.lv=TRUE",
        )

    def add_model_options(self) -> None:
        for kind in ("measured", "latent"):
            self.add_names(f"--{kind}", f"mark these as {kind}")
        self.add_lavaan_option()
        self.add_argument(
            "--set",
            type=_setting,
            action="append",
            default=[],
            metavar="SYMBOL=VALUE",
            help="put a value or expression for a symbol",
        )

    def add_model_arguments(self) -> None:
        """MODEL, --measured, --latent, --lavaan and --set, which `load_model` reads."""
        self.add_argument("model", metavar="MODEL", help=MODEL_HELP)
        self.add_model_options()

    def add_json_flag(self) -> None:
        self.add_switch("--json", "print JSON")

    def add_table_flags(self) -> None:
        forms = self.add_mutually_exclusive_group()
        forms.add_argument("--json", action="store_true", help="print JSON")
        forms.add_argument("--table", choices=("latex", "markdown"), help="print tables, for a paper")

    def add_output_option(self) -> None:
        self.add_argument("-o", "--output", metavar="FILE", help="write here, not to standard output")

    def add_family_option(self, families: Any, required: bool = True) -> None:
        described = "; ".join(f"{family}: {_FAMILY_HELP[family]}" for family in choices(families))
        self.add_argument("--family", choices=choices(families), required=required, help=described)

    def add_grouping_option(self) -> None:
        self.add_argument(
            "--grouping",
            choices=choices(Grouping),
            default="dog",
            help="dog (the default) assumes faithfulness (a) and (b); aog assumes (a) alone",
        )

    def add_given_option(self) -> None:
        self.add_argument(
            "--given",
            metavar="graph|MODEL",
            help="ask only what is identified if the model's graph is known, or if that of MODEL is assumed",
        )

    def add_budget_option(self) -> None:
        self.add_count(
            "--budget", "the most steps for each search (default %(default)s)", limits.SEARCH_BUDGET
        )

    def add_worker_options(self) -> None:
        self.add_count("--workers", "processes (default: every core for a long job)")
        self.add_argument(
            "--scheduler", metavar="ADDRESS", help="run on the Dask cluster with this scheduler"
        )
        self.add_argument(
            "--progress",
            action=BooleanOptionalAction,
            help="show a bar on standard error (default: if that is a terminal)",
        )

    def add_run_options(self) -> None:
        self.add_worker_options()
        self.add_argument(
            "--checkpoint", metavar="FILE", help="keep progress in this file, and resume from it"
        )


def worker_options(options: Namespace) -> dict[str, Any]:
    progress = sys.stderr.isatty() if options.progress is None else options.progress
    return {"workers": options.workers, "scheduler": options.scheduler, "progress": progress}


def run_options(options: Namespace) -> dict[str, Any]:
    return worker_options(options) | {"checkpoint": options.checkpoint}
