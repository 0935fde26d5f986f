"""The derivation of a model from its mixing matrix."""

from collections.abc import Sequence
from itertools import islice, product

import sympy

from theorycheck.identify.unknown.classes import EquivalenceClass, equivalence_class
from theorycheck.models.model import Model
from theorycheck.render.derive.equations import (
    Identity,
    Term,
    bold,
    braced,
    equal,
    listing,
    matrix,
    scalar,
    tidy,
    variable,
)
from theorycheck.render.derive.steps import DerivationStep
from theorycheck.render.derive.swap import successors_of
from theorycheck.render.derive.terms import ModelTerms, triangular_inverse

# Each choice takes a line, and an inverse by SymPy.
_MOST_CHOICES = 8


def recovery_steps(model: Model, given: tuple[Sequence[str], sympy.Matrix] | None) -> list[DerivationStep]:
    """From a matrix to `model`, which was recovered from it. `given` is the input and its row names."""
    terms, aog = ModelTerms(model), equivalence_class(model, "aog")
    centres, leaves = terms.centres, terms.leaves
    if not centres:
        return []
    whole = terms.mixing_term(terms.mixing.rows, terms.mixing.columns)
    groups = listing(braced(group) for group in aog.groups)
    square = bold("M", terms.effects(centres, centres))
    weights = bold(terms.words.square, terms.block(centres, centres))
    identity = sympy.eye(len(centres))
    inverse = Term(r"\mathbf{M}^{-1}", "M^-1", triangular_inverse(square.value))
    solved = [
        equal(
            weights,
            Term(rf"\mathbf{{I}} - {inverse.latex}", "I - M^-1", identity - inverse.value, 7),
            _labelled(weights.value, centres, centres),
        )
    ]
    if leaves:
        rows, columns = terms.orientation.edge(leaves, centres)
        left, right = terms.orientation.ordered([matrix(terms.effects(rows, columns)), inverse])
        side = terms.block(rows, columns)
        solved.append(equal(bold(terms.words.side, side), left @ right, _labelled(side, rows, columns)))
    line = f"{terms.words.line}s"
    return [
        *([] if given is None else _normalisation(terms, *given)),
        DerivationStep(
            "Section 4.4, step 2",
            f"The ancestral ordered groups are {{groups}}. Under faithfulness (a) they show in the mixing "
            f"matrix, where the {line} of a group have their zeros in the same places.",
            [equal(*whole)],
            groups=groups,
        ),
        *_choices(terms, aog),
        DerivationStep(
            "Proposition 2",
            f"With {{centres}} as the centres, their {line} form a unit lower triangular matrix.",
            [equal(square, matrix(square.value))],
            centres=listing(map(variable, centres)),
        ),
        DerivationStep(
            terms.words.mixing_source, "Inverting it gives the weights, with a row for each child.", solved
        ),
    ]


def _labelled(value: sympy.Matrix, rows: Sequence[str], columns: Sequence[str]) -> Term:
    return matrix(value, [*map(variable, rows)], [*map(variable, columns)])


def _normalisation(terms: ModelTerms, rows: Sequence[str], given: sympy.Matrix) -> list[DerivationStep]:
    """Each column of the model's matrix as a multiple of one of the input's."""
    ours = terms.mixing_term(rows, terms.mixing.columns)[0].value
    change = sympy.zeros(given.cols, ours.cols)
    for target, source in product(range(ours.cols), range(given.cols)):
        lead = next(index for index in range(ours.rows) if ours[index, target] != 0)
        if given[lead, source] != 0 and not any(change[source, :]) and not any(change[:, target]):
            scale = tidy(ours[lead, target] / given[lead, source])
            if not any(tidy(ours[:, target] - scale * given[:, source])):
                change[source, target] = scale
    sentence = "The order and scale of the given columns are arbitrary, so change them. The rows are {rows}."
    identity = equal(matrix(given) @ matrix(change), matrix(ours))
    step = DerivationStep("Assumption 1", sentence, [identity], rows=listing(map(variable, rows)))
    return [] if given == ours else [step]


def _choices(terms: ModelTerms, aog: EquivalenceClass) -> list[DerivationStep]:
    options = [[centre, *leaves] for centre, leaves in successors_of(terms.model, "aog").items()]
    if not options:
        return []
    counts = [_edge_count(terms, aog, picks, options) for picks in islice(product(*options), _MOST_CHOICES)]
    shown = (
        "" if aog.size <= _MOST_CHOICES else f" These are the first {_MOST_CHOICES} of {aog.size:,} choices."
    )
    sentence = (
        f"Each choice of centres gives a model. Count its edges, and keep a choice with the fewest.{shown}"
    )
    if min(count.sides[1].value for count in counts) < len(terms.model.edges):
        sentence += " This result kept the first choice, which is not one of those."
    return [DerivationStep("Section 4.4, step 3, and Proposition 4", sentence, counts)]


def _edge_count(
    terms: ModelTerms, aog: EquivalenceClass, picks: Sequence[str], options: list[list[str]]
) -> Identity:
    """The edges of the member that the swap gives, against SymPy's count from the mixing matrix alone."""
    centres, leaves = list(terms.centres), list(terms.leaves)
    for (centre, *_), pick in zip(options, picks, strict=True):
        if pick != centre:
            centres[centres.index(centre)], leaves[leaves.index(pick)] = pick, centre
    lines = terms.lines([*centres, *leaves], terms.centres)
    inverse = triangular_inverse(lines[: len(centres), :])
    entries = [*inverse, *tidy(lines[len(centres) :, :] * inverse)]
    counted = sum(entry != 0 for entry in entries) - len(centres)
    names = listing(map(variable, picks))
    term = Term(rf"\operatorname{{edges}}({names.latex})", f"edges({names.text})", sympy.Integer(counted))
    return equal(term, scalar(sympy.Integer(len(aog.member(picks).edges))))
