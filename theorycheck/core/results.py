"""What every result shares: a version and a kind on its JSON, one layout, and a view in notebooks."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields, is_dataclass
from typing import Any, ClassVar, Literal

from theorycheck.core.blocks import Block, Paragraph, as_text
from theorycheck.core.errors import printable

RESULT_FORMAT = 1
_SHOWN_NOTICES = 50

# No witness has one of these for its kind.
ResultKind = Literal[
    "verdict",
    "comparison",
    "verification",
    "report",
    "known_report",
    "effect",
    "effects",
    "quantity",
    "holds",
    "implied",
    "implications",
    "remedy",
    "remedies",
    "class",
    "twin_search",
    "exceptions",
    "model",
    "dual",
    "matrix",
    "blocks",
    "entry",
    "search",
    "census",
    "audit",
    "audited_claim",
    "recovery",
    "fit",
    "given_fit",
    "effect_estimate",
    "given_effect",
    "quantity_estimate",
    "separation",
    "simulation",
    "score",
]

Json = dict[str, Any]
# What `__reduce__` gives: a class, and the arguments that make the object again.
Recipe = tuple[Any, ...]

# The content of a notebook's output, by MIME type.
Bundle = dict[str, str]

# Gives the outputs of a result: several if its pictures are to stand apart, and otherwise one.
View = Callable[[Any, bool], list[Bundle]]

_views: list[View] = []


def versioned(kind: ResultKind, data: Mapping[str, Any]) -> Json:
    """The JSON of a result, with the version of its format and its kind first."""
    return {"format": RESULT_FORMAT, "kind": kind} | dict(data) | {"kind": kind}


def as_data(value: Any) -> Any:
    """Results, records, tuples and arrays as JSON has them. It has no infinity or NaN, so those are null."""
    if hasattr(value, "to_dict"):
        return value.to_dict()
    if is_dataclass(value):
        return attributes(value, *(part.name for part in fields(value)))
    if isinstance(value, list | tuple):
        return list(map(as_data, value))
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value.tolist() if hasattr(value, "tolist") else value


def attributes(result: object, *names: str) -> Json:
    """The JSON of some attributes, under their own names."""
    return {name: as_data(getattr(result, name)) for name in names}


def notice_lines(notices: Sequence[str]) -> list[str]:
    """A model's notices as a result prints them."""
    lines = [f"Notice: {printable(notice)}" for notice in notices[:_SHOWN_NOTICES]]
    if len(notices) > _SHOWN_NOTICES:
        lines.append(f"The JSON lists all {len(notices):,} notices.")
    return lines


def notice_blocks(notices: Sequence[str]) -> list[Block]:
    """In full size, since a notice can change what a verdict is about."""
    return list(map(Paragraph, notice_lines(notices)))


def register_view(view: View) -> None:
    """Let a later layer say what a notebook shows for a result."""
    _views.append(view)


class Result:
    """A result whose `str` is its plain-text form, and which a notebook shows with pictures and formulas."""

    __slots__ = ()

    def _repr_mimebundle_(self, **_: object) -> Bundle:
        """IPython itself drops the types that are not to be included."""
        return _views[-1](self, False)[0]

    def _ipython_display_(self) -> None:
        """Jupyter's export to HTML keeps a picture only if it is an output of its own."""
        from IPython import display

        for bundle in _views[-1](self, True):
            display.publish_display_data(bundle)  # type: ignore[no-untyped-call]


class LaidOut(Result):
    """A result with one layout for every format. `kind` is that of its JSON."""

    kind: ClassVar[ResultKind]

    def blocks(self) -> list[Block]:
        """The layout that the terminal, the notebook, LaTeX and Markdown share."""
        raise NotImplementedError

    def __str__(self) -> str:
        return as_text(self.blocks())
