"""Derivations of a mixing matrix, of the transpose correspondence (Theorem 1), and of unfaithfulness.

Each step names its place in the paper.
"""

import random
from itertools import islice, pairwise

import sympy

from theorycheck.algebra.weights import WeightReader
from theorycheck.core.errors import TheoryCheckError
from theorycheck.core.witnesses import CancellationWitness, ReplicationWitness, of_shape
from theorycheck.formats.graphs.foreign import without_weights
from theorycheck.identify.dispatch import check
from theorycheck.models.duality import dual
from theorycheck.models.effects import paths
from theorycheck.models.mixing import u_leaves
from theorycheck.models.model import Model
from theorycheck.models.oriented import OrientedModel
from theorycheck.render.derive.steps import (
    DerivationStep,
    Identity,
    Term,
    bold,
    braced,
    combination,
    equal,
    joined,
    listing,
    matrix,
    names,
    scalar,
    tidy,
    variable,
    written_out,
)
from theorycheck.render.derive.terms import DERIVED_TERMS, ModelTerms, entry, resolvent

# What fits on one line: the paths of a worked entry, and the powers of a series.
_MOST_PATHS = 6
_MOST_POWERS = 5
# In terms: a longer polynomial shows nothing to a reader.
_LONGEST_MINOR = 12
# At a point drawn from this range, a non-zero minor is all but never zero.
_GENERIC_RANGE = 2**60
_SUPPORT = Term("J", "J")


def mixing_steps(model: Model) -> list[DerivationStep]:
    terms = ModelTerms(model)
    rows, columns = terms.mixing.rows, terms.mixing.columns
    if not rows:
        return []
    sentence = "Each variable is a weighted sum of its parents, plus its own noise."
    if u_leaves(model):
        sentence += " A u-leaf has none: its noise cannot be told from its measurement error."
    variables = [terms.variables[row] for row in rows]
    if columns:
        whole, noises = terms.mixing_term(rows, columns)[0], _column(list(terms.noises.values()))
        solved = [equal(_column(variables), whole @ noises, matrix(whole.value) @ noises)]
    else:
        solved = list(map(written_out, variables))
    together = "Together these give every variable that is seen or measured in terms of the noises."
    return [
        DerivationStep(terms.words.model_source, sentence, map(terms.structural, model.causal_order)),
        *_block_steps(terms),
        DerivationStep(terms.words.mixing_source, together, solved),
        *_longest_sum(terms),
    ]


def _column(entries: list[Term]) -> Term:
    value = sympy.Matrix([each.value for each in entries])
    return joined(entries, r" \\ ", "; ").within(r"\left[\begin{array}{c}%s\end{array}\right]", "[%s]", value)


def _block_steps(terms: ModelTerms) -> list[DerivationStep]:
    centres, leaves = terms.centres, terms.leaves
    if not centres:
        return []
    square = bold(terms.words.square, terms.block(centres, centres))
    inverse = resolvent(square)
    steps = [
        DerivationStep(
            terms.words.blocks_source,
            "The weights among {centres} fill a strictly lower triangular matrix, with a row for each child.",
            [written_out(square)],
            centres=names(centres),
        ),
        DerivationStep(
            terms.words.mixing_source,
            "Its powers add up the paths of each length, and their series ends because there is no cycle.",
            [equal(inverse, _series(square), matrix(terms.effects(centres, centres)))],
        ),
    ]
    if leaves:
        rows, columns = terms.orientation.edge(leaves, centres)
        side = bold(terms.words.side, terms.block(rows, columns))
        left, right = terms.orientation.ordered([side, inverse])
        product = equal(
            left @ right, matrix(left.value) @ matrix(right.value), matrix(terms.effects(rows, columns))
        )
        steps.append(
            DerivationStep(
                terms.words.mixing_source, terms.words.side_sentence, [product], leaves=names(leaves)
            )
        )
    return steps


def _series(block: Term) -> Term:
    """I + block + block^2 + ..., for as long as the powers are not zero."""
    total = power = sympy.eye(block.value.rows)
    terms = [bold("I")]
    while any(power := (power * block.value).expand()) and len(terms) < total.rows:
        total += power
        terms.append(block.within(f"%s^{{{len(terms)}}}", f"%s^{len(terms)}") if len(terms) > 1 else block)
    if len(terms) > _MOST_POWERS:
        terms[_MOST_POWERS - 2 : -1] = [Term(r"\cdots", "...")]
    return joined(terms, " + ", " + ", total)


def _factor(weight: sympy.Expr) -> Term:
    if weight.is_Add or weight.could_extract_minus_sign():
        return scalar(weight).within("(%s)", "(%s)")
    return scalar(weight)


def _path_sum(terms: ModelTerms, cause: str, outcome: str) -> tuple[Term, Identity]:
    """The paths as chains of arrows, and an entry of the mixing matrix as the sum of their products."""
    found = [path.variables for path in islice(paths(terms.model, cause, outcome), DERIVED_TERMS)]
    weights = [[terms.model.edges[edge] for edge in pairwise(path)] for path in found]
    products = (joined(map(_factor, each), r" \cdot ", "*") for each in weights)
    total = joined(products, " + ", " + ", sum(map(sympy.prod, weights)))
    value = terms.mixing[outcome, cause]
    chains = listing(joined(map(variable, path), r" \to ", " -> ") for path in found)
    return chains, equal(entry(variable(outcome), variable(cause), value), total, scalar(value))


