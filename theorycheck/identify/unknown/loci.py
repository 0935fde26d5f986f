"""The polynomial conditions on a model's weights under which a part of faithfulness fails.

The method is ours. Multiplying W^ME by I - C turns the row of an ancestor into a unit vector, and the row of
any other variable into its direct weights. So a set of ancestors and u-leaves replicates V exactly when, with
the ancestors' columns struck out, the weights into V lie in the span of the weights into the u-leaves.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import cast

from theorycheck.algebra.elimination import Swap, Vector, eliminate
from theorycheck.algebra.factoring import Factors, WeightConditions
from theorycheck.algebra.fields import RationalFunction, Scalar
from theorycheck.core.witnesses import Part
from theorycheck.graphs.components import are_linked, generic_rank
from theorycheck.graphs.dag import VertexMap, Vertices, bits, causal_order, mask_of
from theorycheck.identify.unknown.faithfulness import replication_text
from theorycheck.models.effects import effect_rows
from theorycheck.models.model import Model, graph_of
from theorycheck.models.names import name_text
from theorycheck.models.oriented import OrientedModel

PARTS: tuple[Part, ...] = ("a", "b1", "b2")

# Looking at a leaf's mask is so cheap that this many count as one step.
_LEAVES_PER_STEP = 16


@dataclass
class Locus:
    """Where every one of `equations` vanishes, except where all of `unless` do, if there are any."""

    part: Part
    equations: Factors
    unless: Factors
    reason: str

    def contains(self, point: Sequence[object]) -> bool:
        if any(equation(*point) for equation in self.equations.values()):
            return False
        return not self.unless or any(proviso(*point) for proviso in self.unless.values())

    def covers(self, other: "Locus") -> bool:
        return self.equations.keys() <= other.equations.keys() and (
            not self.unless or (bool(other.unless) and other.unless.keys() <= self.unless.keys())
        )


def _cancellations(model: Model, conditions: WeightConditions) -> Iterator[Locus]:
    """The factors of each total effect.

    An effect whose paths all pass through one variable is a product of two that were met before. Any other
    is irreducible if each edge has a symbol of its own, which spares the slow step of factoring it: edges
    that share a head or a tail lie on no common path, so they are in one factor, and a variable with its
    edges in and out in two factors would be on every path.
    """
    names, dag = model.causal_order, graph_of(model)
    are_own_symbols = set(model.edges.values()) <= set(model.symbols) and len(model.edges) == len(
        model.symbols
    )
    # For each outcome and each of its causes, the variables on every path between them, with both ends.
    on_every_path: list[VertexMap] = []
    for outcome, row in enumerate(effect_rows(model, conditions.field, conditions.budget)):
        shared = {outcome: 1 << outcome}
        for parent in bits(dag.parents[outcome]):
            for cause, passed in on_every_path[parent].items():
                shared[cause] = shared.get(cause, -1) & (passed | 1 << outcome)
        on_every_path.append(shared)
        for cause in sorted(shared, reverse=True):
            if shared[cause].bit_count() != 2:
                continue
            reason = f"the total effect of {name_text(names[cause])} on {name_text(names[outcome])} is zero"
            if cause not in row:
                yield Locus("a", {}, {}, reason)
            elif are_own_symbols and len(effect := cast(RationalFunction, row[cause]).numerator) > 1:
                conditions.budget.spend(conditions.field.cost(row[cause]))
                yield Locus("a", {str(effect): effect}, {}, reason)
            else:
                yield from (Locus("a", {t: f}, {}, reason) for t, f in conditions.factors(row[cause]).items())


def _minors(rows: Sequence[Vector], conditions: WeightConditions) -> list[Scalar]:
    """The non-zero minors that use every row."""
    minors = {0: conditions.field.one}
    for row in rows:
        longer: dict[int, Scalar] = {}
        for columns, minor in minors.items():
            for column, entry in row.items():
                if not columns >> column & 1:
                    term = -minor * entry if (columns >> column).bit_count() % 2 else minor * entry
                    conditions.budget.spend(conditions.field.cost(term))
                    key = columns | 1 << column
                    longer[key] = longer[key] + term if key in longer else term
        minors = {columns: minor for columns, minor in longer.items() if minor}
    return list(minors.values())


def _one_from_each(choices: Sequence[Factors], conditions: WeightConditions) -> list[Factors]:
    """The ways to make several products vanish together."""
    ways: list[Factors] = [{}]
    for factors in sorted(choices, key=len):
        longer = []
        for way in ways:
            longer += [way] if way.keys() & factors.keys() else [way | {t: f} for t, f in factors.items()]
        ways = longer
        conditions.budget.spend(len(ways))
    return ways


def _spanning(
    target: Vector, rows: list[Vector], conditions: WeightConditions
) -> Iterator[tuple[Factors, Factors]]:
    """The equations and provisos under which `rows` are independent and span `target`."""
    stuck: list[Vector] = []
    while rows:
        row = rows.pop()
        # An entry that can never vanish is a pivot that needs no proviso.
        column = next((column for column, entry in row.items() if not conditions.factors(entry)), None)
        if column is None:
            stuck.append(row)
            continue
        target, *rows = (eliminate(other, column, row) for other in (target, *rows, *stuck))
        stuck = []
    products = [conditions.factors(minor) for minor in _minors(stuck, conditions)]
    if not products:
        return
    provisos = [math.prod(factors.values()) for factors in products] if all(products) else []
    unless = {str(proviso): proviso for proviso in provisos}
    choices = [conditions.factors(minor) for minor in _minors([*stuck, target], conditions)]
    for equations in _one_from_each(choices, conditions):
        yield equations, unless


def _candidates(
    target: int, supports: VertexMap, rank: Callable[[int], int], conditions: WeightConditions
) -> Iterator[tuple[Vertices, int]]:
    """The sets of u-leaves, with the largest sets of ancestors, that do not replicate a target generically.

    Any other set that replicates by fine tuning can be exchanged for one of these.
    """

    def fine(masks: list[int], struck: int) -> bool:
        conditions.budget.spend(2 * len(masks))
        return generic_rank(mask & ~struck for mask in masks) == len(masks)

    most = target.bit_count()
    for count in range(min(most, len(supports)) + 1):
        for leaves in combinations(supports, count):
            masks = [target, *(supports[leaf] for leaf in leaves)]
            # A row that no shared columns connect to the target is of no use.
            if not fine(masks, 0) or not are_linked(masks):
                continue
            columns = sorted({column for mask in masks for column in bits(mask)}, key=rank)
            # A matching can always spare the columns that it does not use.
            for chosen in combinations(columns, min(most - count, len(columns) - len(masks))):
                struck = mask_of(chosen)
                if fine(masks, struck) and are_linked(mask & ~struck for mask in masks):
                    yield leaves, struck


def _listing_order(view: OrientedModel) -> list[int]:
    """The vertices in the causal order closest to the model's own list, by which exceptions are numbered."""
    listed = [view.vertex[name] for name in view.model.variables]
    place = {vertex: index for index, vertex in enumerate(listed)}
    edges = [(place[parent], place[child]) for child in listed for parent in view.weights[child]]
    return [listed[index] for index in causal_order(len(listed), edges)]


