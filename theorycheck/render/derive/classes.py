"""Derivations within an AOG class: a centre swap (Proposition 2), and recovery (Section 4.4).

Each step names its place in the paper.
"""

from collections.abc import Iterable
from itertools import chain, islice, product

import sympy

from theorycheck.algebra.weights import WeightReader
from theorycheck.core.arguments import Grouping, Name
from theorycheck.core.errors import TheoryCheckError
from theorycheck.core.witnesses import EquivalenceWitness, of_shape
from theorycheck.graphs.dag import mask_of
from theorycheck.identify.dispatch import equivalent
from theorycheck.identify.unknown.classes import EquivalenceClass, equivalence_class
from theorycheck.models.mixing import mixing_matrix
from theorycheck.models.model import Model
from theorycheck.models.names import clean_names
from theorycheck.models.oriented import OrientedModel
from theorycheck.render.derive.steps import (
    DerivationStep,
    Identity,
    Steps,
    Term,
    applied,
    bold,
    braced,
    combination,
    equal,
    listing,
    matrix,
    names,
    noise,
    primed,
    tidy,
    variable,
    written_out,
)
from theorycheck.render.derive.terms import ModelTerms, structural_equation, summands, triangular_inverse

# Each choice takes a line, and an inverse by SymPy.
_MOST_CHOICES = 8


def _successors(model: Model, grouping: Grouping) -> dict[str, list[str]]:
    """The leaves that can take the place of each centre, all in causal order."""
    view = OrientedModel(model)
    swaps = view.swaps[grouping]
    return {view.names[c]: view.named(mask_of(swaps[c])) for c in view.in_causal_order(mask_of(swaps))}


def _change_of_columns(model: Model, other: Model) -> tuple[dict[str, tuple[str, sympy.Expr]], sympy.Matrix]:
    """Each column of `other` as a multiple of one of `model`, by name and as a matrix to multiply by."""
    witness = of_shape(equivalent(model, other, "mixing").witness, EquivalenceWitness)
    assert witness is not None
    sources = {
        name: (witness["permutation"][name], WeightReader().read(witness["scales"][name]))
        for name in mixing_matrix(other).columns
    }
    before = mixing_matrix(model).columns
    change = [[scale if source == name else 0 for source, scale in sources.values()] for name in before]
    return sources, sympy.Matrix(change)


def swap_steps(model: Model, centres: Iterable[Name] | None) -> Steps:
    terms, successors = ModelTerms(model), _successors(model, "aog")
    if centres is None:
        centres = list(chain(*_successors(model, "dog").values(), *successors.values()))[:1]
    chosen = clean_names(centres)
    member = equivalence_class(model, "aog").member(chosen)
    swaps = {centre: leaf for centre, leaves in successors.items() for leaf in leaves if leaf in chosen}
    if not swaps:
        cause = "these are the centres already" if chosen else "the model is alone in its AOG class"
        raise TheoryCheckError(f"there is no centre swap to derive: {cause}")
    sources, change = _change_of_columns(model, member)
    noises = {name: term for name, term in terms.noises.items() if name in sources}
    variables, definitions = dict(terms.variables), []
    for name, (source, scale) in sources.items():
        if (source, scale) != (name, 1):
            old = combination([(tidy(1 / scale), terms.noises[source])])
            noises[name] = noise(name, old.value, "'")
            definitions.append(equal(noises[name], old))
            if name in terms.latents:
                variables[name] = primed(variables[name], "'", old.value)
    equations = {name: structural_equation(member, name, variables, noises) for name in member.causal_order}
    yield from (_pivot(terms, centre, leaf) for centre, leaf in swaps.items())
    yield DerivationStep(
        "Assumption 1", "The order and scale of the noises cannot be known, so define new ones.", definitions
    )
    yield DerivationStep(
        "Proposition 2",
        f"Substituting gives a second model, with {len(member.edges)} edges, against {len(model.edges)} "
        "before. It differs in these equations.",
        [each for name, each in equations.items() if each != terms.structural(name)],
    )
    value = ModelTerms(member).effects(terms.mixing.rows, list(sources))
    written = matrix(value, terms.mixing.rows, [noises[name] for name in sources])
    yield DerivationStep(
        "Definition 5",
        "Its mixing matrix is the first model's, with the columns permuted and scaled.",
        [equal(Term(r"\mathbf{W}'", "W'", value), written, terms.whole[0] @ matrix(change))],
    )


