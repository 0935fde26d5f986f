"""What every refusal looks like."""

import difflib
from collections.abc import Iterable, Sequence


class TheoryCheckError(ValueError):
    """The base of every error that a user's input can cause."""


class LimitError(TheoryCheckError):
    """The input, or the work that it needs, is past a documented limit."""


def printable(text: str) -> str:
    """`text` with control characters spelled out, so that it cannot drive a terminal."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def quoted(value: object, width: int = 60) -> str:
    """A user's value as an error message shows it: quoted, harmless and short."""
    text = str(value)
    return f"'{printable(text[:width])}{'...' if len(text) > width else ''}'"


def listed(names: Sequence[str], most: int = 8) -> str:
    """Names joined by commas, saying how many are left out."""
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def nearest(name: str, known: Iterable[str]) -> str | None:
    """The known name that `name` is most likely a slip for."""
    by_lower_case = {candidate.lower(): candidate for candidate in known}
    matches = difflib.get_close_matches(name.lower()[:100], by_lower_case, n=1, cutoff=0.5)
    return by_lower_case[matches[0]] if matches else None


def unknown_name(name: object, known: Iterable[str], role: str = "variable") -> TheoryCheckError:
    """The error for a name that is not among `known`, suggesting the nearest."""
    names = list(known)
    if (match := nearest(str(name), names)) is not None:
        hint = f"did you mean {quoted(match)}?"
    else:
        hint = f"the choices are {printable(listed(names))}" if names else "there are none"
    return TheoryCheckError(f"unknown {role} {quoted(name)}: {hint}")
