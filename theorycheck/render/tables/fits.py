"""A model that was fitted to data."""

from theorycheck.estimate.result import NOTABLE_SHARE, Fit, FittedEdge
from theorycheck.models.names import edge_text
from theorycheck.render.notation import number
from theorycheck.render.tables.table import Answer, Cell, Table, columns_in_use, sentence


def _edge_cells(edge: FittedEdge) -> dict[str, Cell]:
    return {
        "Edge": edge_text(edge.parent, edge.child),
        "Weight": number(edge.weight),
        "Standard error": "" if edge.standard_error is None else number(edge.standard_error, 2),
        "95% interval": "" if edge.interval is None else " to ".join(map(number, edge.interval)),
        "Resamples": "" if edge.frequency is None else f"{edge.frequency:.0%}",
        "Open": "edge" if edge.edge_open else "weight" if edge.weight_open else "",
        "Disputed": "yes" * edge.disputed,
    }


def fit_table(fit: Fit) -> Table:
    edges = [_edge_cells(edge) for edge in fit.edges]
    edges += [
        {"Edge": edge_text(*edge), "Weight": "absent", "Resamples": f"{share:.0%}"}
        for edge, share in fit._absent_edges().items()
        if share >= NOTABLE_SHARE
    ]
    heading, rows = columns_in_use(
        ("Edge", "Weight", "Standard error", "95% interval", "Resamples", "Open", "Disputed"), edges
    )
    warnings: list[Cell] = [[Answer("fails", "Warning"), f": {text}"] for text in fit.warnings]
    notes = [f"DOG class: {fit.dog}.", *([] if fit.test is None else [f"Test of fit: {fit.test}."])]
    notes += ["What is open differs in another model that fits as well."] * ("Open" in heading)
    notes += [f"A graph that fits about as well: {text}." for text in fit._alternatives_text()]
    lead = sentence(f"{fit._headline()}; assuming {', '.join(fit.assumptions)}")
    return Table(heading, rows, [lead, *warnings], notes, fit.model.notices)
