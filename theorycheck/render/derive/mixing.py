"""Derivations of a mixing matrix, of the transpose correspondence (Theorem 1), and of unfaithfulness.

Each step names its place in the paper.
"""

import random
from functools import partial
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
    Steps,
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
from theorycheck.render.derive.terms import DERIVED_TERMS, ModelTerms, Names, entry, resolvent

# What fits on one line: the paths of a worked entry, and the powers of a series.
_MOST_PATHS = 6
_MOST_POWERS = 5
# In terms: a longer polynomial shows nothing to a reader.
_LONGEST_MINOR = 12
# At a point drawn from this range, a non-zero minor is all but never zero.
_GENERIC_RANGE = 2**60
_SUPPORT = Term("J", "J")


def mixing_steps(model: Model) -> Steps:
    terms = ModelTerms(model)
    if not (variables := [terms.variables[row] for row in terms.mixing.rows]):
        return
    sentence = "Each variable is a weighted sum of its parents, plus its own noise."
    if u_leaves(model):
        sentence += " A u-leaf has none: its noise cannot be told from its measurement error."
    yield DerivationStep(terms.words.model_source, sentence, map(terms.structural, model.causal_order))
    if terms.centres:
        yield from _block_steps(terms)
        whole, noises = terms.whole[0], _column(list(terms.noises.values()))
        solved = [equal(_column(variables), whole @ noises, matrix(whole.value) @ noises)]
    else:
        solved = list(map(written_out, variables))
    sentence = "Together these give every variable that is seen or measured in terms of the noises."
    yield DerivationStep(terms.words.mixing_source, sentence, solved)
    yield from _longest_sum(terms)


def _column(entries: list[Term]) -> Term:
    value = sympy.Matrix([each.value for each in entries])
    return joined(entries, r" \\ ", "; ").within(r"\left[\begin{array}{c}%s\end{array}\right]", "[%s]", value)


def _block_steps(terms: ModelTerms) -> Steps:
    words, inverse = terms.words, resolvent(terms.square)
    yield DerivationStep(
        words.blocks_source,
        "The weights among {centres} fill a strictly lower triangular matrix, with a row for each child.",
        [written_out(terms.square)],
        centres=terms.centres,
    )
    yield DerivationStep(
        words.mixing_source,
        "Its powers add up the paths of each length, and their series ends because there is no cycle.",
        [equal(inverse, _series(terms.square), terms.effects(terms.centres, terms.centres))],
    )
    if terms.leaves:
        left, right = terms.orientation.ordered([terms.side, inverse])
        product = equal(
            left @ right, matrix(left.value) @ matrix(right.value), terms.effects(*terms.side_labels)
        )
        yield DerivationStep(words.mixing_source, words.side_sentence, [product], leaves=terms.leaves)


def _series(block: Term) -> Term:
    """I + block + block^2 + ..., for as long as the powers are not zero."""
    total = power = sympy.eye(block.value.rows)
    terms = [bold("I")]
    while any(power := (power * block.value).expand()):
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
    return chains, equal(entry(variable(outcome), variable(cause), value), total, value)


def _longest_sum(terms: ModelTerms) -> Steps:
    pairs = [(cause, row) for row in terms.mixing.rows for cause in terms.mixing.columns if cause != row]
    counts = {pair: len(list(islice(paths(terms.model, *pair), _MOST_PATHS + 1))) for pair in pairs}
    if few := [pair for pair in pairs if 0 < counts[pair] <= _MOST_PATHS]:
        chains, identity = _path_sum(terms, *max(few, key=counts.__getitem__))
        yield DerivationStep(
            "Section 4.1",
            "Each entry is a total effect: the sum over paths of the products of their weights, "
            "as for {chains}.",
            [identity],
            chains=chains,
        )


def transpose_steps(model: Model) -> Steps:
    given = ModelTerms(model)
    centres, leaves = given.centres, given.leaves
    if not centres:
        return
    me_model, ur_model = given.orientation.edge(model, dual(model))
    # With no edge, a dual is all observed and so could be of either family.
    me, ur = ModelTerms(me_model, "me", given), ModelTerms(ur_model, "ur", given)
    me_inverse, ur_inverse = resolvent(me.square), resolvent(ur.square)
    reversal = [written_out(ur.square, me.square.transposed())]
    inversion = [written_out(ur_inverse, me_inverse.transposed())]
    change = "every variable keeps its noise"
    if leaves:
        reversal.append(written_out(ur.side, me.side.transposed()))
        inversion.append(
            equal(ur_inverse @ ur.side, ur.effects(centres, leaves), (me.side @ me_inverse).transposed())
        )
        change = "its u-leaves, {leaves}, are the latents of the SEM-UR"
    yield DerivationStep(
        "Section 3, Equations 2 and 4",
        f"The SEM-ME is the SEM-UR with every edge reversed, and {change}. "
        "In the order {centres}, reversing the edges transposes the weights.",
        reversal,
        centres=centres,
        leaves=leaves,
    )
    yield DerivationStep(
        "Equations 5 and 7", "The inverse of a transpose is the transpose of the inverse.", inversion
    )
    every = [*leaves, *centres]
    w_me, w_ur = me.mixing_term(every, centres), ur.mixing_term(centres, every)
    yield DerivationStep(
        "Equation 5", "These blocks, one above the other, are the SEM-ME's mixing matrix.", [equal(*w_me)]
    )
    yield DerivationStep(
        "Equation 7 and Theorem 1",
        "Side by side they are the SEM-UR's, which is therefore its transpose.",
        [equal(*w_ur, w_me[0].transposed())],
    )