def _replications(view: OrientedModel, conditions: WeightConditions) -> Iterator[Locus]:
    dag, order = view.dag, _listing_order(view)
    rank = {vertex: index for index, vertex in enumerate(order)}.__getitem__
    leaves = sorted(bits(view.leaves), key=rank)
    weights = [
        {parent: conditions.field.element(equation[parent]) for parent in sorted(equation, key=rank)}
        for equation in view.weights
    ]

    def search(part: Part, vertex: int, top: int, target: Vector, support: int) -> Iterator[Locus]:
        conditions.budget.spend(len(leaves) // _LEAVES_PER_STEP)
        supports = {
            leaf: dag.parents[leaf]
            for leaf in leaves
            if leaf != top and dag.parents[leaf] and not dag.parents[leaf] & ~dag.ancestors[top]
        }
        for chosen, struck in _candidates(support, supports, rank, conditions):
            kept, *rows = (
                {column: entry for column, entry in row.items() if not struck >> column & 1}
                for row in (target, *(weights[leaf] for leaf in chosen))
            )
            conditions.budget.spend(sum(map(len, rows)) * len(rows))
            for equations, unless in _spanning(kept, rows, conditions):
                yield Locus(
                    part, equations, unless, replication_text(view, mask_of(chosen) | struck, vertex, top)
                )

    for vertex in order:
        if not (parents := dag.parents[vertex]):
            continue
        yield from search("b1", vertex, vertex, weights[vertex], parents)
        # With any other parent left out, V keeps a noise that none of that parent's possible parents has.
        if (centre := view.centres["aog"].get(vertex)) is not None:
            target = Swap({centre: weights[vertex]}).new_centre(centre, weights[centre])
            yield from search("b2", vertex, centre, target, (parents | dag.parents[centre]) & ~(1 << centre))


def _is_empty(locus: Locus, conditions: WeightConditions) -> bool:
    if len(locus.equations) < 2 and not locus.unless:
        return False
    return not any(
        solution is None
        or not locus.unless
        or not all(conditions.vanishes_on(solution, proviso) for proviso in locus.unless.values())
        for solution in conditions.solutions(list(locus.equations.values()))
    )


def defined_parts(model: Model) -> tuple[Part, ...]:
    """The parts of faithfulness that are defined for `model`: (b) needs one of the paper's two families."""
    return ("a",) if model.family == "mixed" else PARTS


def find_loci(model: Model, conditions: WeightConditions) -> list[Locus]:
    """Loci whose union, for each part, is where it fails. The model's latents must be roots."""
    found = list(_cancellations(model, conditions))
    if "b1" in defined_parts(model):
        found += _replications(OrientedModel(model), conditions)
    found.sort(key=lambda locus: (locus.part, len(locus.equations), bool(locus.unless), -len(locus.unless)))
    kept: list[Locus] = []
    for part in PARTS:
        by_equation: dict[str, list[Locus]] = {}
        for locus in (locus for locus in found if locus.part == part):
            earlier = (other for text in ("", *locus.equations) for other in by_equation.get(text, ()))
            if not any(other.covers(locus) for other in earlier) and not _is_empty(locus, conditions):
                by_equation.setdefault(min(locus.equations, default=""), []).append(locus)
                kept.append(locus)
    return kept
