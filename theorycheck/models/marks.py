"""The one table of the marks that this and other tools put on a variable, for every reader."""

import enum
import re
from collections.abc import Collection
from typing import NamedTuple

from theorycheck.core.arguments import Kind, choices
from theorycheck.core.errors import TheoryCheckError, nearest, quoted

KINDS = choices(Kind)
ROLES = ("exposure", "outcome", "adjusted", "selected")
EDGE_MARKS = ("fixed", "tied")
GAUSSIAN, GAUSSIAN_ERROR = GAUSSIAN_MARKS = ("gaussian", "gaussian_error")

_SYNONYMS = {
    "observed": ("observable", "manifest"),
    "measured": ("mismeasured",),
    "latent": ("hidden", "unobserved", "unobservable", "unmeasured", "latents"),
    "exposure": ("treatment", "exposures"),
    "outcome": ("outcomes",),
    "adjusted": (),
    "selected": ("selection",),
    GAUSSIAN: (),
    GAUSSIAN_ERROR: ("gaussianerror",),
}
_WORDS = {word: mark for mark, words in _SYNONYMS.items() for word in (mark, *words)}
# dagitty's other spellings. With a value they may as well be a user's own data.
_SHORT = {"l": "latent", "u": "latent", "e": "exposure", "o": "outcome", "a": "adjusted", "s": "selected"} | {
    "source": "exposure",
    "target": "outcome",
}
# Keys whose value is a mark: ours take nothing else, and other tools' may hold anything.
_OUR_KEYS = ("kind", "roles")
_OTHER_KEYS = ("type", "nodetype", "vartype", "variabletype", "status", "role")
_TRUTH = dict.fromkeys(("true", "t", "yes", "y", "on", "1", "1.0"), True) | dict.fromkeys(
    ("false", "f", "no", "n", "off", "0", "0.0"), False
)
_HIDDEN = re.compile("|".join(word for word, mark in _WORDS.items() if mark == "latent"), re.IGNORECASE)

# The value of an attribute that is written with none, as in `X [latent]`.
BARE = object()


class Mark(NamedTuple):
    """A kind, role or Gaussian mark that a variable has, or lacks. `doubt` is for a reading to be seen."""

    word: str
    holds: bool = True
    doubt: str = ""


def mark_named(word: str) -> str | None:
    """The mark that `word` spells out, in any letter case."""
    return _WORDS.get(word.lower())


def speaks_of_hiding(text: str) -> bool:
    return _HIDDEN.search(text) is not None


def read_marks(key: str, value: object) -> list[Mark] | None:
    """What an attribute says about its variable, or None if it is no mark."""
    plain = re.sub(r"[-_. ]", "", key.lower())
    if value is not BARE and plain in (*_OUR_KEYS, *_OTHER_KEYS):
        return _named_by_value(key, plain, value)
    word = _WORDS.get(plain.removeprefix("is")) or _SHORT.get(plain)
    if word is None:
        return None
    if value is BARE:
        return [Mark(word)]
    if not (text := _text(value)):
        return []
    holds = _TRUTH.get(text)
    if holds is None:
        if plain in _SHORT or word in ROLES:
            return None
        raise TheoryCheckError(f"{quoted(key)} takes no value but yes or no, and is given {quoted(value)}")
    if word == "observed":
        # DoWhy writes observed=yes on all that is not hidden, which may yet be measured with error.
        return [Mark("latent", not holds)]
    if plain in _SHORT and holds:
        return [Mark(word, True, f"the attribute {quoted(key)} was read as dagitty's mark for {word}")]
    if word == "measured" and not holds:
        doubt = f"{quoted(key)} is false, which was read as free of error; mark a hidden variable latent"
        return [Mark(word, False, doubt)]
    return [Mark(word, holds)]


def read_edge_mark(key: str, value: object) -> bool | str:
    """Whether an edge is fixed or tied, or else the label of its tie."""
    text = "true" if value is BARE else _text(value) or "false"
    if key == "tied" and text not in ("true", "false", "yes", "no"):
        return str(value)
    if text not in _TRUTH:
        raise TheoryCheckError(
            f"'fixed' takes no value but yes or no, and is given {quoted(value)}: write [beta=2, fixed]"
        )
    return _TRUTH[text]


def unknown_mark(word: str, role: str = "mark") -> TheoryCheckError:
    match = nearest(word, _WORDS)
    hint = f"did you mean {quoted(match)}?" if match else f"the marks are {', '.join(_SYNONYMS)}"
    return TheoryCheckError(f"unknown {role} {quoted(word)}: {hint}")


def _named_by_value(key: str, plain: str, value: object) -> list[Mark] | None:
    several = isinstance(value, Collection) and not isinstance(value, str)
    texts = list(map(_text, value)) if several else [_text(value)]  # type: ignore[call-overload]
    words = " ".join(sorted(texts) if isinstance(value, set | frozenset) else texts).replace(",", " ").split()
    if unknown := [word for word in words if word not in _WORDS]:
        if plain in _OUR_KEYS:
            raise unknown_mark(unknown[0], plain.removesuffix("s"))
        return None
    if "measured" in words and plain not in _OUR_KEYS:
        if plain == "nodetype":  # Tetrad's and causal-learn's word for all that is not latent.
            return [Mark("latent", False)]
        raise TheoryCheckError(
            f"{quoted(key)} is 'measured', which some tools say for observed: "
            "write kind=observed, or kind=measured if it is seen only with error"
        )
    return [Mark(_WORDS[word]) for word in words]


def _text(value: object) -> str:
    """A value in lower case; empty if it is missing, as in a column that only some nodes fill."""
    text = str(value.name if isinstance(value, enum.Enum) else value).strip().lower()
    return "" if value is None or text in ("nan", "na", "<na>") else text
