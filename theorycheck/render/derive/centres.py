"""Derivations of a centre swap, and of a model from its mixing matrix."""

from collections.abc import Iterable, Sequence
from itertools import islice, product

import sympy

from theorycheck.algebra.weights import WeightReader
from theorycheck.errors import TheoryCheckError
from theorycheck.identify.unknown.classes import EquivalenceClass, equivalence_class
from theorycheck.identify.unknown.equivalence import equivalent
from theorycheck.models.model import Model
from theorycheck.models.names import clean_names
from theorycheck.render.derive.equations import (
    Identity,
    Step,
    Term,
    bold,
    braced,
    combination,
    equal,
    listing,
    matrix,
    noise,
    scalar,
    tidy,
    variable,
)
from theorycheck.render.derive.terms import System, resolvent, structural_equation
from theorycheck.witnesses import EquivalenceWitness, of_shape

_MOST_CHOICES = 8


def _options(system: System, group: Sequence[str]) -> list[str]:
    """The variables that can be the centre of a group, the present one first."""
    centre = [name for name in group if name in system.core]
    fixed = not system.is_ur and any(system.model.kinds[name] == "observed" for name in centre)
    return centre if fixed else [*centre, *(name for name in group if centre and name not in centre)]


def swap_steps(model: Model, centres: Iterable[str | int] | None) -> list[Step]:
    system, aog = System(model), equivalence_class(model, "aog")
    if centres is None:
        groups = (*equivalence_class(model, "dog").groups, *aog.groups)
        centres = [name for group in groups for name in _options(system, group)[1:]][:1]
    chosen = clean_names(centres)
    member = aog.member(chosen)
    swaps = {
        _options(system, g)[0]: name
        for g in aog.groups
        for name in g
        if name in chosen and name in _options(system, g)[1:]
    }
    if not swaps:
        cause = "these are the centres already" if chosen else "the model is alone in its AOG class"
        raise TheoryCheckError(f"there is no centre swap to derive: {cause}")
    witness = of_shape(equivalent(model, member, "mixing").witness, EquivalenceWitness)
    assert witness is not None
    sources = witness["permutation"]
    new = System(member)
    scales = {name: WeightReader().read(witness["scales"][name]) for name in new.noises}
    noises, definitions = {}, []
    for name, scale in scales.items():
        old = combination([(tidy(1 / scale), system.noises[sources[name]])])
        unchanged = (sources[name], scale) == (name, 1)
        noises[name] = system.noises[name] if unchanged else noise(name, old.value, "'")
        definitions += [] if unchanged else [equal(noises[name], old)]
    variables = dict(system.variables)
    for name in system.outer if system.is_ur else ():
        if noises[name] != system.noises[name]:
            variables[name] = Term(
                f"{{{variables[name].latex}}}'", f"{variables[name].text}'", noises[name].value
            )
    changed = [
        name
        for name in member.causal_order
        if str(structural_equation(member, name, variables, noises)) != str(system.structural(name))
    ]
    rows, before, after = system.mixing.rows, system.mixing.columns, list(new.noises)
    old_matrix, value = system.mixing_term(rows, before)[0], new.mixing_term(rows, after)[0].value
    written = matrix(value, [*map(variable, rows)], [noises[name] for name in after])
    change = sympy.Matrix(
        len(before), len(after), lambda i, j: scales[after[j]] * int(sources[after[j]] == before[i])
    )
    counts = f"{len(member.edges)} edges, against {len(model.edges)} before"
    return [
        *(_pivot(system, centre, leaf) for centre, leaf in swaps.items()),
        Step(
            "Assumption 1",
            "The order and scale of the noises cannot be known, so define new ones.",
            definitions,
        ),
        Step(
            "Proposition 2",
            f"Substituting gives a second model, with {counts}. It differs in these equations.",
            [structural_equation(member, name, variables, noises) for name in changed],
        ),
        Step(
            "Definition 5",
            "Its mixing matrix is the first model's, with the columns permuted and scaled.",
            [equal(Term(r"\mathbf{W}'", "W'", value), written, old_matrix @ matrix(change))],
        ),
    ]


def _pivot(system: System, centre: str, outer: str) -> Step:
    """The equation that holds the group's edge, solved for that edge's parent."""
    edges = system.model.edges
    parent, child = (outer, centre) if system.is_ur else (centre, outer)
    pivot = edges[parent, child]
    others = [(w, system.variables[p]) for (p, c), w in edges.items() if c == child and p != parent]
    others += [(sympy.S.One, system.noises[child])] if child in system.noises else []
    solved = combination(
        [(tidy(1 / pivot), system.variables[child]), *((tidy(-w / pivot), t) for w, t in others)]
    )
    sentence = (
        "The latent {outer} is in the group of {centre}, so they can trade noises."
        if system.is_ur
        else "The u-leaf {outer} is in the group of {centre}, so it can become the centre."
    )
    return Step(
        "Definition 4",
        sentence + " Solve the equation of {child} for {parent}.",
        [system.structural(child), equal(system.variables[parent], solved)],
        **{
            key: variable(name)
            for key, name in {"outer": outer, "centre": centre, "child": child, "parent": parent}.items()
        },
    )


