"""Recovered and fitted models as HTML."""

from dataclasses import replace

from theorycheck.models.names import edge_text
from theorycheck.recovery.result import Recovery
from theorycheck.render import markup
from theorycheck.render.drawing import Drawing, shown_part
from theorycheck.render.notebook import shown_as_html
from theorycheck.render.scene import Arrow, panel_of, text_label
from theorycheck.render.views import side_by_side


def _number(value: float, digits: int = 3) -> str:
    return f"{value:.{digits}g}".replace("-", "−")


def _warnings(warnings: list[str]) -> str:
    return "".join(markup.paragraph(f"{markup.status('Warning')}: {markup.text(text)}") for text in warnings)


def _recovered_graph(result: Recovery) -> str:
    model = result.model
    if result.rival is not None:
        return markup.picture(side_by_side([model, result.rival], ["recovered", "a rival"]))
    panel = panel_of(model, groups=result.dog.groups, only=shown_part(model))
    close = {(call.parent, call.child) for call in result.close_calls if call.included}
    arrows: dict[tuple[str, str], Arrow] = {}
    for edge, arrow in panel.arrows.items():
        if edge in result.standard_errors:
            estimate = f"{_number(float(model.edges[edge]))} ± {_number(result.standard_errors[edge], 1)}"
            arrow = replace(arrow, label=text_label(estimate))
        arrows[edge] = replace(arrow, dashed=edge in close or not result.fits)
    return markup.picture(
        Drawing([model], [replace(panel, arrows=arrows)]),
        "Shaded: a group of the DOG, in which the centre is open." * bool(panel.groups),
        "Each weight has its standard error." * bool(result.standard_errors),
        "Dashed: in doubt." * any(arrow.dashed for arrow in arrows.values()),
    )


def _recovery(result: Recovery) -> str:
    rows = [
        (label, markup.status(verdict.status), markup.text(verdict.reason))
        for label, verdict in (("Sparsest", result.sparsest), ("Unique", result.unique))
    ]
    rows.append(("DOG class", "", markup.text(str(result.dog))))
    levels = (("Noise level", result.noise), ("Relative residual", result.residual))
    rows += [(label, "", _number(value)) for label, value in levels if value is not None]
    rows += [
        (
            "Close call",
            "kept" if call.included else "left out",
            markup.text(edge_text(call.parent, call.child)),
        )
        for call in result.close_calls
    ]
    heading = f"<b>A SEM-{result.family.upper()} with {len(result.model.edges):,} edges</b>"
    lead = markup.paragraph(f"{heading}, recovered by the {markup.text(result.method)} method")
    return lead + _warnings(result.warnings) + markup.table(rows) + _recovered_graph(result)


shown_as_html(Recovery, _recovery)
