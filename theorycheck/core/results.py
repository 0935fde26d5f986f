"""What every result shares: a version on its JSON, and a view in notebooks."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, Literal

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
    "separation",
    "simulation",
    "score",
]

# The content of a notebook's output, by MIME type.
Bundle = dict[str, str]

_views: list[Callable[[Any], Bundle]] = []


def versioned(kind: ResultKind, data: Mapping[str, Any]) -> dict[str, Any]:
    """The JSON of a result, with the version of its format and its kind first."""
    return {"format": RESULT_FORMAT, "kind": kind} | dict(data) | {"kind": kind}


def notice_lines(notices: Sequence[str]) -> list[str]:
    """A model's notices as a result prints them."""
    lines = [f"Notice: {printable(notice)}" for notice in notices[:_SHOWN_NOTICES]]
    if len(notices) > _SHOWN_NOTICES:
        lines.append(f"The JSON lists all {len(notices):,} notices.")
    return lines


def register_view(view: Callable[[Any], Bundle]) -> None:
    """Let a later layer add to what a notebook shows for a result."""
    _views.append(view)


class Result:
    """A result whose `str` is its plain-text form, and which a notebook shows with pictures and formulas."""

    __slots__ = ()

    def _repr_mimebundle_(
        self, include: Collection[str] | None = None, exclude: Collection[str] | None = None
    ) -> Bundle:
        return {
            kind: content
            for view in _views
            for kind, content in view(self).items()
            if (not include or kind in include) and kind not in (exclude or ())
        }