def _longest_sum(terms: ModelTerms) -> list[DerivationStep]:
    counts = {
        (cause, row): len(list(islice(paths(terms.model, cause, row), _MOST_PATHS + 1)))
        for row in terms.mixing.rows
        for cause in terms.mixing.columns
        if cause != row
    }
    if not (few := [pair for pair, count in counts.items() if 0 < count <= _MOST_PATHS]):
        return []
    chains, identity = _path_sum(terms, *max(few, key=counts.__getitem__))
    sentence = (
        "Each entry is a total effect: the sum over paths of the products of their weights, as for {chains}."
    )
    return [DerivationStep("Section 4.1", sentence, [identity], chains=chains)]


def transpose_steps(model: Model) -> list[DerivationStep]:
    given = ModelTerms(model)
    me_model, ur_model = given.orientation.edge(model, dual(model))
    # With no edge, a dual is all observed and so could be of either family.
    me, ur = ModelTerms(me_model, "me"), ModelTerms(ur_model, "ur")
    centres, leaves = given.centres, given.leaves
    c, a = bold("C", me.block(centres, centres)), bold("A", ur.block(centres, centres))
    d, b = bold("D", me.block(leaves, centres)), bold("B", ur.block(centres, leaves))
    if not centres:
        return []
    reversal = [written_out(a, c.transposed())]
    inversion = [written_out(resolvent(a), resolvent(c).transposed())]
    change = "every variable keeps its noise"
    if leaves:
        reversal.append(written_out(b, d.transposed()))
        inversion.append(
            equal(resolvent(a) @ b, matrix(ur.effects(centres, leaves)), (d @ resolvent(c)).transposed())
        )
        change = "its u-leaves, {leaves}, are the latents of the SEM-UR"
    w_me, w_ur = me.mixing_term([*leaves, *centres], centres), ur.mixing_term(centres, [*leaves, *centres])
    return [
        DerivationStep(
            "Section 3, Equations 2 and 4",
            f"The SEM-ME is the SEM-UR with every edge reversed, and {change}. "
            "In the order {centres}, reversing the edges transposes the weights.",
            reversal,
            centres=names(centres),
            leaves=names(leaves),
        ),
        DerivationStep(
            "Equations 5 and 7", "The inverse of a transpose is the transpose of the inverse.", inversion
        ),
        DerivationStep(
            "Equation 5", "These blocks, one above the other, are the SEM-ME's mixing matrix.", [equal(*w_me)]
        ),
        DerivationStep(
            "Equation 7 and Theorem 1",
            "Side by side they are the SEM-UR's, which is therefore its transpose.",
            [equal(*w_ur, w_me[0].transposed())],
        ),
    ]


def faithfulness_steps(model: Model) -> list[DerivationStep]:
    report, terms = check(model), ModelTerms(model)
    steps = []
    if cancellation := of_shape(report.faithfulness_a.witness, CancellationWitness):
        cause, outcome = cancellation["cause"], cancellation["outcome"]
        chains, identity = _path_sum(terms, cause, outcome)
        steps.append(
            DerivationStep(
                f"{terms.words.faithfulness_source}(a)",
                "Faithfulness (a) fails: {outcome} is a descendant of {cause}, "
                "but the paths {chains} cancel.",
                [equal(*identity, scalar(0))],
                cause=variable(cause),
                outcome=variable(outcome),
                chains=chains,
            )
        )
    if replication := of_shape(report.faithfulness_b.witness, ReplicationWitness):
        steps += _replication(terms, replication)
    if not steps:
        raise TheoryCheckError(
            f"there is no violation to derive: faithfulness (a) {report.faithfulness_a.status}, "
            f"and for (b): {report.faithfulness_b.reason}"
        )
    return steps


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
        "members": names(members),
        "support": names(support),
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
            map(written_out, named),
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
    terms: ModelTerms, variables: list[str], support: list[str], source: str
) -> list[DerivationStep]:
    """A minor that is a non-zero polynomial in free weights, and zero at the model's."""
    generic = ModelTerms(without_weights(terms.model))
    lines = generic.lines(variables, support)
    generator = random.Random(0)
    point = {symbol: generator.randrange(1, _GENERIC_RANGE) for symbol in generic.model.symbols}
    chosen = lines.xreplace(point).rref()[1]
    if len(chosen) < len(variables):
        return []
    minor = lines[:, list(chosen)]
    polynomial = sympy.expand(minor.det(method="berkowitz"))
    if len(sympy.Add.make_args(polynomial)) > _LONGEST_MINOR:
        return []
    actual = {generic.model.edges[edge]: weight for edge, weight in terms.model.edges.items()}
    tuned = minor.xreplace(actual)
    ends = terms.orientation.edge(braced(names(variables)), braced(names(support[index] for index in chosen)))
    free = joined(ends, ", ", ", ").within(r"\det \tilde{\mathbf{W}}[%s]", "det W~[%s]", polynomial)
    fixed = matrix(tidy(terms.orientation.matrix(tuned))).within(
        r"\det %s", "det %s", tuned.det(method="berkowitz")
    )
    return [
        DerivationStep(
            source,
            "That is fine tuning: with a free weight on each edge, this minor of those effects is not zero.",
            [equal(free, scalar(sympy.factor(polynomial)))],
        ),
        DerivationStep(source, "At the model's weights it is.", [equal(fixed, scalar(0))]),
    ]
