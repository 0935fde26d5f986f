"""That a model is an estimate, and the warnings of its fit, carried through the files that hold it.

A file states each as a remark: in a `#` line above the graph, or in a `comment` attribute for dagitty, which
has no comments, and for DOT. A model that is read from it has each as a notice.
"""

import re
from collections.abc import Iterable, Iterator

from theorycheck.core.errors import printable

ESTIMATED = "estimated from data"
_WARNING = "warning: "
_TAKEN_AS_EXACT = (
    "this model was estimated from data. An answer about it takes its graph and weights as exact, "
    "and says nothing of whether they are right"
)
_CARRIED = "this model came with a warning: "
# The first line of a printed fit.
_HEADLINE = re.compile(r"(?:SEM-ME|SEM-UR|Mixed model|the given graph) fitted to [\d,]+ rows\b")


def notice_for(remark: str) -> str | None:
    """The notice that a file's remark draws, if it is one of these."""
    if remark == ESTIMATED or _HEADLINE.match(remark):
        return _TAKEN_AS_EXACT
    return _CARRIED + printable(remark.removeprefix(_WARNING)) if remark.startswith(_WARNING) else None


def heading_notices(text: str) -> Iterator[str]:
    """Those that the `#` lines at the top of a text draw."""
    for line in re.finditer(r"[^\s\ufeff].*", text):
        if not line[0].startswith("#"):
            return
        if notice := notice_for(line[0][1:].strip()):
            yield notice


def notices_for(warnings: Iterable[str], *, is_estimate: bool) -> list[str]:
    carried = [_CARRIED + warning for warning in warnings]
    return [_TAKEN_AS_EXACT, *carried] if is_estimate else carried


def remarks(notices: Iterable[str]) -> list[str]:
    """What to write in a file so that these of a model's notices come back."""
    return [
        ESTIMATED if notice == _TAKEN_AS_EXACT else printable(_WARNING + notice.removeprefix(_CARRIED))
        for notice in dict.fromkeys(notices)
        if notice == _TAKEN_AS_EXACT or notice.startswith(_CARRIED)
    ]