def faithfulness_steps(model: Model) -> Steps:
    report, terms = check(model), ModelTerms(model)
    if cancellation := of_shape(report.faithfulness_a.witness, CancellationWitness):
        cause, outcome = cancellation["cause"], cancellation["outcome"]
        chains, identity = _path_sum(terms, cause, outcome)
        yield DerivationStep(
            f"{terms.words.faithfulness_source}(a)",
            "Faithfulness (a) fails: {outcome} is a descendant of {cause}, but the paths {chains} cancel.",
            [equal(*identity, 0)],
            cause=cause,
            outcome=outcome,
            chains=chains,
        )
    if replication := of_shape(report.faithfulness_b.witness, ReplicationWitness):
        yield from _replication(terms, replication)
    elif not cancellation:
        raise TheoryCheckError(
            f"there is no violation to derive: faithfulness (a) {report.faithfulness_a.status}, "
            f"and for (b): {report.faithfulness_b.reason}"
        )


def _replication(terms: ModelTerms, witness: ReplicationWitness) -> Steps:
    target, members, apart = witness["variable"], witness["replicated_by"], witness.get("apart_from")
    coefficients = {name: WeightReader().read(witness["coefficients"][name]) for name in members}
    view, orientation, words = OrientedModel(terms.model), terms.orientation, terms.words
    support = [name for name in view.named(view.dag.ancestors[view.vertex[target]]) if name != apart]
    lines = {
        name: entry(
            *orientation.edge(variable(name), _SUPPORT), orientation.matrix(terms.lines([name], support))
        )
        for name in [*members, target]
    }
    source, other = f"{words.faithfulness_source}(b)", " other than {apart}" if apart else ""
    step = partial(DerivationStep, J=_SUPPORT, target=target)
    yield step(
        source,
        f"Let {{J}} be the {words.relatives} of {{target}}{other}, namely {{support}}.",
        map(written_out, lines.values()),
        apart=apart,
        support=support,
    )
    fate = "is replicated by {members}" if members else "vanishes"
    replica = combination((coefficients[name], lines[name]) for name in members)
    yield step(
        f"{source}, formalised as faithfulness ({witness['clause']})",
        f"On {{J}}, the {words.line} of {{target}} {fate}.",
        [equal(lines[target], replica if members else 0 * lines[target].value)],
        members=members,
    )
    # A row of the mixing matrix is a variable, and so has an equation; a column is only a noise.
    if not orientation.swaps_noises:
        summands = [(coefficients[name], terms.variables[name]) for name in members]
        rest = terms.variables[target].value - combination(summands).value
        summands += [(tidy(rest.diff(noise.value)), noise) for noise in terms.noises.values()]
        yield step(
            "Section 4.1",
            "So {target} has a second equation, beside the model's own.",
            [terms.structural(target), equal(terms.variables[target], combination(summands))],
        )
    yield from _fine_tuning(terms, list(lines), support, source)


def _fine_tuning(terms: ModelTerms, variables: Names, support: Names, source: str) -> Steps:
    """A minor that is a non-zero polynomial in free weights, and zero at the model's."""
    generic = ModelTerms(without_weights(terms.model))
    generator = random.Random(0)
    point = {symbol: generator.randrange(1, _GENERIC_RANGE) for symbol in generic.model.symbols}
    chosen = [support[index] for index in generic.lines(variables, support).xreplace(point).rref()[1]]
    if len(chosen) < len(variables):
        return
    polynomial = generic.lines(variables, chosen).det(method="berkowitz").expand()
    if len(sympy.Add.make_args(polynomial)) > _LONGEST_MINOR:
        return
    ends = terms.orientation.edge(braced(names(variables)), braced(names(chosen)))
    free = joined(ends, ", ", ", ").within(r"\det \tilde{\mathbf{W}}[%s]", "det W~[%s]", polynomial)
    yield DerivationStep(
        source,
        "That is fine tuning: with a free weight on each edge, this minor of those effects is not zero.",
        [equal(free, sympy.factor(polynomial))],
    )
    tuned = terms.effects(*terms.orientation.edge(variables, chosen))
    fixed = matrix(tuned).within(r"\det %s", "det %s", tuned.det(method="berkowitz"))
    yield DerivationStep(source, "At the model's weights it is.", [equal(fixed, 0)])
