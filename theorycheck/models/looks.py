"""Where a model's variables are drawn, and what is written on them. Verdicts and equality ignore it."""

import math
from collections.abc import Container, Mapping
from typing import Any, NamedTuple

from theorycheck.core import limits
from theorycheck.core.errors import TheoryCheckError, quoted
from theorycheck.core.results import Json
from theorycheck.models.names import string_text

# To the right and downward, as in dagitty.
Position = tuple[float, float]
Positions = Mapping[str, Position]
LOOK_KEYS = ("pos", "math")
# Past this, a pixel is lost in a float's rounding.
_FARTHEST = 1e9


def _position(value: Any) -> Position | None:
    """Two numbers, or text such as "1,2"; Graphviz ends a pinned one with "!"."""
    try:
        x, y = map(float, value.removesuffix("!").split(",") if isinstance(value, str) else value)
    except (TypeError, ValueError, OverflowError):
        return None
    return (x + 0.0, y + 0.0) if math.hypot(x, y) < _FARTHEST else None


class Looks(NamedTuple):
    positions: dict[str, Position]
    labels: dict[str, str]

    def take(self, name: str, key: str, value: object, *, upward: bool = False) -> bool:
        """Take a variable's `pos` or `math`, and say whether it was one. With `upward`, y grows that way."""
        if key == "pos" and (position := _position(value)) is not None:
            self.positions[name] = _turned(position, upward)
            return True
        if key != "math":
            return False
        if not isinstance(value, str) or not value.isprintable():
            raise TheoryCheckError(f'a label is one line of text, such as math="X*", not {quoted(value)}')
        limits.enforce(len(value), limits.NAME_LENGTH, "characters in a label")
        self.labels.pop(name, None)
        if value.strip():
            self.labels[name] = value.strip()
        return True

    def data(self, name: str, *, upward: bool = False) -> Json:
        """A variable's attributes, as `take` reads them."""
        position = {"pos": _turned(self.positions[name], upward)} if name in self.positions else {}
        return position | ({"math": self.labels[name]} if name in self.labels else {})

    def attributes(self, name: str, *, upward: bool = False) -> list[str]:
        """The same, in the model language or DOT."""
        data = self.data(name, upward=upward)
        if "pos" in data:
            data["pos"] = ",".join(repr(number).removesuffix(".0") for number in data["pos"])
        return [f"{key}={string_text(text)}" for key, text in data.items()]

    def kept(self, names: Container[str]) -> "Looks":
        """A copy, for those variables alone."""
        return Looks(
            {name: position for name, position in self.positions.items() if name in names},
            {name: label for name, label in self.labels.items() if name in names},
        )


def _turned(position: Position, upward: bool) -> Position:
    return (position[0], 0.0 - position[1]) if upward else position


PLAIN = Looks({}, {})
