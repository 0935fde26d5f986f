"""The models that a command's arguments name."""

import argparse
import os
from collections.abc import Sequence

from theorycheck.errors import TheoryCheckError, nearest, quoted, unknown_name
from theorycheck.formats.graphs.examples import EXAMPLES, example_key
from theorycheck.formats.graphs.language import parse
from theorycheck.formats.graphs.reading import read
from theorycheck.identify.dispatch import Given
from theorycheck.models.model import Model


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


def plain_model(source: str) -> Model:
    """An assumed graph is read as it stands, without the --measured, --latent and --set of the model."""
    return open_model(source, argparse.Namespace(measured=[], latent=[]))


def given(options: argparse.Namespace) -> Given | None:
    if options.given is None or options.given == "graph":
        return None if options.given is None else "graph"
    return plain_model(options.given)
