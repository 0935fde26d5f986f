"""The verdict that a spread of values gives."""

from collections.abc import Callable

from theorycheck.core.errors import listed
from theorycheck.core.verdict import DeferredVerdict, Status, Verdict
from theorycheck.core.witnesses import Witness
from theorycheck.identify.known.answers import GraphAnswers, Spread
from theorycheck.identify.known.certificates import Certifier
from theorycheck.identify.known.engine.quantities import Quantity
from theorycheck.identify.question import Question
from theorycheck.models.model import vertex_of
from theorycheck.models.names import name_text

_RIVALS = "the weights on this graph that give the same data"
_SOLVABLE = ", among rivals in which setting the cause leaves a system with a solution"


def how_many(spread: Spread) -> str:
    """The number of values, in words."""
    if spread.count in ("one", "infinite"):
        return "one value" if spread.count == "one" else "infinitely many values"
    return "at least " * (spread.count == "unknown") + f"{len(spread.rivals):,} values"


def _grounds(answers: GraphAnswers, question: Question, spread: Spread) -> str:
    if spread.count == "none":
        return "has no value: no weights on the given graph give the model's data"
    if spread.status == "holds":
        return f"is identified: all {_RIVALS} agree on it"
    if spread.status == "undecided":
        return f"is not settled: {spread.doubt}"
    text = f"is not identified: {_RIVALS} give it {how_many(spread)}"
    model = answers.graph.model
    unscaled = [
        name_text(n)
        for n in question.variables
        if model.kinds[n] == "latent" and vertex_of(model, n) in answers.unscaled
    ]
    return text + f", and no weight fixes the scale of {listed(unscaled)}" * bool(unscaled)


def deferred(
    answers: GraphAnswers,
    status: Status,
    reason: str,
    witness: Callable[[Certifier], Witness],
    scope: str = "",
) -> Verdict:
    """A verdict whose witness, unless it is undecided, is written when it is first read."""
    if status == "undecided":
        return Verdict("undecided", reason, answers.scope + scope, answers.assumptions)
    return DeferredVerdict(
        status, reason, answers.scope + scope, answers.assumptions, lambda: witness(Certifier(answers))
    )


def verdict_on(
    answers: GraphAnswers, question: Question, quantity: Quantity, spread: Spread, scope: str = ""
) -> Verdict:
    def witness(certifier: Certifier) -> Witness:
        if spread.status == "holds":
            return certifier.identified(question, [(question.variables, quantity, spread)])
        return certifier.not_identified(question, quantity, spread)

    scope += _SOLVABLE * bool(spread.survey and spread.survey.has_undefined)
    return deferred(
        answers, spread.status, f"{question.subject()} {_grounds(answers, question, spread)}", witness, scope
    )
