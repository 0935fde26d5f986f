"""A report on one screen of plain text, conclusion first."""

from collections import Counter

from theorycheck.algebra.printing import abbreviated
from theorycheck.core.assumptions import Assumption
from theorycheck.core.errors import LimitError, listed
from theorycheck.core.results import notice_lines
from theorycheck.core.verdict import Verdict
from theorycheck.core.witnesses import Aspect
from theorycheck.identify.question import Question, marked_pairs
from theorycheck.identify.text import LABELS, Headline, count, effect_lines, row, wrapped
from theorycheck.identify.unknown.answers import Finding
from theorycheck.identify.unknown.classes import GROUPINGS
from theorycheck.identify.unknown.verdicts import Verdicts
from theorycheck.models.model import Model
from theorycheck.models.names import edge_text, name_text
from theorycheck.models.orientation import SEM_ME, SEM_UR, Orientation, family_title

_SHOWN_CHANGES = 6
_SHOWN_EDGES = 4
_SHOWN_SYMBOL_CHARACTERS = 20
_ANSWERS = {"holds": "yes", "fails": "no", "undecided": "undecided"}


def _edges(edges: list[tuple[str, str]]) -> str:
    return listed([edge_text(*edge) for edge in edges], _SHOWN_EDGES)


def _why_not(report: Verdicts, finding: Finding) -> str:
    if finding.dropped is not None or finding.member is not None:
        return f"{finding.grounds}."
    text = "another model has the same mixing matrix."
    if (structure := report._finding(Question("structure"))).status == "holds":
        return f"{text} Only weights differ: the structure is identified {structure.grounds}."
    if report.faithfulness_a.status == "fails":
        return f"{text} Faithfulness (a) fails, so neither class need hold all such models."
    name, narrowing = report._assumptions.narrowing
    if narrowing.status == "fails":
        return f"{text} {name.capitalize()} fails, so only the AOG class applies."
    return text


def headline(report: Verdicts) -> Headline:
    finding = report._finding(Question("model"))
    if finding.status == "holds":
        latents = ", up to the names and scales of its latents" * ("latent" in report.model.kinds.values())
        text = f"{report.model_identified.reason}{latents}."
    else:
        text = (
            _why_not(report, finding) if finding.status == "fails" else f"{report.model_identified.reason}."
        )
    label = f"{LABELS[finding.status]} with the graph unknown"
    if not report.rewired:
        return Headline(finding.status, label, text)
    given = report.given_model
    lost = [edge for edge in given.edges if given.kinds[edge[1]] == "latent"]
    text += (
        f" This is not about the model as typed, with its {count(len(given.edges), 'edge')}: with the graph "
        f"unknown, no data can show {_edges(lost)}, so latents were rewired to roots."
    )
    return Headline(finding.status, f"REWIRED MODEL {label}", text)


def _heading(report: Verdicts) -> str:
    kinds = Counter(report.model.kinds.values())
    variables = ", ".join(f"{kinds[k]:,} {k}" for k in ("observed", "measured", "latent") if kinds[k])
    edges = count(len(report.model.edges), "edge") + " after rewiring" * report.rewired
    symbols = [symbol.name for symbol in report.model.symbols]
    names = ", ".join(symbols)
    generic = (
        f"generic in {names if len(names) <= _SHOWN_SYMBOL_CHARACTERS else count(len(symbols), 'symbol')}"
    )
    scope = generic if symbols else report.scope
    return f"{family_title(report.family)}: {variables}; {edges}. Scope: {scope}."


def assumption_verdicts(report: Verdicts) -> dict[str, Verdict]:
    needed = report._assumptions.needed_for("dog")
    return needed if report._assumptions.is_mixed else needed | {"transpose": report.transpose}


def class_texts(report: Verdicts) -> dict[str, str]:
    name, narrowing = report._assumptions.narrowing
    void = f"does not apply, as {name} fails; " * (narrowing.status == "fails")
    found = [report._class(grouping) for grouping in GROUPINGS]
    aog, dog = (f"undecided: {each.reason}" if isinstance(each, Verdict) else str(each) for each in found)
    return {"AOG class": aog, "DOG class": f"{void}{dog}"}


def _whole_row(report: Verdicts, about: Aspect) -> str:
    finding = report._finding(Question(about))
    return row(about, _ANSWERS[finding.status], finding.grounds)


def _edge_row(report: Verdicts, about: Aspect, edges: list[tuple[str, str]], remark: str = "") -> str:
    findings = {edge: report._finding(Question(about, edge)) for edge in edges}
    levels = Counter(finding.level for finding in findings.values() if finding.status == "holds")
    parts = [
        f"{levels[level]:,} " * (len(levels) > 1) + f"under {report._answers.basis(level)}"
        for level in GROUPINGS
        if levels[level]
    ]
    for status, word in (("fails", "not"), ("undecided", "undecided")):
        if others := [edge for edge, finding in findings.items() if finding.status == status]:
            parts.append(f"{word}: {_edges(others)}")
    detail = "; ".join(filter(None, [*parts, remark])) or "-"
    return row(f"{about}s", f"{levels.total()} of {len(edges)} ", detail)


