"""Recovered and fitted models as HTML."""

from theorycheck.estimate.result import Fit, FittedEdge
from theorycheck.identify.text import count
from theorycheck.models.names import edge_text
from theorycheck.models.orientation import family_title
from theorycheck.recovery.result import Recovery
from theorycheck.render.draw.confidence import confidence_drawing
from theorycheck.render.draw.drawing import shown_part, side_by_side
from theorycheck.render.html import markup
from theorycheck.render.notation import number

# An edge that the fit lacks is listed if this share of the resamples has it.
_NOTABLE_SHARE = 0.1


def _heading(result: Fit | Recovery, how: str) -> str:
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


def _edge_cells(edge: FittedEdge) -> dict[str, str]:
    return {
        "Edge": markup.text(edge_text(edge.parent, edge.child)),
        "Weight": number(edge.weight),
        "95% interval": "" if edge.interval is None else " to ".join(map(number, edge.interval)),
        "Resamples": "" if edge.frequency is None else f"{edge.frequency:.0%}",
        "Open": "edge" if edge.edge_open else "weight" if edge.weight_open else "",
    }


def fit_html(result: Fit) -> str:
    edges = [_edge_cells(edge) for edge in result.edges]
    edges += [
        {"Edge": markup.text(edge_text(*edge)), "Weight": "absent", "Resamples": f"{share:.0%}"}
        for edge, share in (result.frequencies or {}).items()
        if edge not in result.model.edges and share >= _NOTABLE_SHARE
    ]
    keys = ("Edge", "Weight", "95% interval", "Resamples", "Open")
    columns = [key for key in keys if any(cells.get(key) for cells in edges)]
    table = (
        markup.table(([cells.get(key, "") for key in columns] for cells in edges), columns) if edges else ""
    )
    facts = [f"DOG class: {result.dog}.", *([] if result.test is None else [f"Test of fit: {result.test}."])]
    heading = _heading(result, f"fitted to {result.rows:,} rows by the {result.method} method")
    return heading + markup.notes(facts) + markup.row([_graph(result), table])
