"""Derivations of a mixing matrix and of the transpose correspondence."""

from itertools import islice, pairwise

import sympy

from theorycheck.models.duality import dual
from theorycheck.models.effects import paths
from theorycheck.models.model import Model, graph_of, vertex_of
from theorycheck.render.derive.equations import (
    Term,
    bold,
    column,
    equal,
    listing,
    matrix,
    scalar,
    variable,
)
from theorycheck.render.derive.steps import DerivationStep
from theorycheck.render.derive.terms import ModelTerms, entry, resolvent

# What fits on one line: the paths of a worked entry, and the powers of a series.
_MOST_PATHS = 6
_MOST_POWERS = 5


def mixing_steps(model: Model) -> list[DerivationStep]:
    terms = ModelTerms(model)
    rows, columns = terms.mixing.rows, terms.mixing.columns
    if not rows:
        return []
    whole = terms.mixing_term(rows, columns)[0]
    remark = " A u-leaf has none: its noise cannot be told from its measurement error." * bool(terms.u_leaves)
    noises = column([terms.noises[name] for name in columns])
    return [
        DerivationStep(
            terms.words.model_source,
            f"Each variable is a weighted sum of its parents, plus its own noise.{remark}",
            map(terms.structural, model.causal_order),
        ),
        *_block_steps(terms),
        DerivationStep(
            terms.words.mixing_source,
            "Together these give every variable that is seen or measured in terms of the noises.",
            [
                equal(
                    column([terms.variables[row] for row in rows]),
                    whole @ noises,
                    matrix(whole.value) @ noises,
                )
            ]
            if columns
            else [equal(terms.variables[row], scalar(sympy.S.Zero)) for row in rows],
        ),
        *_longest_sum(terms),
    ]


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
            [equal(square, matrix(square.value))],
            centres=listing(map(variable, centres)),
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
        factors, result = terms.orientation.ordered([side, inverse]), terms.effects(rows, columns)
        sentence = terms.words.side_sentence
        written = matrix(factors[0].value) @ matrix(factors[1].value)
        product = equal(factors[0] @ factors[1], written, matrix(result))
        steps.append(
            DerivationStep(
                terms.words.mixing_source, sentence, [product], leaves=listing(map(variable, leaves))
            )
        )
    return steps


def _series(block: Term) -> Term:
    total = power = sympy.eye(block.value.rows)
    terms = [(r"\mathbf{I}", "I")]
    while any(power := (power * block.value).expand()) and len(terms) < total.rows:
        total += power
        count = len(terms)
        terms.append(
            (f"{block.latex}^{{{count}}}", f"{block.text}^{count}")
            if count > 1
            else (block.latex, block.text)
        )
    if len(terms) > _MOST_POWERS:
        terms[_MOST_POWERS - 2 : -1] = [(r"\cdots", "...")]
    latex, text = (" + ".join(parts) for parts in zip(*terms, strict=True))
    return Term(latex, text, total, 4 * len(terms))


def path_sum(model: Model, cause: str, outcome: str, most: int) -> tuple[Term, Term]:
    """The paths as chains of arrows, and the sum of their weights multiplied but not yet simplified."""
    found = list(islice(paths(model, cause, outcome), most))
    chains = [[variable(name) for name in path.variables] for path in found]
    arrows = (
        Term(r" \to ".join(v.latex for v in chain), " -> ".join(v.text for v in chain)) for chain in chains
    )
    products = [[scalar(model.edges[edge]) for edge in pairwise(path.variables)] for path in found]

    def written(form: str, times: str) -> str:
        def factor(term: Term) -> str:
            text: str = getattr(term, form)
            return f"({text})" if term.value.is_Add or term.value.could_extract_minus_sign() else text

        return " + ".join(times.join(map(factor, product)) for product in products)

    value = sympy.Add(*(sympy.Mul(*(term.value for term in product)) for product in products))
    width = sum(term.width + 2 for product in products for term in product)
    return listing(arrows), Term(written("latex", r" \cdot "), written("text", "*"), value, width)


def _longest_sum(terms: ModelTerms) -> list[DerivationStep]:
    model, dag = terms.model, graph_of(terms.model)
    counts = {
        (cause, row): dag.count_paths(vertex_of(model, cause), vertex_of(model, row))
        for row in terms.mixing.rows
        for cause in terms.mixing.columns
        if cause != row
    }
    few = [pair for pair, count in counts.items() if 0 < count <= _MOST_PATHS]
    if not few:
        return []
    cause, outcome = max(few, key=counts.__getitem__)
    value = terms.mixing[outcome, cause]
    chains, total = path_sum(model, cause, outcome, _MOST_PATHS)
    identity = equal(entry(variable(outcome), variable(cause), value), total, scalar(value))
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
    reversal = [equal(a, matrix(a.value), c.transposed())]
    inversion = [equal(resolvent(a), matrix(resolvent(a).value), resolvent(c).transposed())]
    change = "every variable keeps its noise"
    if leaves:
        reversal.append(equal(b, matrix(b.value), d.transposed()))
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
            centres=listing(map(variable, centres)),
            leaves=listing(map(variable, leaves)),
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
