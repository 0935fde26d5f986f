"""Models from text."""

import re
from collections.abc import Iterable, Mapping

from theorycheck.core.arguments import Name
from theorycheck.formats.graphs.dagitty import is_old_dagitty, read_old_dagitty
from theorycheck.formats.graphs.edge_lists import is_edge_list, read_edge_list, refuse_bare_pairs
from theorycheck.formats.graphs.lavaan import is_lavaan, read_lavaan
from theorycheck.formats.graphs.lavaan.options import refuse_options
from theorycheck.formats.graphs.scripts import is_script, read_script
from theorycheck.formats.tables.grid import split_text
from theorycheck.models.assembly import Assembly
from theorycheck.models.language.statements import model_source, read_statements
from theorycheck.models.model import Model, assembled

# Text copied from Markdown or R Markdown keeps its fences.
FENCE = re.compile(r"^```(?:\w*+|\{.*\})[ \t]*+$", re.MULTILINE)


def parse(
    text: str,
    *,
    measured: Iterable[Name] = (),
    latent: Iterable[Name] = (),
    lavaan: Mapping[str, object] | None = None,
) -> Model:
    """The model in a text: the model language, dagitty, lavaan, an R script or a list of edges.

    Parameters
    ----------
    text : str
        Edges such as `X -> Y [beta=2]`, and marks such as `U [latent]`. `digraph { }` allows feedback.
        Formulas such as `F =~ a + b` get the defaults of their call, or else those of lavaan's `sem()`.
    measured, latent : iterable of names
        Further variables of these kinds, among those that the text mentions.
    lavaan : mapping, optional
        The function and options of the call, such as `{"function": "cfa", "std.lv": True}`. The functions are
        "sem", "cfa", "growth", "lavaan" and "semopy". These go before those of a call in the text.

    Returns
    -------
    Model
        Its `notices` name whatever was ignored or may have been misread.

    Examples
    --------
    >>> tc.parse("U -> {X Y}; X -> Y [beta=2]", latent=["U"])
    tc.parse('U [latent]; U -> X; U -> Y; X -> Y [beta=2]')
    """
    return assembled(parts_in(text, lavaan), measured, latent)


def parts_in(text: str, lavaan: object = None) -> Assembly:
    text = FENCE.sub("", model_source(text))
    if is_script(text):
        return read_script(text, lavaan)
    if is_lavaan(text):
        return read_lavaan(text, lavaan)
    refuse_options(lavaan)
    if is_edge_list(text):
        return read_edge_list(split_text(text))
    refuse_bare_pairs(text)
    if is_old_dagitty(text):
        return read_old_dagitty(text)
    return read_statements(text, Assembly())
