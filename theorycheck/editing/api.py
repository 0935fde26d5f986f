"""`editor`, which imports the notebook's libraries only when it is called."""

from typing import TYPE_CHECKING

from theorycheck.errors import TheoryCheckError
from theorycheck.formats.graphs.language import parse
from theorycheck.models.model import Model, require_model

if TYPE_CHECKING:
    from theorycheck.editing.widget import Editor

_FIRST_MODEL = "X [exposure]  Y [outcome]  X -> Y"


def editor(model: Model | None = None) -> "Editor":
    """A widget for a notebook, in which to draw a graph and watch its verdicts change.

    Parameters
    ----------
    model : Model, optional
        What to start from; by default X -> Y. The editor's `.model` can be read and set.

    Examples
    --------
    >>> editor = tc.editor(tc.example("bow"))
    >>> editor.model = editor.model.add("I -> X")
    >>> editor.model.variables
    ('H', 'X', 'Y', 'I')
    """
    model = parse(_FIRST_MODEL) if model is None else model
    require_model(model)
    try:
        from theorycheck.editing.widget import Editor
    except ModuleNotFoundError as error:
        raise TheoryCheckError(
            f"the editor needs {error.name}: pip install 'theorycheck[notebook]'"
        ) from None
    return Editor(model)
