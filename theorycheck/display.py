"""The hook by which results reach the renderers without importing them at start-up."""


class Displayed:
    """A result whose `str` is its plain-text form."""

    __slots__ = ()
