"""Models from files, whose format is told by their content."""

import re
from collections.abc import Callable, Iterable
from functools import partial
from itertools import islice
from typing import NoReturn

from theorycheck.arguments import FilePath, MatrixOrientation, Name, flag
from theorycheck.errors import TheoryCheckError, printable
from theorycheck.files import decode, read_bytes
from theorycheck.formats.graphs.dagitty import is_old_dagitty
from theorycheck.formats.graphs.dot import is_dot, read_dot
from theorycheck.formats.graphs.foreign import ORIENTATION_HELP, without_weights
from theorycheck.formats.graphs.gml import is_gml, read_gml
from theorycheck.formats.graphs.language import parse
from theorycheck.formats.graphs.lavaan import is_lavaan, read_lavaan
from theorycheck.formats.graphs.model_json import is_json, read_json
from theorycheck.formats.graphs.tetrad import is_tetrad, read_tetrad
from theorycheck.formats.tables.numerals import is_number
from theorycheck.models.language.places import placed
from theorycheck.models.model import Model

_BINARY_TABLES = (b"\x93NUMPY", b"PK\x03\x04")
_SIGN_OF_A_GRAPH = re.compile(r'[{>→←↔⟶⟵⟷]|<[-−–]|[\w"\x27] *+(?:--|@-|-@|—)|\w +[-−–] +[^\W\d]|\[\s*[^\W\d]')
_COMMENT = re.compile(r"^[^\S\n]*+#.*", re.MULTILINE)
# Text copied from Markdown keeps its fences.
_FENCE = re.compile(r"^```\w*+[ \t]*+$", re.MULTILINE)
# Enough to tell a table from a list of variables.
_ROWS_SEEN = 100


def read(
    path: FilePath,
    *,
    measured: Iterable[Name] = (),
    latent: Iterable[Name] = (),
    orientation: MatrixOrientation | None = None,
    weights: bool | None = None,
    feedback: bool = False,
) -> Model:
    """The model in a file of the model language, dagitty, lavaan, DOT, GML, Tetrad or JSON, or a matrix.

    Parameters
    ----------
    path : str or path
        The file, whose content tells its format, or "-" for standard input.
    measured, latent : iterable of names
        Further variables of these kinds, among those that the file mentions.
    orientation : {"parent-child", "child-parent"}, optional
        Says that the file is an adjacency matrix, and which way it runs, as in `from_adjacency`.
    weights : bool, optional
        True takes DOT labels, and the ones of a 0/1 matrix, for weights. False gives every edge a symbol
        of its own, unless it is fixed or constrained.
    feedback : bool
        Allow loops in an adjacency matrix. The other formats say so themselves.

    Returns
    -------
    Model
        Its `notices` name whatever was ignored or may have been misread.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("wage.dot").write_text('digraph { ability [observed="no"]; ability -> wage }')
    >>> tc.read("wage.dot")
    tc.parse('ability [latent]; ability -> wage')
    """
    weights = None if weights is None else flag(weights, "weights")
    source = "standard input" if path == "-" else printable(str(path))
    if orientation is not None:
        # These need NumPy, which reading a graph does not.
        from theorycheck.formats.graphs.adjacency import from_adjacency
        from theorycheck.formats.tables.matrix import read_matrix

        found = read_matrix(path)
        with placed(source):
            return from_adjacency(
                found,
                orientation=orientation,
                measured=measured,
                latent=latent,
                weights=weights,
                feedback=feedback,
            )
    if flag(feedback, "feedback"):
        raise TheoryCheckError(
            "feedback is stated only for a matrix, with its orientation; text uses digraph { }"
        )
    data = read_bytes(path)
    text = "" if data.startswith(_BINARY_TABLES) else _FENCE.sub("", decode(data, str(path)))
    with placed(source):
        if data.startswith(_BINARY_TABLES):
            _refuse_table()
        model = _reader_of(text, weights, str(path))(text, measured=measured, latent=latent)
    return without_weights(model) if weights is False else model


def _reader_of(text: str, weights: bool | None, name: str) -> Callable[..., Model]:
    """The reader of the first format that knows the text, which is otherwise in the model language."""
    formats: tuple[tuple[Callable[[str], bool], Callable[..., Model]], ...] = (
        (is_dot, partial(read_dot, weights=weights)),
        (is_gml, read_gml),
        (is_json, read_json),
        (is_tetrad, read_tetrad),
        (partial(is_lavaan, expected=name.lower().endswith((".lav", ".lavaan"))), read_lavaan),
    )
    for knows, reader in formats:
        if knows(text):
            return reader
    if _is_table(text) and not is_old_dagitty(text):
        _refuse_table()
    return parse


def _is_table(text: str) -> bool:
    """Whether the text has rows of cells, which the model language would take for variables with no edge."""
    text = _COMMENT.sub("", text)
    if _SIGN_OF_A_GRAPH.search(text):
        return False
    lines = islice(re.finditer(r"\S.*", text), _ROWS_SEEN)
    rows = [re.split(r"[,;\s]+", line[0].strip(",;[] \t")) for line in lines]
    numeric = sum(sum(map(is_number, cells)) > 1 for cells in rows)
    return numeric > 1 or (len(rows) > 1 and len(rows[0]) > 1 and len(set(map(len, rows))) == 1)


def _refuse_table() -> NoReturn:
    raise TheoryCheckError(
        "this is a table, not a graph. If it is an adjacency matrix, state its orientation, with "
        "tc.read(path, orientation=...) or `theorycheck convert --orientation`: "
        f"{ORIENTATION_HELP}. If it lists edges, write each as A -> B"
    )
