"""The hook by which results reach the renderers without importing them at start-up."""

from collections.abc import Collection
from importlib import import_module


class Displayed:
    """A result whose `str` is its plain-text form, and which a notebook shows with pictures and formulas."""

    __slots__ = ()

    def _repr_mimebundle_(
        self, include: Collection[str] | None = None, exclude: Collection[str] | None = None
    ) -> dict[str, str]:
        # By name, because the renderers are a later layer than the results that they show.
        bundle: dict[str, str] = import_module("theorycheck.render.notebook").mimebundle(self)
        return {
            kind: content
            for kind, content in bundle.items()
            if (not include or kind in include) and kind not in (exclude or ())
        }
