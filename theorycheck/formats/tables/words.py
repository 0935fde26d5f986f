"""What a cell of a matrix, or its heading, is when it is not a number."""

import re
import unicodedata

from sympy.core.alphabets import greeks

from theorycheck.formats.tables.numerals import is_missing

_NO_NAME = re.compile(r"|#|Unnamed: \d+(\.\d+)?|\.\.\.\d+")
_LABEL_HEADING = re.compile(
    r"(.+[ _.])?(id|name|label)s?|(index|idx|no|nr|num|number|rn)\.?"
    r"|(row|var|variable|node|item|case|obs)[ _.]?(id|name|index|no|nr|number)?",
    re.IGNORECASE,
)
_REMARK_HEADING = re.compile(
    r"(remark|note|comment|description|status|unit|total|sum|mean|average)s?", re.IGNORECASE
)
_MONTH = (
    r"(?:jan(?:uary?|v)?|feb(?:ruary?)?|févr?|ene|gen|m[aä]r(?:ch|s|z)?|mrz|mrt|a[bpv]r(?:il)?|ma[iy]|mei"
    r"|jun[ei]?|jul[iy]?|juin|juil|aug(?:ust)?|ago|août|sep(?:t|tember)?|o[ck]t(?:ober)?|nov(?:ember)?"
    r"|d[eéi][cz](?:ember)?)"
)
_DATE = re.compile(
    rf"""(?: \d{{1,2}} [-/. ]+ {_MONTH} \.? (?: [-/ ] \d{{2,4}} )?
    | {_MONTH} [-/. ]+ \d{{1,4}}
    | \d{{1,2}} (?P<short>[-/.]) \d{{1,2}} (?P=short) (?: \d\d | \d{{4}} )
    | \d{{4}} (?P<long>[-/.]) \d{{1,2}} (?P=long) \d{{1,2}}
    | \d{{1,4}} - \d{{1,4}}
    ) (?: [ T] \d\d? : [\d:.]+ )?""",
    re.IGNORECASE | re.VERBOSE,
)
_WORD = re.compile(r"[^\W\d]\w*")
_TEXT = re.compile(r"[^\W\d]\w*([ .,:;!?'-]+\w+)*[.!?]?")
_SHORT_WORDS = frozenset({"ok", "no", "ja"})

TICKS = frozenset({"x", "y", "t", "yes", "+", "×", "✓", "✔", "✗", "✘", "•", "●", "→"})


def heading(cell: str) -> str:
    """The name in a cell, without quotes or extra spaces; empty for the fillers that tools write."""
    name = " ".join(unicodedata.normalize("NFC", cell).split())
    if len(name) > 2 and name[0] + name[-1] in ("“”", "„“", "‘’", "''"):
        name = name[1:-1]
    return "" if _NO_NAME.fullmatch(name) else name


def heads_labels(name: str) -> bool:
    """Whether a column of this name, such as "id", says which row is which."""
    return _LABEL_HEADING.fullmatch(name) is not None


def heads_remarks(name: str) -> bool:
    """Whether a column of this name, such as "Notes" or "Total", is about the entries beside it."""
    return _REMARK_HEADING.fullmatch(name) is not None


def is_date(cell: str) -> bool:
    """Whether the cell is a date, as a spreadsheet makes of 1/2, or a range. Both would pass for formulas."""
    return _DATE.fullmatch(cell) is not None


def is_word(cell: object) -> bool:
    """Whether the cell is one bare word, which a matrix would take for a symbol."""
    return isinstance(cell, str) and _WORD.fullmatch(cell) is not None and not is_missing(cell)


def is_text(cell: object) -> bool:
    """Whether the cell is a word or a phrase, and no formula."""
    if not isinstance(cell, str) or is_missing(cell) or " - " in cell:
        return False
    return _TEXT.fullmatch(cell) is not None


def is_prose(text: str) -> bool:
    """Whether text looks like language, unlike the symbols a, b1, w_X_Y and beta."""
    word = text.lower()
    is_long = len(word) > 2 and word.isalpha() and word not in greeks
    return is_long or word in _SHORT_WORDS or (" " in text and is_text(text))
