"""The models that a command's arguments name."""

import argparse
import os
from collections.abc import Sequence
from typing import Any, Literal

from theorycheck.core.errors import TheoryCheckError, nearest, quoted, unknown_name
from theorycheck.core.files import read_text
from theorycheck.formats.graphs.examples import EXAMPLES, example_key
from theorycheck.formats.graphs.language import parse
from theorycheck.formats.graphs.reading import has_formulas, read
from theorycheck.models.model import Model


def lavaan_options(source: str, options: argparse.Namespace) -> dict[str, object] | None:
    """What --lavaan gives. Of a command's several models, it is for those that have formulas."""
    if options.lavaan is None:
        return None
    chosen: dict[str, object] = {}
    for key, value in options.lavaan:
        if chosen.setdefault(key, value) != value:
            raise TheoryCheckError(f"--lavaan gives {quoted(key)} two values")
    named = [
        getattr(options, key, None) for key in ("model", "first", "second", "graph", "given", "containing")
    ]
    sources = [each for each in (*named, *getattr(options, "models", ())) if each]
    takers = [each for each in sources if os.path.isfile(each) and has_formulas(read_text(each))]
    takers = takers or [each for each in sources if each == "-"] or sources
    return chosen if source in takers else None


def open_model(source: str, options: argparse.Namespace, **reading: Any) -> Model:
    """A file wins over a built-in example of the same name. `reading` replaces --measured and --latent."""
    reading = {kind: getattr(options, kind, []) for kind in ("measured", "latent")} | reading
    reading["lavaan"] = lavaan_options(source, options)
    if not os.path.isfile(source) and example_key(source) in EXAMPLES:
        return parse(EXAMPLES[example_key(source)][1], **reading)
    if source == "-" or os.path.exists(source) or ".xlsx#" in source:
        return read(source, **reading)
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


def plain_model(source: str, options: argparse.Namespace) -> Model:
    """An assumed graph is read as it stands, without the --measured, --latent and --set of the model."""
    return open_model(source, options, measured=[], latent=[])


def given(options: argparse.Namespace) -> Literal["graph"] | Model | None:
    if options.given is None or options.given == "graph":
        return None if options.given is None else "graph"
    return plain_model(options.given, options)
