"""From a result to its forms."""

from collections.abc import Iterator
from typing import Any

from theorycheck.models.model import Model
from theorycheck.render.registry import checks
from theorycheck.render.registry.presentation import Presentation

UNKNOWN = Presentation(object)


def presentations() -> Iterator[Presentation[Any]]:
    """The registry, loaded only as far as it is read, so that showing a model imports no numeric code."""
    yield from checks.PRESENTATIONS
    from theorycheck.render.registry import searches

    yield from searches.PRESENTATIONS
    from theorycheck.render.registry import estimates

    yield from estimates.PRESENTATIONS


def presentation_of(result: object) -> Presentation[Any]:
    """That of the nearest registered type, so that a subclass never shows only what its base has."""
    nearest = (found for kind in type(result).__mro__ for found in presentations() if found.kind is kind)
    return next(nearest, UNKNOWN)


def models_of(result: object) -> Iterator[Model]:
    """The models that a result stands for, lazily: a class can have a great many."""
    return (model for model in presentation_of(result).models(result) if model is not None)
