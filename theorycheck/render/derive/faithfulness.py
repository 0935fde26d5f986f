"""Derivations of the violations that a report's witnesses describe."""

import random

import sympy

from theorycheck.algebra.weights import WeightReader
from theorycheck.errors import TheoryCheckError
from theorycheck.formats.graphs.foreign import without_weights
from theorycheck.graphs.dag import bits
from theorycheck.identify.report import check
from theorycheck.models.model import Model, graph_of, vertex_of
from theorycheck.render.derive.equations import (
    Step,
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
from theorycheck.render.derive.terms import DERIVED_TERMS, System, entry
from theorycheck.witnesses import CancellationWitness, ReplicationWitness, of_shape

_LONGEST_MINOR = 12


def faithfulness_steps(model: Model) -> list[Step]:
    report, system = check(model), System(model)
    steps = []
    if cancellation := of_shape(report.faithfulness_a.witness, CancellationWitness):
        steps.append(_cancellation(system, cancellation))
    if replication := of_shape(report.faithfulness_b.witness, ReplicationWitness):
        steps += _replication(system, replication)
    if not steps:
        raise TheoryCheckError(
            f"there is no violation to derive: faithfulness (a) {report.faithfulness_a.status}, "
            f"and for (b): {report.faithfulness_b.reason}"
        )
    return steps


def _assumption(system: System, part: str) -> str:
    return f"Assumption {3 if system.is_ur else 2}({part})"


def _cancellation(system: System, witness: CancellationWitness) -> Step:
    cause, outcome = witness["cause"], witness["outcome"]
    chains, total = path_sum(system.model, cause, outcome, DERIVED_TERMS)
    return Step(
        _assumption(system, "a"),
        "Part (a) fails: {outcome} is a descendant of {cause}, but the paths {chains} cancel.",
        [equal(entry(outcome, variable(cause), system.mixing[outcome, cause]), total, scalar(sympy.S.Zero))],
        cause=variable(cause),
        outcome=variable(outcome),
        chains=chains,
    )


def _lines(system: System, names: list[str], support: list[str]) -> sympy.Matrix:
    """A row for each name: its row of W^ME, or its column of W^UR, on `support`."""
    return system.effects(support, names).T if system.is_ur else system.effects(names, support)


def _replication(system: System, witness: ReplicationWitness) -> list[Step]:
    model, target, members = system.model, witness["variable"], witness["replicated_by"]
    coefficients = [WeightReader().read(witness["coefficients"][name]) for name in members]
    dag, vertex = graph_of(model), vertex_of(model, target)
    if system.is_ur:
        related = [other for other in range(len(dag)) if dag.ancestors[other] >> vertex & 1]
    else:
        related = list(bits(dag.ancestors[vertex]))
    support = [name for other in related if (name := model.causal_order[other]) != witness.get("apart_from")]
    lines = _lines(system, [*members, target], support)
    shaped = [lines.row(index).T if system.is_ur else lines.row(index) for index in range(lines.rows)]
    named = [
        entry(name, Term("J", "J"), line, flipped=system.is_ur)
        for name, line in zip([*members, target], shaped, strict=True)
    ]
    mentions = {
        "J": Term("J", "J"),
        "target": variable(target),
        "members": listing(map(variable, members)),
        "support": listing(map(variable, support)),
        "apart": variable(witness.get("apart_from", "")),
    }
    relatives, line = ("descendants", "column") if system.is_ur else ("ancestors", "row")
    apart = " other than {apart}" if "apart_from" in witness else ""
    source = _assumption(system, "b")
    sum_of_members = (
        combination(zip(coefficients, named, strict=False)) if members else matrix(0 * shaped[-1])
    )
    steps = [
        Step(
            source,
            f"Let {{J}} be the {relatives} of {{target}}{apart}, namely {{support}}.",
            [equal(term, matrix(term.value)) for term in named],
            **mentions,
        ),
        Step(
            f"{source}, formalised as ({witness['clause']})",
            f"On {{J}}, the {line} of {{target}} "
            + ("is replicated by {members}." if members else "vanishes."),
            [equal(named[-1], sum_of_members)],
            **mentions,
        ),
    ]
    if not system.is_ur:
        steps.append(_shorter_equation(system, target, list(zip(coefficients, members, strict=True))))
    return steps + _fine_tuning(system, [*members, target], support, source)


def _shorter_equation(system: System, target: str, pairs: list[tuple[sympy.Expr, str]]) -> Step:
    terms = [(coefficient, system.variables[name]) for coefficient, name in pairs]
    rest = system.variables[target].value - combination(terms).value
    noises = [(tidy(sympy.diff(rest, noise.value)), noise) for noise in system.noises.values()]
    identity = equal(system.variables[target], combination([*terms, *noises]))
    sentence = "So {target} has a second equation, beside the model's own."
    return Step("Section 4.1", sentence, [system.structural(target), identity], target=variable(target))


def _fine_tuning(system: System, names: list[str], support: list[str], source: str) -> list[Step]:
    """A minor that is a non-zero polynomial in free weights, and zero at the model's."""
    generic = System(without_weights(system.model))
    lines = _lines(generic, names, support)
    generator = random.Random(0)
    point = {symbol: generator.randrange(1, 2**60) for symbol in generic.model.symbols}
    chosen = lines.xreplace(point).rref()[1]
    if len(chosen) < len(names):
        return []
    minor = lines[:, list(chosen)]
    polynomial = sympy.expand(minor.det(method="berkowitz"))
    if len(sympy.Add.make_args(polynomial)) > _LONGEST_MINOR:
        return []
    actual = {generic.model.edges[edge]: weight for edge, weight in system.model.edges.items()}
    tuned = minor.xreplace(actual)

    labels = [braced(names), braced([support[index] for index in chosen])]
    rows, columns = labels[::-1] if system.is_ur else labels
    free = Term(
        rf"\det \tilde{{\mathbf{{W}}}}[{rows.latex}, {columns.latex}]",
        f"det W~[{rows.text}, {columns.text}]",
        polynomial,
    )
    shown = matrix(tidy(tuned.T if system.is_ur else tuned))
    fixed = Term(rf"\det {shown.latex}", f"det {shown.text}", tuned.det(method="berkowitz"))
    return [
        Step(
            source,
            "That is fine tuning: with a free weight on each edge, this minor of those effects is not zero.",
            [equal(free, scalar(sympy.factor(polynomial)))],
        ),
        Step(source, "At the model's weights it is.", [equal(fixed, scalar(sympy.S.Zero))]),
    ]