def recovery_steps(model: Model, given: tuple[Sequence[str], sympy.Matrix] | None) -> list[Step]:
    """From a matrix to `model`, which was recovered from it. `given` is the input and its row names."""
    system, aog = System(model), equivalence_class(model, "aog")
    core, outer = system.core, system.outer
    if not core:
        return []
    whole = system.mixing_term(system.mixing.rows, system.mixing.columns)
    groups = listing(braced(group) for group in aog.groups)
    square = bold("M", system.effects(core, core))
    weights = bold("A" if system.is_ur else "C", system.block(core, core))
    identity = sympy.eye(len(core))
    inverse = Term(r"\mathbf{M}^{-1}", "M^-1", resolvent(bold("S", identity - square.value)).value)
    solved = [
        equal(
            weights,
            Term(rf"\mathbf{{I}} - {inverse.latex}", "I - M^-1", identity - inverse.value, 7),
            _labelled(weights.value, core, core),
        )
    ]
    if outer and system.is_ur:
        side = system.block(core, outer)
        solved.append(
            equal(
                bold("B", side), inverse @ matrix(system.effects(core, outer)), _labelled(side, core, outer)
            )
        )
    elif outer:
        side = system.block(outer, core)
        solved.append(
            equal(
                bold("D", side), matrix(system.effects(outer, core)) @ inverse, _labelled(side, outer, core)
            )
        )
    line = "columns" if system.is_ur else "rows"
    return [
        *([] if given is None else _normalisation(system, *given)),
        Step(
            "Section 4.4, step 2",
            f"The ancestral ordered groups are {{groups}}. Under faithfulness (a) they show in the mixing "
            f"matrix, where the {line} of a group have their zeros in the same places.",
            [equal(*whole)],
            groups=groups,
        ),
        *_choices(system, aog),
        Step(
            "Proposition 2",
            f"With {{core}} as the centres, their {line} form a unit lower triangular matrix.",
            [equal(square, matrix(square.value))],
            core=listing(map(variable, core)),
        ),
        Step(system.equation, "Inverting it gives the weights, with a row for each child.", solved),
    ]


def _labelled(value: sympy.Matrix, rows: Sequence[str], columns: Sequence[str]) -> Term:
    return matrix(value, [*map(variable, rows)], [*map(variable, columns)])


def _normalisation(system: System, rows: Sequence[str], given: sympy.Matrix) -> list[Step]:
    """Each column of the model's matrix as a multiple of one of the input's."""
    ours = system.mixing_term(rows, system.mixing.columns)[0].value
    change = sympy.zeros(given.cols, ours.cols)
    for target, source in product(range(ours.cols), range(given.cols)):
        lead = next(index for index in range(ours.rows) if ours[index, target] != 0)
        if given[lead, source] != 0 and not any(change[source, :]) and not any(change[:, target]):
            scale = tidy(ours[lead, target] / given[lead, source])
            if not any(tidy(ours[:, target] - scale * given[:, source])):
                change[source, target] = scale
    sentence = "The order and scale of the given columns are arbitrary, so change them. The rows are {rows}."
    identity = equal(matrix(given) @ matrix(change), matrix(ours))
    step = Step("Assumption 1", sentence, [identity], rows=listing(map(variable, rows)))
    return [] if given == ours else [step]


def _choices(system: System, aog: EquivalenceClass) -> list[Step]:
    options = [names for group in aog.groups if len(names := _options(system, group)) > 1]
    if not options:
        return []
    counts = [_edge_count(system, aog, picks, options) for picks in islice(product(*options), _MOST_CHOICES)]
    shown = (
        "" if aog.size <= _MOST_CHOICES else f" These are the first {_MOST_CHOICES} of {aog.size:,} choices."
    )
    sentence = (
        f"Each choice of centres gives a model. Count its edges, and keep a choice with the fewest.{shown}"
    )
    if min(count.sides[1].value for count in counts) < len(system.model.edges):
        sentence += " This result kept the first choice, which is not one of those."
    return [Step("Section 4.4, step 3, and Proposition 4", sentence, counts)]


def _edge_count(
    system: System, aog: EquivalenceClass, picks: Sequence[str], options: list[list[str]]
) -> Identity:
    """The member's edges, against a count made from the mixing matrix alone."""
    core, outer = list(system.core), list(system.outer)
    for (centre, *_), pick in zip(options, picks, strict=True):
        if pick != centre:
            core[core.index(centre)], outer[outer.index(pick)] = pick, centre
    lines = (
        system.effects(system.core, [*core, *outer]).T
        if system.is_ur
        else system.effects([*core, *outer], system.core)
    )
    square, identity = lines[: len(core), :], sympy.eye(len(core))
    inverse = tidy(
        (square.upper_triangular_solve if system.is_ur else square.lower_triangular_solve)(identity)
    )
    entries = [*inverse, *tidy(lines[len(core) :, :] * inverse)]
    counted = sum(entry != 0 for entry in entries) - len(core)
    names = listing(map(variable, picks))
    term = Term(rf"\operatorname{{edges}}({names.latex})", f"edges({names.text})", sympy.Integer(counted))
    return equal(term, scalar(sympy.Integer(len(aog.member(picks).edges))))
