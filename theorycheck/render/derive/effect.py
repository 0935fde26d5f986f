"""The derivation of an effect on a known graph: to its formulas, or to a rival."""

from collections.abc import Iterator, Sequence
from itertools import islice

import sympy

from theorycheck.algebra.weights import WeightReader
from theorycheck.core import limits
from theorycheck.core.errors import TheoryCheckError
from theorycheck.core.witnesses import (
    CasesWitness,
    NoExplanationWitness,
    RivalWeights,
    RivalWitness,
    of_shape,
)
from theorycheck.formats.graphs.language import parse
from theorycheck.identify.known.effect import KnownEffect
from theorycheck.identify.known.engine.diagram import diagram_of
from theorycheck.identify.question import Question
from theorycheck.models.model import constraints_of
from theorycheck.render.derive.cases import CaseSteps
from theorycheck.render.derive.columns import ColumnTerms, tau
from theorycheck.render.derive.equations import (
    WIDEST_LINE,
    Term,
    combination,
    equal,
    formula,
    is_zero,
    primed,
    scalar,
    tidy,
    variable,
)
from theorycheck.render.derive.steps import Derivation, DerivationStep

# A longer case split is for `verify` to read, and not for a person.
_MOST_STEPS = 80


def effect_derivation(effect: KnownEffect, remark: str, warnings: Sequence[str]) -> Derivation:
    truth, verdict = ColumnTerms(effect.model), effect.verdict
    if verdict.witness is None:
        cause = verdict.reason if effect.identified is None else "its witness is too large to write out"
        raise TheoryCheckError(f"there is nothing to derive: {cause}")
    steps = tuple(islice(_steps(effect, truth), _MOST_STEPS + 1))
    limits.enforce(len(steps), _MOST_STEPS, "steps for a derivation")
    subject = Question("effect", (effect.cause, effect.outcome)).subject()
    answer = "has no value" if effect.count == "none" else f"is {'not ' * (not effect.identified)}identified"
    graph = "with the graph known" if effect.graph is effect.model else "on the given graph"
    return Derivation(
        f"Why {subject} {answer}, {graph}",
        steps,
        ", ".join(filter(None, [verdict.scope, remark])),
        tuple(dict.fromkeys((*effect.notices, *effect.graph.notices, *warnings))),
        f"The conclusion assumes {'; '.join(verdict.assumptions)}.",
    )


def _steps(effect: KnownEffect, truth: ColumnTerms) -> Iterator[DerivationStep]:
    witness, ends = effect.verdict.witness, (effect.cause, effect.outcome)
    columns = sorted(effect._answers.directions.leaders[1:])
    yield from _model_steps(truth, columns)
    if rival := of_shape(witness, RivalWitness):
        yield from _two_values(effect, truth, rival)
        return
    cases = of_shape(witness, CasesWitness)
    certificate = cases or of_shape(witness, NoExplanationWitness)
    assert certificate is not None
    if cases and "fitted" in cases:
        yield from _rival_steps(truth, cases["fitted"], "'")[1]
    yield DerivationStep(
        "column equations",
        "Each column is its own variable's unit vector, if that is seen, plus its children's columns times "
        "the weights. A rival obeys such equations too, for the graph that is assumed, with columns that are "
        "multiples of those of {W}.",
        map(truth.column_equation, truth.nodes),
        W=Term(r"\mathbf{W}", "W"),
    )
    split = CaseSteps(truth, columns, diagram_of(effect.graph), ends, effect.values or ())
    yield from split.steps(certificate["proof"])
    if effect.values:
        yield _formula_step(effect, truth, effect.values[0])
        yield from _covariance_steps(effect, truth, effect.values[0])
        yield from _bias_steps(effect, truth, [tau(effect.values[0])])


def _model_steps(truth: ColumnTerms, columns: Sequence[int]) -> Iterator[DerivationStep]:
    noises = list(map(truth.noise, truth.nodes))
    sentence = "Each variable is the weighted sum of its parents, plus a noise of its own."
    sentence += " Of a measured one, only a copy with an error is seen." * (
        "measured" in truth.model.kinds.values()
    )
    yield DerivationStep("the model", sentence, truth.structural(truth.values(noises), noises))
    if not columns:
        raise TheoryCheckError("there is nothing to derive: the mixing matrix is empty")
    sentence = (
        "Solve for what is seen. Each noise has a column of effects, and data show the columns of this "
        "mixing matrix, but not their order or scale. Any weights on the graph that give the same columns "
        "are a rival."
    )
    sentence += " Columns that are zero, or a multiple of another, are left out." * (
        len(columns) < len(noises)
    )
    yield DerivationStep("Kagan, Linnik and Rao", sentence, [truth.mixing(columns)])


def _formula_step(effect: KnownEffect, truth: ColumnTerms, value: sympy.Expr) -> DerivationStep:
    sentence = "No other case is left, so every rival gives the effect of {cause} on {outcome} this value."
    sides, words = [tau(value), scalar(value)], dict[str, Term | str]()
    if effect.formula is not None and effect.columns:
        sides.insert(1, formula(effect.formula, truth.evaluated(effect.formula)))
        sentence += " The formula holds whatever the scales of the columns."
    for place, (name, how) in enumerate(effect.columns.items()):
        sentence += f" The column {{name{place}}} is {{how{place}}}."
        words |= {f"name{place}": variable(name), f"how{place}": how}
    names = {"cause": variable(effect.cause), "outcome": variable(effect.outcome)}
    return DerivationStep("conclusion", sentence, [equal(*sides)], **names, **words)


