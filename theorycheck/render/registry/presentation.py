"""What the registry holds for one type of result."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from theorycheck.core.results import Bundle
from theorycheck.models.model import Model
from theorycheck.render.derive.derivation import Origin
from theorycheck.render.draw.drawing import Drawing
from theorycheck.render.html.markup import SHOWN_ROWS, described
from theorycheck.render.tables.table import Table

Shown = TypeVar("Shown")


@dataclass(frozen=True)
class Presentation(Generic[Shown]):
    """The forms of the results of one type, each as a function of the result.

    `models` are those that a result stands for: `draw` takes them all, and `derive` the first. `picture` is
    for a result that has more to show than its models, and `latex` for one that is typeset neither as
    `tables` nor as a picture.
    """

    kind: type[Shown]
    models: Callable[[Shown], Iterable[Model | None]] = lambda _: ()
    origin: Callable[[Shown], Origin] = lambda _: Origin()
    picture: Callable[[Shown], Drawing | None] = lambda _: None
    notebook: Callable[[Shown], Bundle] = lambda _: {}
    json: Callable[[Shown], Mapping[str, Any]] | None = None
    tables: Callable[[Shown], Sequence[Table]] | None = None
    latex: Callable[[Shown], str] | None = None
    # Whether `latex` is running text, or else a formula.
    is_prose: bool = False
    # Whether the format "latex" gives the picture although there are `tables`.
    is_picture: bool = False


def as_html(view: Callable[[Shown], str]) -> Callable[[Shown], Bundle]:
    return lambda result: {"text/html": f"<div>{view(result)}</div>"}


def as_table(table: Callable[[Shown], Table], most: int = SHOWN_ROWS) -> Callable[[Shown], Bundle]:
    return as_html(lambda result: described(table(result), most))


def as_math(view: Callable[[Shown], str]) -> Callable[[Shown], Bundle]:
    return lambda result: {"text/latex": f"$\\displaystyle {latex}$"} if (latex := view(result)) else {}
