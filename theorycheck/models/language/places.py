"""Places in a text, and the bounds on reading one."""

from typing import NamedTuple

from theorycheck.core import limits
from theorycheck.core.errors import TheoryCheckError

# A text may repeat an edge or a mark, so the work of reading it is limited as well as the result.
MOST_MENTIONS = 4 * limits.EDGES
MENTIONS = "mentions of variables, edges and attributes"


def repeated(pattern: str) -> str:
    """A regular expression for any number of `pattern`, which gives none back.

    Python 3.11.2 mismatches a group with a possessive quantifier, so this is an atomic group. It goes in
    batches, since an atomic group holds memory for every repeat until it ends.
    """
    return f"(?>(?:(?>(?:{pattern}){{1,1000}}))*)"


class Place(NamedTuple):
    """A place in a text, whose line is counted only if it is printed."""

    text: str
    offset: int

    def __str__(self) -> str:
        line = self.text.count("\n", 0, self.offset) + 1
        column = self.offset - self.text.rfind("\n", 0, self.offset)
        return f"line {line}, column {column}"


class placed:
    """Add the place to an error that does not know it. A class, as a generator is slow in a reader's loop."""

    def __init__(self, place: object) -> None:
        self.place = place

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: object, trace: object) -> None:
        if isinstance(error, TheoryCheckError) and self.place is not None:
            error.args = (f"{self.place}: {error}",)
