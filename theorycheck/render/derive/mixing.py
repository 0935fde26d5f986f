"""Derivations of a mixing matrix and of the transpose correspondence."""

from itertools import islice, pairwise

import sympy

from theorycheck.models.duality import dual
from theorycheck.models.effects import paths
from theorycheck.models.model import Model, graph_of, vertex_of
from theorycheck.render.derive.equations import (
    Step,
    Term,
    bold,
    column,
    equal,
    listing,
    matrix,
    scalar,
    variable,
)
from theorycheck.render.derive.terms import System, entry, resolvent

_MOST_PATHS = 6


def mixing_steps(model: Model) -> list[Step]:
    system = System(model)
    rows, columns = system.mixing.rows, system.mixing.columns
    whole = system.mixing_term(rows, columns)[0]
    source = "Equation 3" if system.is_ur else "Equation 1 and Definition 2"
    remark = " A u-leaf has none: its noise cannot be told from its measurement error." * bool(system.leaves)
    noises = column([system.noises[name] for name in columns])
    return [
        Step(
            source,
            f"Each variable is a weighted sum of its parents, plus its own noise.{remark}",
            map(system.structural, model.causal_order),
        ),
        *_block_steps(system),
        Step(
            system.equation,
            "Together these give every variable that is seen or measured in terms of the noises.",
            [
                equal(
                    column([system.variables[row] for row in rows]),
                    whole @ noises,
                    matrix(whole.value) @ noises,
                )
            ]
            if columns
            else [equal(system.variables[row], scalar(sympy.S.Zero)) for row in rows],
        ),
        *_longest_sum(system),
    ]


def _block_steps(system: System) -> list[Step]:
    core, outer = system.core, system.outer
    if not core:
        return []
    square = bold("A" if system.is_ur else "C", system.block(core, core))
    inverse = resolvent(square)
    steps = [
        Step(
            "Equation 4" if system.is_ur else "Equation 2",
            "The weights among {core} fill a strictly lower triangular matrix, with a row for each child.",
            [equal(square, matrix(square.value))],
            core=listing(map(variable, core)),
        ),
        Step(
            system.equation,
            "Its powers add up the paths of each length, and their series ends because there is no cycle.",
            [equal(inverse, _series(square), matrix(system.effects(core, core)))],
        ),
    ]
    if outer:
        side = bold("B", system.block(core, outer)) if system.is_ur else bold("D", system.block(outer, core))
        factors = [inverse, side] if system.is_ur else [side, inverse]
        result = system.effects(core, outer) if system.is_ur else system.effects(outer, core)
        sentence = (
            "The weights out of the latents, {outer}, give their columns."
            if system.is_ur
            else "The weights into the u-leaves, {outer}, give their rows."
        )
        written = matrix(factors[0].value) @ matrix(factors[1].value)
        product = equal(factors[0] @ factors[1], written, matrix(result))
        steps.append(Step(system.equation, sentence, [product], outer=listing(map(variable, outer))))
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
    if len(terms) > 5:
        terms[3:-1] = [(r"\cdots", "...")]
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
            return f"({text})" if term.value.is_Add or term.text.startswith("-") else text

        return " + ".join(times.join(map(factor, product)) for product in products)

    value = sympy.Add(*(sympy.Mul(*(term.value for term in product)) for product in products))
    width = sum(term.width + 2 for product in products for term in product)
    return listing(arrows), Term(written("latex", r" \cdot "), written("text", "*"), value, width)


def _longest_sum(system: System) -> list[Step]:
    model, dag = system.model, graph_of(system.model)
    counts = {
        (cause, row): dag.count_paths(vertex_of(model, cause), vertex_of(model, row))
        for row in system.mixing.rows
        for cause in system.mixing.columns
        if cause != row
    }
    few = [pair for pair, count in counts.items() if 0 < count <= _MOST_PATHS]
    if not few:
        return []
    cause, outcome = max(few, key=counts.__getitem__)
    value = system.mixing[outcome, cause]
    chains, total = path_sum(model, cause, outcome, _MOST_PATHS)
    identity = equal(entry(outcome, variable(cause), value), total, scalar(value))
    sentence = (
        "Each entry is a total effect: the sum over paths of the products of their weights, as for {chains}."
    )
    return [Step("Section 4.1", sentence, [identity], chains=chains)]


def transpose_steps(model: Model) -> list[Step]:
    given, other = System(model), System(dual(model))
    me, ur = (other, given) if given.is_ur else (given, other)
    core, outer = given.core, given.outer
    c, a = bold("C", me.block(core, core)), bold("A", ur.block(core, core))
    d, b = bold("D", me.block(outer, core)), bold("B", ur.block(core, outer))
    if not core:
        return []
    reversal = [equal(a, matrix(a.value), c.transposed())]
    inversion = [equal(resolvent(a), matrix(resolvent(a).value), resolvent(c).transposed())]
    change = "every variable keeps its noise"
    if outer:
        reversal.append(equal(b, matrix(b.value), d.transposed()))
        inversion.append(
            equal(resolvent(a) @ b, matrix(ur.effects(core, outer)), (d @ resolvent(c)).transposed())
        )
        change = "its u-leaves, {outer}, are the latents of the SEM-UR"
    # With no edge, a dual is all observed and so reads as a SEM-UR too.
    me.superscript, ur.superscript = "ME", "UR"
    w_me, w_ur = me.mixing_term([*outer, *core], core), ur.mixing_term(core, [*outer, *core])
    return [
        Step(
            "Section 3, Equations 2 and 4",
            f"The SEM-ME is the SEM-UR with every edge reversed, and {change}. "
            "In the order {core}, reversing the edges transposes the weights.",
            reversal,
            core=listing(map(variable, core)),
            outer=listing(map(variable, outer)),
        ),
        Step("Equations 5 and 7", "The inverse of a transpose is the transpose of the inverse.", inversion),
        Step(
            "Equation 5", "These blocks, one above the other, are the SEM-ME's mixing matrix.", [equal(*w_me)]
        ),
        Step(
            "Equation 7 and Theorem 1",
            "Side by side they are the SEM-UR's, which is therefore its transpose.",
            [equal(*w_ur, w_me[0].transposed())],
        ),
    ]
