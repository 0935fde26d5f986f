"""`check` and `effect`: which question is being asked, and so which engine answers it."""

from typing import Any, Literal, overload

from theorycheck import limits
from theorycheck.arguments import Grouping, Name, Whole, whole_number
from theorycheck.errors import TheoryCheckError, quoted
from theorycheck.identify.effect import Effect
from theorycheck.identify.known.effect import KnownEffect
from theorycheck.identify.known.report import KnownReport
from theorycheck.identify.report import Report
from theorycheck.models.model import Model, constraints_of, remembered, require_model

Given = Literal["graph"] | Model


def _needs_its_graph(model: Model) -> str:
    """Why the question with the graph unknown has no meaning for `model`, or nothing if it has one."""
    if model.loops:
        return "the model has a loop"
    return "the model has fixed, tied or constrained parameters" if constraints_of(model) else ""


# "Any" stands for the `KnownReport` of a model that needs its graph, and spares other callers a type test.
@overload
def check(model: Model, *, given: None = None, budget: Whole = ...) -> Report | Any: ...
@overload
def check(model: Model, *, given: Given, budget: Whole = ...) -> KnownReport: ...
def check(
    model: Model, *, given: Given | None = None, budget: Whole = limits.SEARCH_BUDGET
) -> Report | KnownReport:
    """Decide what is identified in a model, and under which assumptions.

    Parameters
    ----------
    model : Model
    given : "graph" or Model, optional
        What the analyst assumes: the model's own graph with its fixed and tied weights, or another graph.
        By default the graph is unknown, unless the model has a loop or such weights.
    budget : int
        The steps that each search may take before it answers "undecided".

    Examples
    --------
    >>> report = tc.check(tc.example("bow"))
    >>> report.structure_identified.status, report.model_identified.status, report.dog.size
    ('holds', 'fails', 2)
    >>> tc.check(tc.example("instrument"), given="graph").only_scale_missing
    ('H',)
    """
    require_model(model)
    steps = whole_number(budget, "the budget")
    if given is None:
        return (
            KnownReport(model, model, steps, because)
            if (because := _needs_its_graph(model))
            else Report(model, steps)
        )
    if isinstance(given, Model):
        return KnownReport(model, given, steps)
    if not isinstance(given, str) or given != "graph":
        raise TheoryCheckError(f'given must be "graph" or a Model, not {quoted(given)}')
    return KnownReport(model, model, steps)


def _with_its_graph(model: Model) -> KnownReport:
    return check(model, given="graph")


@overload
def effect(
    model: Model, cause: Name, outcome: Name, grouping: Grouping = ..., *, given: None = None
) -> Effect: ...
@overload
def effect(
    model: Model, cause: Name, outcome: Name, grouping: Grouping = ..., *, given: Given
) -> KnownEffect: ...
def effect(
    model: Model, cause: Name, outcome: Name, grouping: Grouping = "dog", *, given: Given | None = None
) -> Effect:
    """The values that a total effect can have, and whether it is identified.

    Parameters
    ----------
    model : Model
    cause, outcome : str or int
        Variables of the model.
    grouping : {"dog", "aog"}
        With the graph unknown, "dog" assumes faithfulness (a) and (b), and "aog" assumes (a) alone.
    given : "graph" or Model, optional
        What the analyst assumes: the model's own graph with its fixed and tied weights, or another graph.
        By default the graph is unknown, unless the outcome is latent or the model has a loop or such weights.

    Examples
    --------
    >>> effect = tc.effect(tc.example("bow"), "X", "Y")
    >>> effect.identified, effect.values
    (False, (c, c + q/p))
    >>> tc.effect(tc.example("instrument"), "T", "Y", given="graph").formula
    W[Y, I]/W[T, I]
    """
    require_model(model)
    # A loop over effects prepares the model once.
    if given is None:
        report = remembered(model, check)
    else:
        report = (
            remembered(model, _with_its_graph)
            if isinstance(given, str) and given == "graph"
            else check(model, given=given)
        )
    return report.effect(cause, outcome, grouping)
