"""Effects that were estimated from data, and a given graph that was fitted to them."""

from theorycheck.estimate.effects import EffectEstimate, Interval
from theorycheck.estimate.given.result import GivenEdge, GivenFit
from theorycheck.models.names import edge_text, name_text
from theorycheck.render.notation import number
from theorycheck.render.tables.table import Answer, Cell, Table, columns_in_use, sentence


def _warnings(warnings: list[str]) -> list[Cell]:
    return [[Answer("fails", "Warning"), f": {text}"] for text in warnings]


def _set_text(intervals: tuple[Interval, ...]) -> str:
    return ", or ".join(" to ".join(map(number, interval)) for interval in intervals)


def estimate_table(effect: EffectEstimate) -> Table:
    pair = f"{name_text(effect.cause)} on {name_text(effect.outcome)}"
    notes = [sentence(remark) for remark in (*effect._remarks(), effect.advice) if remark]
    row = [pair, effect.value_text, _set_text(effect.intervals)]
    return Table(
        ["Effect", "Estimate", "95% confidence set"], [row], _warnings(effect.warnings), notes, effect.notices
    )


def _error(error: float | None) -> str:
    return number(error, 2) if error else ""


def _edge_cells(edge: GivenEdge) -> dict[str, Cell]:
    return {
        "Parameter": edge_text(edge.parent, edge.child),
        "Estimate": " or ".join(map(number, edge.values)) or "no number",
        "Standard error": _error(edge.standard_error),
        "95% confidence set": _set_text(edge.intervals) if edge.standard_error else "",
        "Remark": edge.remark,
    }


def given_fit_table(fit: GivenFit) -> Table:
    records = list(map(_edge_cells, fit._shown_edges))
    records += [
        {
            "Parameter": f"effect of {name_text(effect.cause)} on {name_text(effect.outcome)}",
            "Estimate": effect.value_text,
            "95% confidence set": _set_text(effect.intervals),
            "Remark": effect.advice,
        }
        for effect in fit.marked_effects
    ]
    records += [
        {
            "Parameter": noise._subject,
            "Estimate": "no number" if noise.value is None else number(noise.value),
            "Standard error": _error(noise.standard_error),
        }
        for noise in fit.noises
    ]
    heading, rows = columns_in_use(
        ("Parameter", "Estimate", "Standard error", "95% confidence set", "Remark"), records
    )
    lead = sentence(f"{fit._headline()}; assuming {', '.join(fit.assumptions)}")
    return Table(
        heading, rows, [lead, *_warnings(fit.warnings)], list(map(sentence, fit._facts())), fit.notices
    )