def _covariance_steps(effect: KnownEffect, truth: ColumnTerms, value: sympy.Expr) -> Iterator[DerivationStep]:
    if (found := effect.covariance_formula) is None or not found.atoms(sympy.Indexed):
        return
    entries = {entry: truth.covariance(entry) for entry in sorted(found.atoms(sympy.Indexed), key=str)}
    try:
        result = truth.evaluated(found)
    except ZeroDivisionError:
        # The formula is the given graph's, and the model can lack an edge that it divides by.
        return
    if constraints_of(effect.graph).others and not is_zero(result - value):
        # It uses a known variance, and here every variance is a symbol.
        return
    listed = [equal(formula(entry, term.value), term) for entry, term in entries.items()]
    fits = all(term.width < WIDEST_LINE for term in entries.values())
    yield DerivationStep(
        "covariances",
        "Covariances alone identify it too, {method}. So the noises need not be non-Gaussian.",
        [*listed * fits, equal(tau(value), formula(found, result), scalar(value))],
        method=effect.covariance_method,
    )


def _bias_steps(effect: KnownEffect, truth: ColumnTerms, values: Sequence[Term]) -> Iterator[DerivationStep]:
    if effect.graph is not effect.model and effect.bias:
        true = truth.effect(effect.cause, effect.outcome)
        true = Term(r"\tau_{\text{true}}", "true effect", true.value)
        gaps = (
            equal(combination([(1, v), (-1, true)]), scalar(b))
            for v, b in zip(values, effect.bias, strict=False)
        )
        yield DerivationStep(
            "bias",
            "Against the model's own effect, the bias is this.",
            [equal(true, scalar(true.value)), *gaps],
        )


def _two_values(effect: KnownEffect, truth: ColumnTerms, witness: RivalWitness) -> Iterator[DerivationStep]:
    rivals = [witness["fitted"], witness] if "fitted" in witness else [witness]
    values = [truth.effect(effect.cause, effect.outcome)] if len(rivals) == 1 else []
    for primes, weights in enumerate(rivals, start=1):
        rival, steps = _rival_steps(truth, weights, "'" * primes)
        yield from steps
        values.append(rival.effect(effect.cause, effect.outcome, "'" * primes))
    sentence = "The data are the same, but the effect of {cause} on {outcome} is not."
    if effect.values is None:
        sentence += " Other rivals give it infinitely many values."
    elif len(effect.values) > len(values):
        sentence += f" Other rivals bring the number of values to {len(effect.values):,}."
    claimed = effect.values or [value.value for value in values]
    gap = combination([(1, values[1]), (-1, values[0])])
    yield DerivationStep(
        "conclusion",
        sentence,
        [
            *(equal(v, scalar(c)) for v, c in zip(values, claimed, strict=False)),
            equal(gap, scalar(tidy(gap.value))),
        ],
        cause=variable(effect.cause),
        outcome=variable(effect.outcome),
    )
    yield from _bias_steps(effect, truth, values)


def _rival_steps(
    truth: ColumnTerms, weights: RivalWeights, mark: str
) -> tuple[ColumnTerms, list[DerivationStep]]:
    """The rival's noises in those of the truth, and its equations, which then hold of the truth's data."""
    rival, read = ColumnTerms(parse(weights["other"]), truth.rows), WeightReader().read
    old = {name: truth.noise(node) for node, name in enumerate(truth.graph.names)}
    moved = {
        name for group in weights["noises"] for side in (group["model"], group["other"]) for name in side
    }
    new = {
        name: old[name]
        if name in old and name not in moved
        else primed(rival.noise(node), mark, sympy.Dummy())
        for node, name in enumerate(rival.graph.names)
    }
    definitions = []
    for group in weights["noises"]:
        shared = [(read(scale), old[name]) for name, scale in group["model"].items()]
        (first, scale), *rest = ((name, read(scale)) for name, scale in group["other"].items())
        others = [(factor, new[name]) for name, factor in rest]
        remainder = (combination(shared).value - combination(others).value) / scale
        new[first] = Term(new[first].latex, new[first].text, remainder, new[first].width)
        if others:
            definitions.append(equal(combination([(scale, new[first]), *others]), combination(shared)))
        else:
            definitions.append(equal(new[first], combination((tidy(s / scale), n) for s, n in shared)))
    data, noises = truth.values(list(old.values())), list(new.values())
    nodes = [
        rival.node(node, data[truth.graph.rows[rival.graph.row_of[node]]].value)
        if node in rival.graph.seen
        else primed(value, mark)
        for node, value in enumerate(rival.values(noises))
    ]
    sentence = "Define new noises, which are independent too."
    if any(len(group["other"]) > 1 for group in weights["noises"]):
        sentence += " For that, let each of the k terms on a side be a gamma variable of shape 1/k."
    second = "What is seen then obeys these equations as well, which have the graph that is assumed."
    steps = [DerivationStep("a rival", sentence, definitions)] if definitions else []
    return rival, [*steps, DerivationStep("a rival", second, rival.structural(nodes, noises))]
