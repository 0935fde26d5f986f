"""`editor`, which imports the notebook's libraries only when it is called."""

from typing import TYPE_CHECKING

from theorycheck.core.arguments import FilePath
from theorycheck.core.errors import TheoryCheckError
from theorycheck.formats.graphs.language import parse
from theorycheck.models.model import Model, require_model

if TYPE_CHECKING:
    from theorycheck.editing.widget import Editor

_FIRST_MODEL = "X [exposure]  Y [outcome]  X -> Y"


def editor(model: Model | None = None, *, path: FilePath | None = None) -> "Editor":
    """A widget for a notebook, in which to draw a graph and watch its verdicts change.

    Parameters
    ----------
    model : Model, optional
        What to start from; by default X -> Y. The editor's `.model` can be read and set.
    path : str or path, optional
        A .dag, .dot or .json file in which every change is saved. If it exists, its model replaces `model`.

    Examples
    --------
    >>> editor = tc.editor(tc.example("bow"))
    >>> editor.model = editor.model.add("I -> X")
    >>> editor.model.variables
    ('H', 'X', 'Y', 'I')
    """
    if model is not None:
        require_model(model)
    try:
        from theorycheck.editing.keeping import ModelFile
        from theorycheck.editing.widget import Editor
    except ModuleNotFoundError as error:
        raise TheoryCheckError(
            f"the editor needs {error.name}: pip install 'theorycheck[notebook]'"
        ) from None
    file = None if path is None else ModelFile(path)
    if file and file.exists:
        return Editor(file.read() or model, file)
    return Editor(model or parse(_FIRST_MODEL), file)
