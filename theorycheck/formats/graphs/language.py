"""Models from text."""

from collections.abc import Iterable

from theorycheck.arguments import Name
from theorycheck.formats.graphs.dagitty import is_old_dagitty, read_old_dagitty
from theorycheck.formats.graphs.foreign import finish
from theorycheck.formats.graphs.lavaan import is_lavaan, read_lavaan
from theorycheck.models.assembly import Assembly
from theorycheck.models.language.statements import model_source, read_statements
from theorycheck.models.model import Model


def parse(text: str, *, measured: Iterable[Name] = (), latent: Iterable[Name] = ()) -> Model:
    """The model that a text in the model language, or in dagitty's or lavaan's syntax, describes.

    Parameters
    ----------
    text : str
        Edges such as `X -> Y [beta=2]`, and marks such as `U [latent]`. `digraph { }` allows feedback.
        Formulas such as `F =~ a + b` are read as lavaan's `sem()` reads them.
    measured, latent : iterable of names
        Further variables of these kinds, among those that the text mentions.

    Returns
    -------
    Model
        Its `notices` name whatever was ignored or may have been misread.

    Examples
    --------
    >>> tc.parse("U -> {X Y}; X -> Y [beta=2]", latent=["U"])
    tc.parse('U [latent]; U -> X; U -> Y; X -> Y [beta=2]')
    """
    text = model_source(text)
    if is_lavaan(text):
        return read_lavaan(text, measured, latent)
    if is_old_dagitty(text):
        return read_old_dagitty(text, measured, latent)
    return finish(read_statements(text, Assembly()), measured, latent)
