"""Models from files, whose format is told by their content."""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from itertools import islice
from typing import NoReturn

from theorycheck.core.arguments import FilePath, MatrixOrientation, Name, flag
from theorycheck.core.errors import TheoryCheckError
from theorycheck.core.files import decode, read_sheet
from theorycheck.formats.graphs.dagitty import is_old_dagitty
from theorycheck.formats.graphs.dot import read_dot
from theorycheck.formats.graphs.dot_syntax import is_dot
from theorycheck.formats.graphs.edge_lists import is_edge_list, is_header, read_edge_list
from theorycheck.formats.graphs.foreign import ORIENTATION_HELP, without_weights
from theorycheck.formats.graphs.gml import is_gml, read_gml
from theorycheck.formats.graphs.language import FENCE, parts_in
from theorycheck.formats.graphs.lavaan import is_lavaan, read_lavaan
from theorycheck.formats.graphs.lavaan.options import refuse_options
from theorycheck.formats.graphs.model_json import is_json, read_json
from theorycheck.formats.graphs.scripts import is_script
from theorycheck.formats.graphs.tetrad import is_tetrad, read_tetrad
from theorycheck.formats.tables.grid import NPY, XLSX, naming, read_workbook, split_text
from theorycheck.formats.tables.numerals import is_number
from theorycheck.models.assembly import Assembly
from theorycheck.models.model import Model, assembled

_SIGN_OF_A_GRAPH = re.compile(r'[{>→←↔⟶⟵⟷]|<[-−–]|[\w"\x27] *+(?:--|@-|-@|—)|\w +[-−–] +[^\W\d]|\[\s*[^\W\d]')
_COMMENT = re.compile(r"^[^\S\n]*+#.*", re.MULTILINE)
# Enough to tell a table from a list of variables.
_ROWS_SEEN = 100

_Reader = Callable[..., Assembly] | None


def read(
    path: FilePath,
    *,
    measured: Iterable[Name] = (),
    latent: Iterable[Name] = (),
    orientation: MatrixOrientation | None = None,
    weights: bool | None = None,
    feedback: bool = False,
    lavaan: Mapping[str, object] | None = None,
) -> Model:
    """The model in a file: any text that `parse` takes, DOT, GML, Tetrad, JSON, or a matrix.

    Parameters
    ----------
    path : str or path
        The file, whose content tells its format, or "-" for standard input.
    measured, latent : iterable of names
        Further variables of these kinds, among those that the file mentions.
    orientation : {"parent-child", "child-parent"}, optional
        Says that the file is an adjacency matrix, and which way it runs, as in `from_adjacency`.
    weights : bool, optional
        True takes DOT labels, and the ones of a 0/1 matrix or a list of edges, for weights. False gives
        every edge a symbol of its own, unless it is fixed or constrained.
    feedback : bool
        Allow loops in an adjacency matrix or a list of edges. The other formats say so themselves.
    lavaan : mapping, optional
        The function and options of lavaan's call, as in `parse`.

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
    if orientation is not None:
        refuse_options(lavaan)
        # These need NumPy, which reading a graph does not.
        from theorycheck.formats.graphs.adjacency import from_adjacency
        from theorycheck.formats.tables.matrix import read_matrix

        found = read_matrix(path)
        with naming(path):
            return from_adjacency(
                found,
                orientation=orientation,
                measured=measured,
                latent=latent,
                weights=weights,
                feedback=feedback,
            )
    feedback = flag(feedback, "feedback")
    data, sheet = read_sheet(path)
    text = "" if data.startswith((NPY, XLSX)) else FENCE.sub("", decode(data, str(path)))
    with naming(path):
        if data.startswith(NPY):
            _refuse_table()
        reader = None if data.startswith(XLSX) else _reader_of(text, str(path))
        if reader not in (parts_in, read_lavaan):
            refuse_options(lavaan)
        if reader is None:
            grid = split_text(text) if text else read_workbook(data, sheet)
            if not (text or any(is_header(row.cells) for row in grid.rows)):
                _refuse_table()
            parts = read_edge_list(grid, weights, feedback)
        elif feedback:
            raise TheoryCheckError(
                "feedback is stated only for a matrix, with its orientation, or a list of edges; "
                "text uses digraph { }"
            )
        elif reader is read_dot:
            parts = read_dot(text, weights, bool(measured or latent))
        else:
            parts = reader(text) if lavaan is None else reader(text, lavaan)
        model = assembled(parts, measured, latent)
    return without_weights(model) if weights is False else model


def has_formulas(text: str) -> bool:
    return is_script(text) or is_lavaan(text)


def is_own_format(text: str) -> bool:
    """Whether the text is in a format that can be written back with nothing of its model lost."""
    return is_dot(text) or is_json(text) or (_reader_of(text, "") is parts_in and not is_script(text))


def _reader_of(text: str, name: str) -> _Reader:
    """The reader of the first format that knows the text, or None for a list of edges."""
    formats: dict[Callable[[str], bool], _Reader] = {
        is_dot: read_dot,
        is_gml: read_gml,
        is_json: read_json,
        is_tetrad: read_tetrad,
        is_script: parts_in,
        partial(is_lavaan, expected=name.lower().endswith((".lav", ".lavaan"))): read_lavaan,
        is_edge_list: None,
    }
    for knows, reader in formats.items():
        if knows(text):
            return reader
    if _is_table(text) and not is_old_dagitty(text):
        _refuse_table()
    return parts_in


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
        "this is a table, not a graph. If it lists edges, head its columns with from and to. If it is an "
        "adjacency matrix, state its orientation, with tc.read(path, orientation=...) or "
        f"`theorycheck convert --orientation`: {ORIENTATION_HELP}"
    )
