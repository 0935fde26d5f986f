"""Derivations of the violations that a report's witnesses describe."""

import random

import sympy

from theorycheck.algebra.weights import WeightReader
from theorycheck.core.errors import TheoryCheckError
from theorycheck.core.witnesses import CancellationWitness, ReplicationWitness, of_shape
from theorycheck.formats.graphs.foreign import without_weights
from theorycheck.identify.dispatch import check
from theorycheck.models.model import Model
from theorycheck.models.oriented import OrientedModel
from theorycheck.render.derive.equations import (
    Term,
    braced,
    combination,
    equal,
    listing,
    matrix,
    scalar,
    tidy,
    variable,
)
from theorycheck.render.derive.mixing import path_sum
from theorycheck.render.derive.steps import DerivationStep
from theorycheck.render.derive.terms import DERIVED_TERMS, ModelTerms, entry

# In terms: a longer polynomial shows nothing to a reader.
_LONGEST_MINOR = 12
# At a point drawn from this range, a non-zero minor is all but never zero.
_GENERIC_RANGE = 2**60
_SUPPORT = Term("J", "J")


def faithfulness_steps(model: Model) -> list[DerivationStep]:
    report, terms = check(model), ModelTerms(model)
    steps = []
    if cancellation := of_shape(report.faithfulness_a.witness, CancellationWitness):
        steps.append(_cancellation(terms, cancellation))
    if replication := of_shape(report.faithfulness_b.witness, ReplicationWitness):
        steps += _replication(terms, replication)
    if not steps:
        raise TheoryCheckError(
            f"there is no violation to derive: faithfulness (a) {report.faithfulness_a.status}, "
            f"and for (b): {report.faithfulness_b.reason}"
        )
    return steps


def _cancellation(terms: ModelTerms, witness: CancellationWitness) -> DerivationStep:
    cause, outcome = witness["cause"], witness["outcome"]
    chains, total = path_sum(terms.model, cause, outcome, DERIVED_TERMS)
    return DerivationStep(
        f"{terms.words.faithfulness_source}(a)",
        "Faithfulness (a) fails: {outcome} is a descendant of {cause}, but the paths {chains} cancel.",
        [
            equal(
                entry(variable(outcome), variable(cause), terms.mixing[outcome, cause]),
                total,
                scalar(sympy.S.Zero),
            )
        ],
        cause=variable(cause),
        outcome=variable(outcome),
        chains=chains,
    )


def _replication(terms: ModelTerms, witness: ReplicationWitness) -> list[DerivationStep]:
    model, target, members = terms.model, witness["variable"], witness["replicated_by"]
    coefficients = [WeightReader().read(witness["coefficients"][name]) for name in members]
    view, orientation = OrientedModel(model), terms.orientation
    related = view.named(view.dag.ancestors[view.vertex[target]])
    support = [name for name in related if name != witness.get("apart_from")]
    named = [
        entry(*orientation.edge(variable(name), _SUPPORT), orientation.matrix(terms.lines([name], support)))
        for name in [*members, target]
    ]
    mentions = {
        "J": _SUPPORT,
        "target": variable(target),
        "members": listing(map(variable, members)),
        "support": listing(map(variable, support)),
        "apart": variable(witness.get("apart_from", "")),
    }
    relatives, line = terms.words.relatives, terms.words.line
    apart = " other than {apart}" if "apart_from" in witness else ""
    source = f"{terms.words.faithfulness_source}(b)"
    sum_of_members = (
        combination(zip(coefficients, named, strict=False)) if members else matrix(0 * named[-1].value)
    )
    steps = [
        DerivationStep(
            source,
            f"Let {{J}} be the {relatives} of {{target}}{apart}, namely {{support}}.",
            [equal(term, matrix(term.value)) for term in named],
            **mentions,
        ),
        DerivationStep(
            f"{source}, formalised as faithfulness ({witness['clause']})",
            f"On {{J}}, the {line} of {{target}} "
            + ("is replicated by {members}." if members else "vanishes."),
            [equal(named[-1], sum_of_members)],
            **mentions,
        ),
    ]
    # A row of the mixing matrix is a variable, and so has an equation; a column is only a noise.
    if not orientation.swaps_noises:
        steps.append(_shorter_equation(terms, target, list(zip(coefficients, members, strict=True))))
    return steps + _fine_tuning(terms, [*members, target], support, source)


def _shorter_equation(terms: ModelTerms, target: str, pairs: list[tuple[sympy.Expr, str]]) -> DerivationStep:
    summands = [(coefficient, terms.variables[name]) for coefficient, name in pairs]
    rest = terms.variables[target].value - combination(summands).value
    noises = [(tidy(sympy.diff(rest, noise.value)), noise) for noise in terms.noises.values()]
    identity = equal(terms.variables[target], combination([*summands, *noises]))
    sentence = "So {target} has a second equation, beside the model's own."
    return DerivationStep(
        "Section 4.1", sentence, [terms.structural(target), identity], target=variable(target)
    )


def _fine_tuning(
    terms: ModelTerms, names: list[str], support: list[str], source: str
) -> list[DerivationStep]:
    """A minor that is a non-zero polynomial in free weights, and zero at the model's."""
    generic = ModelTerms(without_weights(terms.model))
    lines = generic.lines(names, support)
    generator = random.Random(0)
    point = {symbol: generator.randrange(1, _GENERIC_RANGE) for symbol in generic.model.symbols}
    chosen = lines.xreplace(point).rref()[1]
    if len(chosen) < len(names):
        return []
    minor = lines[:, list(chosen)]
    polynomial = sympy.expand(minor.det(method="berkowitz"))
    if len(sympy.Add.make_args(polynomial)) > _LONGEST_MINOR:
        return []
    actual = {generic.model.edges[edge]: weight for edge, weight in terms.model.edges.items()}
    tuned = minor.xreplace(actual)

    rows, columns = terms.orientation.edge(braced(names), braced([support[index] for index in chosen]))
    free = Term(
        rf"\det \tilde{{\mathbf{{W}}}}[{rows.latex}, {columns.latex}]",
        f"det W~[{rows.text}, {columns.text}]",
        polynomial,
    )
    shown = matrix(tidy(terms.orientation.matrix(tuned)))
    fixed = Term(rf"\det {shown.latex}", f"det {shown.text}", tuned.det(method="berkowitz"), is_tall=True)
    return [
        DerivationStep(
            source,
            "That is fine tuning: with a free weight on each edge, this minor of those effects is not zero.",
            [equal(free, scalar(sympy.factor(polynomial)))],
        ),
        DerivationStep(source, "At the model's weights it is.", [equal(fixed, scalar(sympy.S.Zero))]),
    ]
