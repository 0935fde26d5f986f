"""What is dagitty's alone: the text that it opens, and its old format of two blocks."""

import re
from itertools import compress, product
from urllib.parse import unquote

from theorycheck.core.errors import TheoryCheckError
from theorycheck.models.assembly import Assembly
from theorycheck.models.language.places import placed
from theorycheck.models.marks import BARE
from theorycheck.models.model import Model, contents_of
from theorycheck.models.names import string_text
from theorycheck.models.provenance import remarks
from theorycheck.models.text import statements, wrapped

_NEW_SYNTAX = re.compile(r'^[^#\n]*?[{\[<>;"→←↔⟶⟵⟷]', re.MULTILINE)
_POSITION = re.compile(r"(?<!\S)@[-+\d.e]+,[-+\d.e]+(?!\S)")
_STATUS = re.compile(r"\d+|\d*[EOAUS]+")

_Rows = list[tuple[int, list[str]]]


def dagitty_text(model: Model) -> str:
    """Stricter than `str(model)`: every variable is listed, and only ASCII names go unquoted."""
    contents = contents_of(model)
    lines = statements(contents, for_dagitty=True)
    # Earlier releases refuse a comment on the graph, so it goes on a variable.
    for name, remark in product(model.variables[:1], remarks(model.notices)):
        lines.append(f"{string_text(name)} [comment={string_text(remark)}]")
    return wrapped(lines, contents, loops=bool(model.loops), indent="") + "\n"


def is_old_dagitty(text: str) -> bool:
    """Whether the text has lines such as `X E @0,1`, then an empty line, then more, and no arrow."""
    if _NEW_SYNTAX.search(text):
        return False
    variables, edges = _blocks(text)
    described = [words for _, words in variables if len(words) > 1]
    is_declared = bool(described) and all(_STATUS.fullmatch(words[-1]) for words in described)
    return is_declared and bool(edges or _POSITION.search(text))


def read_old_dagitty(text: str) -> Assembly:
    """A line for each variable and its status, then one for each parent and its children, or a 0/1 matrix."""
    variables, rows = _blocks(text)
    parts, lines = Assembly(), text.split("\n")
    names = parts.kinds
    for number, words in variables:
        with placed(place := f"line {number}"):
            *pieces, status = words if len(words) > 1 else [*words, "1"]
            name = parts.add_variable(unquote(" ".join(pieces)))
            if position := _POSITION.search(lines[number - 1].partition("#")[0]):
                parts.looks.take(name, "pos", position[0][1:])
            for letter in status.lstrip("0123456789"):
                parts.describe(name, letter, BARE, place)
    is_matrix = all(word in ("0", "1") for _, words in rows for word in words) and not {"0", "1"} <= {*names}
    if rows and is_matrix and {len(rows), *(len(words) for _, words in rows)} != {len(names)}:
        raise TheoryCheckError(
            f"line {rows[0][0]}: in dagitty's old format, the matrix has a row and a column "
            f"for each of the {len(names):,} variables above it"
        )
    order, edges = iter(names), {}
    for number, words in rows:
        found = [next(order), *compress(names, map(int, words))] if is_matrix else map(unquote, words)
        with placed(f"line {number}, read as dagitty's old format"):
            parent, *children = map(parts.known, found)
        edges.update({(parent, child): number for child in children})
    for edge, number in edges.items():
        with placed(f"line {number}"):
            # The lists write a hidden common cause as an edge each way.
            parts.connect(edge, None, bidirected=edge[::-1] in edges and not is_matrix)
    return parts


def _blocks(text: str) -> tuple[_Rows, _Rows]:
    """The words of the lines before and after the first empty line, without positions and comments."""
    first: _Rows = []
    second: _Rows = []
    current = first
    for number, line in enumerate(_POSITION.sub("", text.lstrip("\ufeff")).split("\n"), 1):
        if words := line.partition("#")[0].split():
            current.append((number, words))
        elif first and "#" not in line:
            current = second
    return first, second
