"""The results of searches and rechecks as HTML."""

import sympy

from theorycheck.auditing.results import Audit
from theorycheck.identify.unknown.exceptions import Degeneracy, Exceptions
from theorycheck.identify.unknown.twins import Twin
from theorycheck.models.names import name_text
from theorycheck.render.html import markup
from theorycheck.render.html.checks import verdict_html
from theorycheck.search.results import SearchResult
from theorycheck.verification.recheck import Verification


def search_html(result: SearchResult) -> str:
    pasteable = "" if result.counterexample is None else markup.code(repr(result.counterexample))
    return verdict_html(result.verdict) + pasteable


def twin_html(twin: Twin) -> str:
    changed = [
        (markup.text(name_text(name)), markup.text(name_text(source)), markup.formula(factor))
        for name, (source, factor) in twin.noise_scales.items()
        if (source, factor) != (name, 1)
    ]
    if twin.model is None:
        return verdict_html(twin.verdict)
    noises = (
        markup.table(changed, ("The twin's noise of", "is the model's noise of", "times")) if changed else ""
    )
    return verdict_html(twin.verdict, "A twin") + noises


def _conditions(exception: Degeneracy) -> tuple[str, str, str]:
    def zeros(sides: tuple[sympy.Expr, ...]) -> str:
        return " and ".join(f"{markup.formula(side)}&nbsp;=&nbsp;0" for side in sides)

    unless = f", unless {zeros(exception.unless)}" if exception.unless else ""
    return (
        f"faithfulness&nbsp;({exception.part})",
        (zeros(exception.equations) or "always") + unless,
        markup.text(exception.reason),
    )


def exceptions_html(exceptions: Exceptions) -> str:
    if not len(exceptions):
        return markup.paragraph(markup.text(str(exceptions))) + markup.notices(exceptions.notices)
    partial = "Faithfulness (b) is not examined for a mixed model." * (exceptions.model.family == "mixed")
    return (
        markup.table(map(_conditions, exceptions), ("Fails", "When", "Why"))
        + markup.note(partial)
        + markup.notices(exceptions.notices)
    )


def verification_html(verification: Verification) -> str:
    rows = [[markup.text(line)] for line in verification.unchecked]
    return verdict_html(verification) + (markup.table(rows, ["Unchecked"]) if rows else "")


def audit_html(audit: Audit) -> str:
    rows = [
        (
            markup.text(claim.name),
            markup.status(claim.verdict.status),
            f"{claim.checked:,}",
            markup.text(claim.statement)
            + ("" if claim.counterexample is None else markup.code(repr(claim.counterexample))),
        )
        for claim in audit
    ]
    scope = f"All {audit.structures:,} structures of up to {audit.max_nodes} variables."
    table = markup.table(rows, ("Claim", "Verdict", "Models", "Statement"), most=len(rows))
    return markup.paragraph(scope) + table + markup.note("print() gives each claim's scope and assumptions.")
