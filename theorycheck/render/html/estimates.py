"""Recovered and fitted models as HTML."""

from theorycheck.estimate.given.result import GivenFit
from theorycheck.estimate.result import Fit
from theorycheck.identify.text import count
from theorycheck.models.names import edge_text
from theorycheck.models.orientation import family_title
from theorycheck.recovery.result import Recovery
from theorycheck.render.draw.confidence import confidence_drawing
from theorycheck.render.draw.drawing import shown_part, side_by_side
from theorycheck.render.html import markup
from theorycheck.render.notation import number
from theorycheck.render.tables.estimates import given_fit_table
from theorycheck.render.tables.fits import fit_table

# A measurement model has two parameters for each indicator.
_SHOWN_PARAMETERS = 100
_SHOWN_ALTERNATIVES = 3


def _heading(result: Recovery, how: str) -> str:
    edges = len(result.model.edges)
    subject = f"A {family_title(result.family)} with {count(edges, 'edge')}"
    title = f"<b>{subject}</b>, {markup.text(how)}, assuming {', '.join(result.assumptions)}"
    warnings = (f"{markup.status('fails', 'Warning')}: {markup.text(text)}" for text in result.warnings)
    return "".join(map(markup.paragraph, [title, *warnings])) + markup.notices(result.model.notices)


def _graph(result: Fit | Recovery) -> str:
    return markup.picture(confidence_drawing(result, shown_part(result.model)))


def recovery_html(result: Recovery) -> str:
    rows = [
        (label, markup.status(verdict.status), markup.text(verdict.reason))
        for label, verdict in (("Sparsest", result.sparsest), ("Unique", result.unique))
    ]
    rows.append(("DOG class", "", markup.text(str(result.dog))))
    levels = (("Noise level", result.noise), ("Relative residual", result.residual))
    rows += [(label, "", number(value)) for label, value in levels if value is not None]
    rows += [
        (
            "Close call",
            "kept" if call.included else "left out",
            markup.text(edge_text(call.parent, call.child)),
        )
        for call in result.close_calls
    ]
    if result.rival is None:
        graph = _graph(result)
    else:
        graph = markup.picture(
            side_by_side([result.model, result.rival], ["recovered", "a rival"], part=True)
        )
    return _heading(result, f"recovered by the {result.method} method") + markup.table(rows) + graph


def fit_html(result: Fit) -> str:
    heading = markup.paragraph("<b>A graph that fits about as well</b>")
    others = (heading + _graph(other) for other in result.alternatives[:_SHOWN_ALTERNATIVES])
    return markup.described(fit_table(result)) + _graph(result) + "".join(others)


def given_fit_html(result: GivenFit) -> str:
    return markup.described(given_fit_table(result), _SHOWN_PARAMETERS) + _graph(result)
