"""The report on a given graph as plain text, conclusion first."""

from theorycheck.core.errors import listed
from theorycheck.core.results import notice_lines
from theorycheck.identify.known.effect import KnownEffect
from theorycheck.identify.known.verdicts import KnownVerdicts
from theorycheck.identify.known.wording import how_many
from theorycheck.identify.text import LABELS, SHOWN_EFFECTS, Headline, effect_lines, row, wrapped
from theorycheck.models.names import edge_text, name_text

_SHOWN_EDGES, _BRIEF_EDGES = 6, 2


def known_headline(report: KnownVerdicts) -> Headline:
    verdict = report.model_identified
    graph = "with the graph known" if report.graph is report.model else "on the given graph"
    because = f" The graph is taken as known because {report.because}." if report.because else ""
    return Headline(verdict.status, f"{LABELS[verdict.status]} {graph}", f"{verdict.reason}.{because}")


def known_rows(report: KnownVerdicts, shown: int = _SHOWN_EDGES) -> list[tuple[str, str]]:
    """What is identified, as labels and sentences."""
    spreads = {edge: s for edge, (_, s) in report._every_weight.items() if edge not in report.graph.fixed}
    scale_only = set(report.only_scale_missing)
    parts = [
        f"{sum(spread.status == 'holds' for spread in spreads.values()):,} of {len(spreads):,} identified"
    ]
    for status, word in (("fails", "not"), ("undecided", "undecided")):
        edges = [
            edge_text(*edge) + f" ({how_many(spread)})" * (status == "fails")
            for edge, spread in spreads.items()
            if spread.status == status and scale_only.isdisjoint(edge)
        ]
        parts += [f"{word}: {listed(edges, shown)}"] if edges else []
    is_excluded = any(spread.count == "none" for spread in spreads.values())
    rows = [("free weights", "no choice of them gives the data" if is_excluded else "; ".join(parts))]
    signs = report._only_sign_missing if scale_only else ()
    if names := [name_text(name) for name in signs]:
        rows.append(("sign alone", f"can be open for {listed(names)}: a fixed variance settles the rest"))
    if names := [name_text(name) for name in report.only_scale_missing if name not in signs]:
        rows.append(
            (
                "scale alone",
                f"is all that is missing of {listed(names)}: one fixed weight each would settle it",
            )
        )
    if (open_parameters := report.not_by_covariances) is None:
        covariances = "undecided: the model is past their limit, or has a constraint that they cannot take"
    elif open_parameters:
        covariances = f"alone do not identify {listed([str(p) for p in open_parameters], shown)}"
    else:
        covariances = "alone leave each parameter finitely many values, even with Gaussian noises"
    return [*rows, ("covariances", covariances)]


def _effect_row(effect: KnownEffect) -> str:
    pair = f"{name_text(effect.cause)} on {name_text(effect.outcome)}"
    values = f" ({how_many(effect._spread)})" * (effect.identified is False)
    answer = LABELS[effect.verdict.status] + values
    return row("effect", f"{pair}: {answer}; from covariances alone: {effect.covariance_text}")


def brief_summary(report: KnownVerdicts) -> str:
    """Every answer of `known_summary`, with shorter lists and no formula."""
    _, label, text = known_headline(report)
    lead = (
        f"{label}: {text} Assuming {'; '.join(report.assumptions)}. Scope: {report._answers.weights_scope}."
    )
    effects = map(_effect_row, report.marked_effects[:SHOWN_EFFECTS])
    return "\n".join([wrapped(lead), *effects, *(row(*cells) for cells in known_rows(report, _BRIEF_EDGES))])


def known_summary(report: KnownVerdicts, *, notices: bool = True) -> str:
    _, label, text = known_headline(report)
    lines = []
    for effect in report.marked_effects:
        lines += [
            *effect_lines([effect], "known"),
            *(wrapped(line, "  ", "      ") for line in effect.formula_lines()),
        ]
    lines += [""] * bool(lines)
    lines += [
        wrapped(f"{label}: {text}"),
        wrapped(f"Assuming {'; '.join(report.assumptions)}. Scope: {report.scope}."),
    ]
    lines += [wrapped(line, later=" " * 8) for line in notice_lines(report.notices if notices else ())]
    return "\n".join([*lines, *(row(*cells) for cells in known_rows(report))])
