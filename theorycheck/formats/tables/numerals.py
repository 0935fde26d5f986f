"""What the text of a cell says: a number as people and spreadsheets write it, nothing, or a heading."""

import re
import unicodedata
from collections.abc import Sequence

_MISSING = frozenset(
    {
        "",
        "na",
        "n/a",
        "n.a.",
        "#n/a",
        "<na>",
        "nan",
        "-nan",
        "null",
        "none",
        "missing",
        "?",
        ".",
        "*",
        "-",
        "--",
    }
)
_DECIMAL = re.compile(r"[-+]?(?:(?:[0-9]+\.[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|[0-9]+[eE][-+]?[0-9]+)")
_NOT_FINITE = re.compile(r"[-+]?(?:nan|inf|infinity)", re.IGNORECASE | re.ASCII)
_NO_NAME = re.compile(r"|#|Unnamed: \d+(\.\d+)?|\.\.\.\d+")
_LABEL_HEADING = re.compile(
    r"(.+[ _.])?(id|name|label)s?|(index|idx|no|nr|num|number|rn)\.?"
    r"|(row|var|variable|node|item|case|obs)[ _.]?(id|name|index|no|nr|number)?",
    re.IGNORECASE,
)
_SIGNS = str.maketrans("−–—－\xa0\u202f\u2009’．０１２３４５６７８９", "----   '.0123456789")


def _written_with(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"(?:\d+|[1-9]\d{{0,2}}([{thousands} '])\d{{3}}(?:\1\d{{3}})*)"
    body = rf"(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[ed][-+]?\d+)?"
    return re.compile(rf"[-+]?(?:{body}|inf|infinity)", re.ASCII | re.IGNORECASE)


_STYLES = {".": _written_with(".", ","), ",": _written_with(",", ".")}


def is_missing(cell: object) -> bool:
    """Whether the cell is empty, None, NaN or pandas' NA, or holds a usual mark for a missing value."""
    return str(cell).translate(_SIGNS).lower() in _MISSING


def is_not_finite(cell: str) -> bool:
    """Whether `float` reads the cell as NaN or an infinity, which a formula would take for a symbol."""
    return _NOT_FINITE.fullmatch(cell.strip()) is not None


def decimal_marks(cell: str) -> str:
    """The decimal marks with which the cell reads as a number: none, one or both."""
    text = cell.translate(_SIGNS)
    return "".join(mark for mark, style in _STYLES.items() if style.fullmatch(text))


def is_number(cell: str) -> bool:
    """Whether the cell is a number in some convention."""
    return bool(decimal_marks(cell))


def is_value(cell: str) -> bool:
    return is_number(cell) or is_missing(cell)


def is_decimal(cell: str) -> bool:
    """Whether the cell is a float as Python writes one, with a point or an exponent."""
    return _DECIMAL.fullmatch(cell.strip()) is not None


def are_plain(cells: Sequence[str], mark: str = ".") -> bool:
    """A quick screen of a column: if `float` accepts such cells, it reads them rightly."""
    return re.fullmatch(f"[-+{mark}0-9eE]*", "".join(cells)) is not None


def plain(cell: str, decimal: str) -> str:
    """A number written with the mark `decimal`, as Python writes it; any other cell with plain signs."""
    text = cell.translate(_SIGNS)
    if not _STYLES[decimal].fullmatch(text):
        return text
    thousands = "," if decimal == "." else "."
    return re.sub(f"[{thousands} ']", "", text).replace(",", ".").lower().replace("d", "e")


def heading(cell: str) -> str:
    """The name in a cell, without quotes or extra spaces; empty for the fillers that tools write."""
    name = " ".join(unicodedata.normalize("NFC", cell).split())
    if len(name) > 2 and name[0] + name[-1] in ("“”", "„“", "‘’", "''"):
        name = name[1:-1]
    return "" if _NO_NAME.fullmatch(name) else name


def heads_labels(name: str) -> bool:
    """Whether a column of this name, such as "id", says which row is which."""
    return _LABEL_HEADING.fullmatch(name) is not None
