"""Models from files, whose format is told by their content."""

import os
import re
from collections.abc import Iterable

from theorycheck.arguments import MatrixOrientation
from theorycheck.errors import TheoryCheckError, printable
from theorycheck.files import decode, read_bytes
from theorycheck.formats.graphs.dot import read_dot
from theorycheck.formats.graphs.dot_syntax import is_dot
from theorycheck.formats.graphs.foreign import ORIENTATION_HELP, placed, without_weights
from theorycheck.formats.graphs.language import parse
from theorycheck.formats.graphs.model_json import is_json, read_json
from theorycheck.formats.graphs.tetrad import is_tetrad, read_tetrad
from theorycheck.formats.tables.numerals import is_number
from theorycheck.models.model import Model

_BINARY_TABLES = (b"\x93NUMPY", b"PK\x03\x04")
_SIGN_OF_A_GRAPH = re.compile(r'[{>→←↔⟶⟵⟷]|<[-−–]|[\w"]\s*+(?:--|@-|-@|—)|\w +[-−–] +[^\W\d]|\[\s*[^\W\d]')


def read(
    path: str | os.PathLike[str],
    *,
    measured: Iterable[str | int] = (),
    latent: Iterable[str | int] = (),
    orientation: MatrixOrientation | None = None,
    weights: bool | None = None,
) -> Model:
    """The model in a file of the model language, dagitty, DOT, Tetrad text, JSON or an adjacency matrix.

    `measured` and `latent` mark variables that it mentions. A matrix needs its `orientation`, as in
    `from_adjacency`. `weights=True` takes DOT labels, and the ones of a 0/1 matrix, for weights;
    `weights=False` gives every edge a symbol of its own.
    """
    source = "standard input" if path == "-" else printable(str(path))
    if orientation is not None:
        # These need NumPy, which reading a graph does not.
        from theorycheck.formats.graphs.adjacency import from_adjacency
        from theorycheck.formats.tables.reading import read_matrix

        found = read_matrix(path)
        with placed(source):
            return from_adjacency(
                found, orientation=orientation, measured=measured, latent=latent, weights=weights
            )
    data = read_bytes(path)
    text = "" if data.startswith(_BINARY_TABLES) else decode(data, str(path))
    with placed(source):
        if data.startswith(_BINARY_TABLES) or _is_table(text):
            raise TheoryCheckError(
                "this is a table, not a graph. If it is an adjacency matrix, state its orientation, with "
                "tc.read(path, orientation=...) or `theorycheck convert --orientation`: "
                f"{ORIENTATION_HELP}. If it lists edges, write each as A -> B"
            )
        if is_dot(text):
            model = read_dot(text, measured, latent, weights)
        elif is_json(text):
            model = read_json(text, measured, latent)
        elif is_tetrad(text):
            model = read_tetrad(text, measured, latent)
        else:
            model = parse(text, measured=measured, latent=latent)
    return without_weights(model) if weights is False else model


def _is_table(text: str) -> bool:
    """Whether the text has rows of cells, which the model language would take for variables with no edge."""
    lines = [line for line in text.split("\n") if line.strip() and not line.lstrip().startswith("#")]
    if any(map(_SIGN_OF_A_GRAPH.search, lines)) or is_tetrad(text):
        return False
    rows = [re.split(r"[,;\s]+", line.strip(",;[] \t")) for line in lines[:100]]
    numeric = sum(sum(map(is_number, cells)) > 1 for cells in rows)
    return numeric > 1 or (len(rows) > 1 and len(rows[0]) > 1 and len(set(map(len, rows))) == 1)
