"""The results of searches and rechecks as HTML."""

from theorycheck.identify.unknown.twins import Twin
from theorycheck.models.names import name_text
from theorycheck.render.html import markup
from theorycheck.render.html.checks import verdict_html
from theorycheck.search.results import SearchResult
from theorycheck.verification.recheck import Verification


def search_html(result: SearchResult) -> str:
    pasteable = "" if result.counterexample is None else markup.code(repr(result.counterexample))
    pair = "" if result.pair is None else "The cause is {} and the outcome is {}.".format(*result.pair)
    return verdict_html(result.verdict) + (pair and markup.paragraph(markup.text(pair))) + pasteable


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


def verification_html(verification: Verification) -> str:
    rows = [[markup.text(line)] for line in verification.unchecked]
    return verdict_html(verification) + (markup.table(rows, ["Unchecked"]) if rows else "")
