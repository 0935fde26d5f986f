"""The derivation of a centre swap."""

from collections.abc import Iterable
from itertools import chain

import sympy

from theorycheck.algebra.swap import Swap
from theorycheck.algebra.weights import WeightReader
from theorycheck.core.arguments import Grouping, Name
from theorycheck.core.errors import TheoryCheckError
from theorycheck.core.witnesses import EquivalenceWitness, of_shape
from theorycheck.graphs.dag import mask_of
from theorycheck.identify.dispatch import equivalent
from theorycheck.identify.unknown.classes import equivalence_class
from theorycheck.models.model import Model
from theorycheck.models.names import clean_names
from theorycheck.models.oriented import OrientedModel
from theorycheck.render.derive.equations import (
    Term,
    combination,
    equal,
    matrix,
    noise,
    primed,
    tidy,
    variable,
)
from theorycheck.render.derive.steps import DerivationStep
from theorycheck.render.derive.terms import ModelTerms, structural_equation


def successors_of(model: Model, grouping: Grouping) -> dict[str, list[str]]:
    """The leaves that can take the place of each centre, all in causal order."""
    view = OrientedModel(model)
    swaps = view.swaps[grouping]
    return {view.names[c]: view.named(mask_of(swaps[c])) for c in view.in_causal_order(mask_of(swaps))}


def swap_steps(model: Model, centres: Iterable[Name] | None) -> list[DerivationStep]:
    terms, successors = ModelTerms(model), successors_of(model, "aog")
    if centres is None:
        centres = list(chain(*successors_of(model, "dog").values(), *successors.values()))[:1]
    chosen = clean_names(centres)
    member = equivalence_class(model, "aog").member(chosen)
    swaps = {centre: leaf for centre, leaves in successors.items() for leaf in leaves if leaf in chosen}
    if not swaps:
        cause = "these are the centres already" if chosen else "the model is alone in its AOG class"
        raise TheoryCheckError(f"there is no centre swap to derive: {cause}")
    witness = of_shape(equivalent(model, member, "mixing").witness, EquivalenceWitness)
    assert witness is not None
    sources = witness["permutation"]
    new = ModelTerms(member)
    scales = {name: WeightReader().read(witness["scales"][name]) for name in new.noises}
    noises, definitions = {}, []
    for name, scale in scales.items():
        old = combination([(tidy(1 / scale), terms.noises[sources[name]])])
        unchanged = (sources[name], scale) == (name, 1)
        noises[name] = terms.noises[name] if unchanged else noise(name, old.value, "'")
        definitions += [] if unchanged else [equal(noises[name], old)]
    variables = dict(terms.variables)
    for name in terms.latents:
        if noises[name] != terms.noises[name]:
            variables[name] = primed(variables[name], "'", noises[name].value)
    changed = [
        name
        for name in member.causal_order
        if structural_equation(member, name, variables, noises) != terms.structural(name)
    ]
    rows, before, after = terms.mixing.rows, terms.mixing.columns, list(new.noises)
    old_matrix, value = terms.mixing_term(rows, before)[0], new.mixing_term(rows, after)[0].value
    written = matrix(value, [*map(variable, rows)], [noises[name] for name in after])
    change = sympy.Matrix(
        len(before), len(after), lambda i, j: scales[after[j]] * int(sources[after[j]] == before[i])
    )
    counts = f"{len(member.edges)} edges, against {len(model.edges)} before"
    return [
        *(_pivot(terms, centre, leaf) for centre, leaf in swaps.items()),
        DerivationStep(
            "Assumption 1",
            "The order and scale of the noises cannot be known, so define new ones.",
            definitions,
        ),
        DerivationStep(
            "Proposition 2",
            f"Substituting gives a second model, with {counts}. It differs in these equations.",
            [structural_equation(member, name, variables, noises) for name in changed],
        ),
        DerivationStep(
            "Definition 5",
            "Its mixing matrix is the first model's, with the columns permuted and scaled.",
            [equal(Term(r"\mathbf{W}'", "W'", value), written, old_matrix @ matrix(change))],
        ),
    ]


def _pivot(terms: ModelTerms, centre: str, leaf: str) -> DerivationStep:
    """The equation that holds the group's edge, solved for that edge's parent."""
    parent, child = terms.orientation.edge(centre, leaf)
    others = [
        (w, terms.variables[p]) for (p, c), w in terms.model.edges.items() if c == child and p != parent
    ]
    others += [(sympy.S.One, terms.noises[child])] if child in terms.noises else []
    # The parent is term 0, and after the swap the child has that number.
    weights, summands = zip((terms.model.edges[parent, child], terms.variables[child]), *others, strict=True)
    swapped = Swap({0: dict(enumerate(weights))}).old_centre(0)
    solved = combination((tidy(swapped[number]), term) for number, term in enumerate(summands))
    names = {"leaf": leaf, "centre": centre, "child": child, "parent": parent}
    return DerivationStep(
        "Definition 4",
        terms.words.swap_sentence + " Solve the equation of {child} for {parent}.",
        [terms.structural(child), equal(terms.variables[parent], solved)],
        **{key: variable(name) for key, name in names.items()},
    )
