"""Arguments and output that several subcommands share."""

from __future__ import annotations

import argparse
import csv
import json
import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from theorycheck.arguments import Family, Grouping, choices
from theorycheck.errors import TheoryCheckError, nearest, printable, quoted, unknown_name
from theorycheck.formats.graphs.examples import EXAMPLES, example_key
from theorycheck.formats.graphs.language import parse
from theorycheck.formats.graphs.reading import read
from theorycheck.models.model import Model
from theorycheck.results import versioned

if TYPE_CHECKING:
    from theorycheck.estimate.result import Fit
    from theorycheck.recovery.result import Recovery

Commands: TypeAlias = "argparse._SubParsersAction[Any]"

MODEL_HELP = f"a model file, - for standard input, or a built-in example ({', '.join(EXAMPLES)})"
# Such a number fits in 64 bits.
_MOST_DIGITS = 18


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
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="SYMBOL=VALUE",
        help="put a value or expression for a symbol",
    )


def add_model_arguments(parser: argparse.ArgumentParser) -> None:
    """MODEL, --measured, --latent and --set, which `load_model` reads."""
    parser.add_argument("model", metavar="MODEL", help=MODEL_HELP)
    add_model_options(parser)


def add_json_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def add_family_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--family", required=True, choices=choices(Family), help="measurement error or unobserved roots"
    )


def add_grouping_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--grouping",
        choices=choices(Grouping),
        default="dog",
        help="dog (the default) assumes faithfulness (a) and (b); aog assumes (a) alone",
    )


def open_model(source: str, options: argparse.Namespace) -> Model:
    """A file wins over a built-in example of the same name."""
    kinds = {"measured": options.measured, "latent": options.latent}
    if source == "-" or os.path.isfile(source):
        return read(source, **kinds)
    if example_key(source) in EXAMPLES:
        return parse(EXAMPLES[example_key(source)][1], **kinds)
    if os.path.exists(source):
        return read(source, **kinds)
    if "->" in source:
        hint = "to give a model as text, pipe it in and name it -"
    elif not os.path.dirname(source) and (match := nearest(source, EXAMPLES)):
        hint = f"did you mean the example {quoted(match)}?"
    else:
        hint = f"the examples are {', '.join(EXAMPLES)}"
    raise TheoryCheckError(f"{quoted(source, 300)} is no file and no built-in example: {hint}")


def symbol_values(options: argparse.Namespace) -> dict[str, str]:
    values: dict[str, str] = {}
    for setting in options.set:
        symbol, equals, value = setting.partition("=")
        if not equals:
            raise TheoryCheckError(f"--set takes SYMBOL=VALUE, not {quoted(setting)}")
        if values.setdefault(symbol.strip(), value) != value:
            raise TheoryCheckError(f"--set gives {quoted(symbol)} two values")
    return values


def load_models(sources: Sequence[str], options: argparse.Namespace) -> list[Model]:
    """The models, each with the values that --set gives to its own symbols."""
    if sources.count("-") > 1:
        raise TheoryCheckError("only one of the models can come from standard input")
    models, values = [open_model(source, options) for source in sources], symbol_values(options)
    if not values:
        return models
    symbols = [{symbol.name for symbol in model.symbols} for model in models]
    known = sorted(set().union(*symbols))
    for name in values:
        if name not in known:
            raise unknown_name(name, known, "symbol")
    return [
        model.subs({name: value for name, value in values.items() if name in own})
        for model, own in zip(models, symbols, strict=True)
    ]


def load_model(options: argparse.Namespace) -> Model:
    return load_models([options.model], options)[0]


def print_notices(notices: Iterable[str]) -> None:
    for notice in dict.fromkeys(notices):
        print(f"notice: {printable(notice)}", file=sys.stderr)


def print_json(data: object) -> None:
    print(json.dumps(data, indent=2))


def print_json_with_notices(data: Mapping[str, Any], notices: Iterable[str]) -> None:
    """Print an answer about a model. Its notices go in, since standard error is not saved with it."""
    print_json(versioned(data) | {"notices": list(dict.fromkeys(notices))})


def print_estimate(result: Fit | Recovery, as_json: bool) -> None:
    """Print a model that was found from numbers, and its warnings on standard error."""
    for warning in result.warnings:
        print(f"warning: {printable(warning)}", file=sys.stderr)
    if as_json:
        print_json(result.to_dict())
    else:
        print(result)