def _pivot(terms: ModelTerms, centre: str, leaf: str) -> DerivationStep:
    """The equation that holds the group's edge, solved for that edge's parent."""
    parent, child = terms.orientation.edge(centre, leaf)
    rest = summands(terms.model, child, terms.variables, terms.noises)
    pivot = terms.model.edges[parent, child]
    rest.remove((pivot, terms.variables[parent]))
    rest.insert(0, (-1, terms.variables[child]))
    solved = combination((tidy(-weight / pivot), term) for weight, term in rest)
    return DerivationStep(
        "Definition 4",
        terms.words.swap_sentence + " Solve the equation of {child} for {parent}.",
        [terms.structural(child), equal(terms.variables[parent], solved)],
        leaf=leaf,
        centre=centre,
        child=child,
        parent=parent,
    )


def recovery_steps(model: Model, given: Model | None = None) -> Steps:
    """From a matrix to `model`, which was recovered from its own or from that of `given`."""
    terms, aog = ModelTerms(model), equivalence_class(model, "aog")
    centres, words = terms.centres, terms.words
    if not centres:
        return
    if given is not None:
        yield from _normalisation(terms, given)
    yield DerivationStep(
        "Section 4.4, step 2",
        "The ancestral ordered groups are {groups}. Under faithfulness (a) they show in the mixing "
        f"matrix, where the {words.line}s of a group have their zeros in the same places.",
        [equal(*terms.whole)],
        groups=listing(braced(names(group)) for group in aog.groups),
    )
    if successors := _successors(model, "aog"):
        yield _choices(terms, aog, successors)
    square = bold("M", terms.effects(centres, centres))
    yield DerivationStep(
        "Proposition 2",
        f"With {{centres}} as the centres, their {words.line}s form a unit lower triangular matrix.",
        [written_out(square)],
        centres=centres,
    )
    inverse = bold("M", triangular_inverse(square.value), "-1")
    difference = inverse.within(r"\mathbf{I} - %s", "I - %s", sympy.eye(len(centres)) - inverse.value)
    solved = [equal(terms.square, difference, matrix(terms.square.value, centres, map(variable, centres)))]
    if terms.leaves:
        rows, columns = terms.side_labels
        left, right = terms.orientation.ordered([matrix(terms.effects(rows, columns)), inverse])
        solved.append(equal(terms.side, left @ right, matrix(terms.side.value, rows, map(variable, columns))))
    yield DerivationStep(
        words.mixing_source, "Inverting it gives the weights, with a row for each child.", solved
    )


def _normalisation(terms: ModelTerms, given: Model) -> Steps:
    theirs = mixing_matrix(given)
    ours = terms.effects(theirs.rows, terms.mixing.columns)
    if theirs.matrix != ours:
        yield DerivationStep(
            "Assumption 1",
            "The order and scale of the given columns are arbitrary, so change them. The rows are {rows}.",
            [equal(matrix(theirs.matrix) @ matrix(_change_of_columns(given, terms.model)[1]), ours)],
            rows=theirs.rows,
        )


def _choices(terms: ModelTerms, aog: EquivalenceClass, successors: dict[str, list[str]]) -> DerivationStep:
    options = ([centre, *leaves] for centre, leaves in successors.items())
    picks = islice(product(*options), _MOST_CHOICES)
    counts = [_edge_count(terms, aog, dict(zip(successors, each, strict=True))) for each in picks]
    sentence = "Each choice of centres gives a model. Count its edges, and keep a choice with the fewest."
    if aog.size > _MOST_CHOICES:
        sentence += f" These are the first {_MOST_CHOICES} of {aog.size:,} choices."
    if min(count[1].value for count in counts) < len(terms.model.edges):
        sentence += " This result kept the first choice, which is not one of those."
    return DerivationStep("Section 4.4, step 3, and Proposition 4", sentence, counts)


def _edge_count(terms: ModelTerms, aog: EquivalenceClass, picks: dict[str, str]) -> Identity:
    """The edges of the member with these picks for centres, against SymPy's count from the mixing matrix."""
    centres = [picks.get(name, name) for name in terms.centres]
    leaves = [name for name in terms.model.kinds if name not in centres]
    inverse = triangular_inverse(terms.lines(centres, terms.centres))
    entries = [*inverse, *tidy(terms.lines(leaves, terms.centres) * inverse)]
    counted = sum(entry != 0 for entry in entries) - len(centres)
    return equal(
        applied("edges", names(picks.values()), sympy.Integer(counted)), len(aog.member(picks.values()).edges)
    )
