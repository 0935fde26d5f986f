"""The models that a command's arguments name."""

import os
from argparse import Namespace
from typing import Any, Literal

from theorycheck.core.errors import TheoryCheckError, nearest, quoted, unknown_name
from theorycheck.core.files import read_text
from theorycheck.formats.graphs.examples import EXAMPLES, example_key
from theorycheck.formats.graphs.language import parse
from theorycheck.formats.graphs.reading import has_formulas, read
from theorycheck.models.model import Model


def _one_each(pairs: list[tuple[str, Any]], flag: str) -> dict[str, Any]:
    values = dict(pairs)
    for key, value in pairs:
        if values[key] != value:
            raise TheoryCheckError(f"{flag} gives {quoted(key)} two values")
    return values


def lavaan_options(source: str, options: Namespace) -> dict[str, object] | None:
    """What --lavaan gives. Of a command's several models, it is for those that have formulas."""
    if options.lavaan is None:
        return None
    chosen = _one_each(options.lavaan, "--lavaan")
    named = map(vars(options).get, ("model", "first", "second", "graph", "given", "containing"))
    sources = list(filter(None, (*named, *getattr(options, "models", ()))))
    takers = [each for each in sources if os.path.isfile(each) and has_formulas(read_text(each))]
    takers = takers or [each for each in sources if each == "-"] or sources
    return chosen if source in takers else None


def open_model(source: str, options: Namespace, **reading: Any) -> Model:
    """A file wins over a built-in example of the same name. `reading` replaces --measured and --latent."""
    reading = {kind: getattr(options, kind, []) for kind in ("measured", "latent")} | reading
    reading["lavaan"] = lavaan_options(source, options)
    if not os.path.isfile(source) and (example := EXAMPLES.get(example_key(source))):
        return parse(example[1], **reading)
    if source == "-" or os.path.exists(source) or ".xlsx#" in source:
        return read(source, **reading)
    if "->" in source:
        hint = "to give a model as text, pipe it in and name it -"
    elif not os.path.dirname(source) and (match := nearest(source, EXAMPLES)):
        hint = f"did you mean the example {quoted(match)}?"
    else:
        hint = f"the examples are {', '.join(EXAMPLES)}"
    raise TheoryCheckError(f"{quoted(source, 300)} is no file and no built-in example: {hint}")


def with_values(models: list[Model], options: Namespace) -> list[Model]:
    """Each model with the values that --set gives to its own symbols."""
    if not (values := _one_each(options.set, "--set")):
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


def load_models(sources: list[str], options: Namespace) -> list[Model]:
    if sources.count("-") > 1:
        raise TheoryCheckError("only one of the models can come from standard input")
    return with_values([open_model(source, options) for source in sources], options)


def load_model(options: Namespace) -> Model:
    return load_models([options.model], options)[0]


def plain_model(source: str, options: Namespace) -> Model:
    """An assumed graph is read as it stands, without the --measured, --latent and --set of the model."""
    return open_model(source, options, measured=[], latent=[])


def given_graph(options: Namespace) -> Literal["graph"] | Model | None:
    """What --given names, as `check` takes it."""
    return options.given if options.given in (None, "graph") else plain_model(options.given, options)
