"""A report on one screen of plain text, conclusion first."""

from __future__ import annotations

import textwrap
from collections import Counter
from typing import TYPE_CHECKING

from theorycheck.errors import listed
from theorycheck.identify.unknown.answers import Question
from theorycheck.identify.unknown.assumptions.decisions import FAITHFULNESS_B
from theorycheck.models.names import edge_text, name_text
from theorycheck.verdict import Verdict

if TYPE_CHECKING:
    from theorycheck.identify.report import Report

_WIDTH = 100
_SHOWN_NOTICES = 4
_SHOWN_CHANGES = 6
_FAMILIES = {"me": "SEM-ME", "ur": "SEM-UR", "mixed": "Mixed model"}
_ANSWERS = {"holds": "yes", "fails": "no", "undecided": "undecided"}


def _row(label: str, *cells: str) -> str:
    start = f"  {label:<18}" + "".join(f"{cell:<11}" for cell in cells[:-1])
    return _wrapped(cells[-1], start, " " * len(start))


def _wrapped(text: str, first: str = "", later: str = "") -> str:
    return textwrap.fill(text, _WIDTH, initial_indent=first, subsequent_indent=later, break_on_hyphens=False)


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def conclusion(report: Report) -> str:
    """The report in a sentence or two."""
    model, structure = report.model_identified, report.structure_identified
    if model.status == "holds":
        latents = "latent" in report.model.kinds.values()
        text = f"IDENTIFIED: {model.reason}{', up to the names and scales of its latents' * latents}."
        return (
            text + " That is the rewired model: the parents of a latent are not identified." * report.rewired
        )
    if model.status == "undecided":
        return f"UNDECIDED: {model.reason}."
    if model.witness is not None and model.witness["kind"] == "merger":
        return f"NOT IDENTIFIED: {model.reason.split(': ', 1)[1]}."
    text = "NOT IDENTIFIED: another model has the same mixing matrix."
    if structure.status == "holds":
        return f"{text} Only weights differ: {structure.reason}."
    if report.faithfulness_a.status == "fails":
        return f"{text} Faithfulness (a) fails, so neither class need hold all such models."
    if report.faithfulness_b.status == "fails":
        return f"{text} Faithfulness (b) fails, so only the AOG class applies."
    return text


def _heading(report: Report) -> str:
    kinds = Counter(report.model.kinds.values())
    variables = ", ".join(
        f"{kinds[kind]:,} {kind}" for kind in ("observed", "measured", "latent") if kinds[kind]
    )
    edges = _count(len(report.model.edges), "edge")
    symbols = [symbol.name for symbol in report.model.symbols]
    scope = report.scope
    if symbols:
        names = ", ".join(symbols)
        scope = f"generic in {names if len(names) <= 30 else _count(len(symbols), 'symbol')}"
    return f"{_FAMILIES[report.family]}: {variables}; {edges}. Scope: {scope}."


def _assumption_rows(report: Report) -> list[str]:
    verdicts = {
        "separability": report.separability,
        "faithfulness (a)": report.faithfulness_a,
        "faithfulness (b)": report.faithfulness_b,
        "transpose": report.transpose,
    }
    return [_row(label, verdict.status, verdict.reason) for label, verdict in verdicts.items()]


def _basis(verdicts: list[Verdict]) -> str:
    needing = sum(FAITHFULNESS_B in verdict.assumptions for verdict in verdicts)
    if needing in (0, len(verdicts)):
        return "under (a) and (b)" if needing else "under (a) alone"
    return f"{len(verdicts) - needing:,} under (a) alone, {needing:,} under (a) and (b)"


def _whole_row(label: str, verdict: Verdict) -> str:
    detail = _basis([verdict]) if verdict.status == "holds" else verdict.reason.split("not identified: ")[-1]
    return _row(label, _ANSWERS[verdict.status], detail)


def _edge_row(label: str, verdicts: dict[tuple[str, ...], Verdict], remark: str = "") -> str:
    identified = [verdict for verdict in verdicts.values() if verdict.status == "holds"]
    parts = [_basis(identified)] if identified else []
    for status, word in (("fails", "not"), ("undecided", "undecided")):
        if edges := [edge_text(*edge) for edge, verdict in verdicts.items() if verdict.status == status]:
            parts.append(f"{word}: {listed(edges, 4)}")
    return _row(
        label, f"{len(identified)} of {len(verdicts)} ", "; ".join(filter(None, [*parts, remark])) or "-"
    )


def _identified_rows(report: Report, edges: dict[Question, Verdict]) -> list[str]:
    def asked(about: str) -> dict[tuple[str, ...], Verdict]:
        return {question.variables: verdict for question, verdict in edges.items() if question.about == about}

    weights = {edge: v for edge, v in asked("weight").items() if report.model.kinds[edge[0]] != "latent"}
    has_latent_edges = len(weights) < len(report.model.edges)
    return [
        _whole_row("model", report.model_identified),
        _whole_row("structure", report.structure_identified),
        _edge_row("edges", asked("edge")),
        _edge_row("weights", weights, "those out of latents have no fixed scale" * has_latent_edges),
    ]


def _group_rows(report: Report) -> list[str]:
    conditions = report.edge_conditions
    violating = [edge_text(entry.parent, entry.child) for entry in conditions if not entry.satisfied]
    number, edges = ("1", "into u-leaves") if report.family == "me" else ("2", "out of latents")
    met = f"met by {len(conditions) - len(violating):,} of {_count(len(conditions), 'edge')} {edges}"
    return [
        _row("AOG", str(report.aog)),
        _row("DOG", str(report.dog)),
        _row(
            f"Condition {number}",
            (met if conditions else f"no edges {edges}")
            + (f"; not by {listed(violating, 4)}" if violating else ""),
        ),
    ]


def _twin_rows(report: Report) -> list[str]:
    witness = report.model_identified.witness
    if witness is None or witness["kind"] != "twin":
        return []
    before, after = (dict.fromkeys(witness[key].split("\n")) for key in ("model", "other"))
    changes = []
    for word, lines, others in (("without", before, after), ("with", after, before)):
        changed = [textwrap.shorten(line, 60) for line in lines if line not in others]
        changes += [_row(word, listed(changed, _SHOWN_CHANGES))] if changed else []
    centres = listed([name_text(name) for name in witness["centres"]])
    return ["", f"A second model with the same mixing matrix (centre {centres}): this one", *changes]


def summary(report: Report, edges: dict[Question, Verdict]) -> str:
    lines = [_wrapped(conclusion(report)), _heading(report)]
    lines += [_wrapped(notice, "Notice: ", " " * 8) for notice in report.notices[:_SHOWN_NOTICES]]
    if len(report.notices) > _SHOWN_NOTICES:
        lines.append(f"The JSON report lists {_count(len(report.notices) - _SHOWN_NOTICES, 'more notice')}.")
    lines += ["", "Assumptions, and Theorem 1", *_assumption_rows(report)]
    if report.family == "mixed":
        return "\n".join(
            [*lines, "", "Conditions 1 and 2, the groupings and identification are not covered."]
        )
    lines += ["Groups", *_group_rows(report), "Identified", *_identified_rows(report, edges)]
    return "\n".join(lines + _twin_rows(report))
