"""What a reader met and could not be sure of, kept until the whole graph shows what needs saying."""

import difflib
import unicodedata
from collections.abc import Collection, Iterator

from theorycheck.core import limits
from theorycheck.core.errors import TheoryCheckError, listed, quoted
from theorycheck.models.constraints import Kinds
from theorycheck.models.marks import KINDS, mark_named, speaks_of_hiding
from theorycheck.models.names import name_text
from theorycheck.models.provenance import notice_for

_MEANINGFUL = ("beta", "kind", "hidden", "unobserved", *KINDS)
# Each draws a notice of its own.
_MOST_IGNORED = 100
# How like a meaningful key another must be to pass for a slip: "betta" does, and "label" does not.
_LIKENESS = 0.75


class Doubts:
    """Attributes that were ignored, and words that may not be variables. A place is anything that prints."""

    def __init__(self) -> None:
        self._ignored: dict[str, object] = {}
        self._hints: dict[str | None, tuple[object, str]] = {}
        self._carried: dict[str, None] = {}
        self._words: dict[str, object] = {}
        self._unbracketed: dict[str, object] = {}

    def ignore(self, key: str, place: object) -> None:
        """An attribute that is not understood, and so might have changed the model."""
        self._ignored.setdefault(key, place)
        limits.enforce(len(self._ignored), _MOST_IGNORED, "kinds of unknown attribute")

    def caption(self, text: str, place: object, name: str | None = None) -> None:
        """Text that only decorates a variable, or with no `name` the graph, but may call it hidden."""
        if notice := notice_for(text):
            self._carried[notice] = None
        elif speaks_of_hiding(text) and not speaks_of_hiding(name or ""):
            self._hints.setdefault(name, (place, text))

    def word(self, name: str, place: object, *, crowded: bool) -> None:
        """A name that may be a word of a title or a remark. It is `crowded` if it shares its line."""
        self._words.setdefault(name, place)
        if crowded and mark_named(name) in KINDS:
            self._unbracketed.setdefault(name, place)

    def notices(self, kinds: Kinds, used: Collection[str]) -> Iterator[str]:
        """`used` are the variables that an edge or a mark shows to be meant."""
        for name, place in self._unbracketed.items():
            if name not in used:
                raise TheoryCheckError(
                    f"{place}: {quoted(name)} would be a variable with no edge. A mark goes in square "
                    f"brackets, as in U [{name}]; a variable of that name goes in double quotes"
                )
        yield from self._carried
        if stray := [name for name in self._words if name not in used]:
            yield (
                f"{self._words[stray[0]]}: read as variables with no edge: "
                f"{listed(list(map(name_text, stray)), 20)}. If they are words of a title or a remark, "
                "start its line with #"
            )
        for key, place in self._ignored.items():
            meant = difflib.get_close_matches(key.lower()[:20], _MEANINGFUL, n=1, cutoff=_LIKENESS)
            meant = ["beta"] if key.lower().startswith("coef") else meant
            hint = f": did you mean {quoted(meant[0])}?" if meant and meant[0] != key else ""
            yield f"{place}: the attribute {quoted(key)} has no meaning here and is ignored{hint}"
        for subject, (place, text) in self._hints.items():
            if "latent" not in (kinds.values() if subject is None else [kinds[subject]]):
                whom = "any variable" if subject is None else name_text(subject)
                yield f"{place}: {quoted(text)} does not make {whom} latent; the mark latent does"
        yield from _look_alikes(kinds)


def _look_alikes(names: Collection[str]) -> Iterator[str]:
    seen: dict[str, str] = {}
    for name in names:
        first = seen.setdefault(" ".join(unicodedata.normalize("NFC", name).split()), name)
        if first != name:
            yield f"{first!a} and {name!a} look alike, but are two variables"