def _identified_rows(report: Verdicts, brief: bool) -> list[str]:
    edges = list(report.model.edges)
    scaled = [edge for edge in edges if report.model.kinds[edge[0]] != "latent"]
    whole, structure = (report._finding(Question(about)) for about in ("model", "structure"))
    is_repeated = whole.status == structure.status == "fails" and whole.grounds == structure.grounds
    return [
        "Identified" + " in the rewired model" * report.rewired,
        *[_whole_row(report, "model")] * (not brief),
        row("structure", "no", "for the same reason as the model")
        if brief and is_repeated
        else _whole_row(report, "structure"),
        _edge_row(report, "edge", edges),
        _edge_row(report, "weight", scaled, "those out of latents have no fixed scale" * (scaled != edges)),
    ]


def _condition_row(report: Verdicts, orientation: Orientation) -> str:
    conditions = [entry for entry in report.edge_conditions if entry.condition == orientation.condition]
    violating = [(entry.parent, entry.child) for entry in conditions if not entry.satisfied]
    edges = orientation.edge("into u-leaves", "out of latents")[0]
    met = f"met by {len(conditions) - len(violating):,} of {count(len(conditions), 'edge')} {edges}"
    return row(
        f"Condition {orientation.condition}",
        (met if conditions else f"no edges {edges}") + f"; not by {_edges(violating)}" * bool(violating),
    )


def _group_rows(report: Verdicts, brief: bool) -> list[str]:
    decided = report._assumptions
    orientations = [SEM_ME, SEM_UR] if decided.is_mixed else [decided.view.orientation]
    texts = class_texts(report)
    if brief and texts["AOG class"] == texts["DOG class"]:
        texts = {"AOG and DOG class": texts["AOG class"]}
    classes = [row(label, text) for label, text in texts.items()]
    return [*classes, *(_condition_row(report, orientation) for orientation in orientations)]


def _only_in(model: Model, other: Model) -> list[str]:
    edges = (item for item in model.edges.items() if other.edges.get(item[0]) != item[1])
    return [f"{edge_text(*edge)} [{abbreviated(weight)}]" for edge, weight in edges]


def _twin_rows(report: Verdicts) -> list[str]:
    finding = report._finding(Question("model"))
    if finding.choice is None and finding.member is None:
        return []
    try:
        other = report._answers.other_model(finding)
    except LimitError:
        return []
    changes = {"without": _only_in(report.model, other), "with": _only_in(other, report.model)}
    gone = [name for name in report.model.kinds if name not in other.kinds]
    word, names = (
        ("no", gone) if finding.choice is None else ("centre", report._answers.centres(finding.choice))
    )
    how = f" ({word} {listed([name_text(name) for name in names])})" * bool(names)
    return [
        f"A second model with the same mixing matrix{how}: this one",
        *(row(word, listed(edges, _SHOWN_CHANGES)) for word, edges in changes.items() if edges),
    ]


def _assumption_rows(report: Verdicts, brief: bool) -> list[str]:
    verdicts = assumption_verdicts(report)
    folded = [name for name, verdict in verdicts.items() if brief and verdict.status == "holds"]
    rows = [row(name, v.status, v.reason) for name, v in verdicts.items() if name not in folded]
    return [*rows, *[row("each holds", ", ".join(folded))] * bool(folded)]


def _marked_lines(report: Verdicts, brief: bool) -> list[str]:
    lines = effect_lines(report.marked_effects, "unknown", brief=brief)
    answered = {(effect.cause, effect.outcome) for effect in report.marked_effects}
    if rest := [
        " on ".join(map(name_text, pair)) for pair in marked_pairs(report.model) if pair not in answered
    ]:
        text = f"The effect of {listed(rest)} has an answer only with the graph known."
        lines.append(wrapped(text))
    return [*lines, ""] if lines and not brief else lines


def summary(report: Verdicts, *, brief: bool = False) -> str:
    """If `brief`, it leaves out what it would say twice, and why an assumption holds."""
    _, label, text = headline(report)
    lines = [*_marked_lines(report, brief), wrapped(f"{label}: {text}"), wrapped(_heading(report))]
    lines.append(f"Every answer assumes {Assumption.NON_GAUSSIAN}.")
    lines += [wrapped(line, later=" " * 8) for line in notice_lines(report.notices)]
    is_mixed = report._assumptions.is_mixed
    lines.append(
        "Assumptions" + (" (theorycheck's own rules, beyond the paper)" if is_mixed else ", and Theorem 1")
    )
    lines += [*_assumption_rows(report, brief), "Groups", *_group_rows(report, brief)]
    return "\n".join([*lines, *_identified_rows(report, brief), *_twin_rows(report)])
