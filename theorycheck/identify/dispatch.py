"""`check`, `effect` and `equivalent`: which question is being asked, and so which engine answers it."""

from typing import Any, Literal, overload

from theorycheck.core import limits
from theorycheck.core.arguments import EquivalenceLevel, Grouping, Name, Whole, require_choice, whole_number
from theorycheck.core.errors import TheoryCheckError, quoted
from theorycheck.core.verdict import Verdict
from theorycheck.identify.effect import Effect
from theorycheck.identify.known.comparison import same_distributions
from theorycheck.identify.known.effect import KnownEffect
from theorycheck.identify.known.quantity import Quantity
from theorycheck.identify.known.report import KnownReport
from theorycheck.identify.report import Report
from theorycheck.identify.unknown.equivalence import same_matrix
from theorycheck.models.model import Model, constraints_of, contents_of, remembered, require_model

Given = Literal["graph"] | Model


def _needs_its_graph(model: Model) -> str:
    """Why the question with the graph unknown has no meaning for `model`, or nothing if it has one."""
    if model.loops:
        return "the model has a loop"
    if contents_of(model).gaussian:
        return "the model has a noise that may be Gaussian"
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
    elif isinstance(given, str) and given == "graph":
        report = remembered(model, _with_its_graph)
    else:
        report = check(model, given=given)
    return report.effect(cause, outcome, grouping)


def quantity(
    model: Model, expression: str, *, given: Given = "graph", budget: Whole = limits.SEARCH_BUDGET
) -> Quantity:
    """Whether any function of the parameters is identified with the graph known, and its formula.

    Parameters
    ----------
    model : Model
    expression : str
        In the terms `beta`, `effect`, `var`, `error` and `cov`, the symbols of weights, and defined names.
    given : "graph" or Model
        The graph that the analyst assumes.
    budget : int
        The steps that each search may take before it answers "undecided".

    Examples
    --------
    >>> model = tc.parse("X -> M [beta=a]; M -> Y [beta=b]; X -> Y; M <-> Y")
    >>> tc.quantity(model, "a*b").identified, tc.quantity(model, "a*b + beta(X -> Y)").identified
    (False, True)
    """
    return check(model, given=given or "graph", budget=budget).quantity(expression)


def equivalent(
    a: Model, b: Model, level: EquivalenceLevel = "dog", *, budget: Whole = limits.SEARCH_BUDGET
) -> Verdict:
    """Whether two models share their mixing matrix and groups, or two graphs allow the same distributions.

    For models, the witness gives the column of `a` and the scale for each column of `b`, or what differs.
    For graphs, it has the weights with which each explains the other, or the proof that one cannot.

    Parameters
    ----------
    a, b : Model
        Latents may be named differently. A symbol with one name is one number in both models.
    level : {"dog", "aog", "mixing", "distribution"}
        The groups to compare beside the matrices (Definitions 5 and 7), or "mixing" for none. Two
        different mixed models must both be members of that class. At
        "distribution" only the graphs count, with their fixed and tied weights, and they may be of any kind.
    budget : int
        The steps that each search may take before it answers "undecided".

    Examples
    --------
    >>> first, second = tc.example("figure2a"), tc.example("figure2b")
    >>> tc.equivalent(first, second, "aog").status, tc.equivalent(first, second, "dog").status
    ('holds', 'fails')
    >>> tc.equivalent(tc.parse("H [latent]  X -> H -> Y"), tc.parse("X -> Y"), "distribution").status
    'holds'
    """
    require_choice(level, EquivalenceLevel, "level")
    require_model(a)
    require_model(b)
    steps = whole_number(budget, "the budget")
    return same_distributions(a, b, steps) if level == "distribution" else same_matrix(a, b, level, steps)
