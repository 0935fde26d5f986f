"""The polynomial conditions on a model's weights under which a part of faithfulness fails.

Multiplying W^ME by I - C turns the row of an ancestor into a unit vector, and the row of any other
variable into its direct weights. So a set of ancestors and u-leaves replicates V exactly when, with the
ancestors' columns struck out, the weights into V lie in the span of the weights into the u-leaves.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

from theorycheck.algebra.factoring import Conditions, Factors, Polynomial
from theorycheck.algebra.fields import Scalar
from theorycheck.algebra.vectors import Vector, plus_multiple
from theorycheck.graphs.dag import bits, mask_of
from theorycheck.graphs.matching import generic_rank
from theorycheck.models.duality import dual
from theorycheck.models.effects import effect_rows
from theorycheck.models.mixing import u_leaves
from theorycheck.models.model import Model, graph_of, vertex_of
from theorycheck.models.names import name_text

PARTS = ("a", "b1", "b2")


@dataclass
class Locus:
    """Where every one of `equations` vanishes, except where all of `unless` do, if there are any."""

    part: str
    equations: Factors
    unless: Factors
    reason: str

    def contains(self, point: Sequence[object]) -> bool:
        for equation in self.equations.values():
            if equation(*point):
                return False
        return not self.unless or any(proviso(*point) for proviso in self.unless.values())

    def covers(self, other: "Locus") -> bool:
        return self.equations.keys() <= other.equations.keys() and (
            not self.unless or (bool(other.unless) and other.unless.keys() <= self.unless.keys())
        )


def _cancellations(model: Model, conditions: Conditions) -> Iterator[Locus]:
    names, dag = model.causal_order, graph_of(model)
    for outcome, row in enumerate(effect_rows(model, conditions.field, conditions.budget)):
        if dag.parents[outcome].bit_count() < 2:
            continue
        # The nearest cause first: a farther one can only inherit the factor.
        for cause in reversed(list(bits(dag.ancestors[outcome]))):
            reason = f"the total effect of {name_text(names[cause])} on {name_text(names[outcome])} is zero"
            if cause not in row:
                yield Locus("a", {}, {}, reason)
                continue
            for text, factor in conditions.factors(row[cause]).items():
                yield Locus("a", {text: factor}, {}, reason)


def _minors(rows: Sequence[Vector], conditions: Conditions) -> list[Scalar]:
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


def _one_from_each(choices: Sequence[Factors], conditions: Conditions) -> list[Factors]:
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
    target: Vector, rows: list[Vector], conditions: Conditions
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
        target, *rows = (
            plus_multiple(other, -other[column] / row[column], row) if column in other else other
            for other in (target, *rows, *stuck)
        )
        stuck = []
    products = [conditions.factors(minor) for minor in _minors(stuck, conditions)]
    if not products:
        return
    unless: Factors = {}
    if all(products):
        for factors in products:
            proviso: Polynomial = 1
            for factor in factors.values():
                proviso = proviso * factor
            unless[str(proviso)] = proviso
    choices = [conditions.factors(minor) for minor in _minors([*stuck, target], conditions)]
    for equations in _one_from_each(choices, conditions):
        yield equations, unless


def _candidates(
    target: int, supports: dict[int, int], most: int, conditions: Conditions
) -> Iterator[tuple[tuple[int, ...], int]]:
    """The sets of u-leaves, with the largest sets of ancestors, that do not replicate a target generically.

    Any other set that replicates by fine tuning can be exchanged for one of these.
    """

    def fine(masks: list[int], struck: int) -> bool:
        conditions.budget.spend(2 * len(masks))
        return generic_rank(mask & ~struck for mask in masks) == len(masks)

    for count in range(min(most, len(supports)) + 1):
        for leaves in combinations(supports, count):
            masks = [target, *(supports[leaf] for leaf in leaves)]
            if not fine(masks, 0) or not _linked(masks):
                continue
            columns = list(bits(mask_of(column for mask in masks for column in bits(mask))))
            # A matching can always spare the columns that it does not use.
            for chosen in combinations(columns, min(most - count, len(columns) - len(masks))):
                struck = mask_of(chosen)
                if fine(masks, struck) and _linked([mask & ~struck for mask in masks]):
                    yield leaves, struck


def _linked(masks: list[int]) -> bool:
    """Whether shared columns connect every row to the first. A row that they do not is of no use."""
    reached, rest = masks[0], masks[1:]
    while touching := [mask for mask in rest if mask & reached]:
        rest = [mask for mask in rest if not mask & reached]
        for mask in touching:
            reached |= mask
    return not rest


def _replications(model: Model, conditions: Conditions) -> Iterator[Locus]:
    reversed_ = model.family == "ur"
    model = dual(model) if reversed_ else model
    names, dag = model.causal_order, graph_of(model)
    leaves = [vertex_of(model, name) for name in u_leaves(model)]
    weights = [
        {parent: conditions.field.element(model.edges[names[parent], name]) for parent in bits(parents)}
        for name, parents in zip(names, dag.parents, strict=True)
    ]

    def search(part: str, vertex: int, top: int, target: Vector, support: int, most: int) -> Iterator[Locus]:
        conditions.budget.spend(len(leaves) // 16)
        supports = {
            leaf: dag.parents[leaf]
            for leaf in leaves
            if leaf != top and dag.parents[leaf] and not dag.parents[leaf] & ~dag.ancestors[top]
        }
        for chosen, struck in _candidates(support, supports, most, conditions):
            kept, *rows = (
                {column: entry for column, entry in row.items() if not struck >> column & 1}
                for row in (target, *(weights[leaf] for leaf in chosen))
            )
            members = ", ".join(name_text(names[member]) for member in sorted([*chosen, *bits(struck)]))
            reason = f"{{{members}}} replicates {name_text(names[vertex])}"
            if part == "b2":
                reason += f", apart from the {'row' if reversed_ else 'noise'} of {name_text(names[top])}"
            conditions.budget.spend(sum(map(len, rows)) * len(rows))
            for equations, unless in _spanning(kept, rows, conditions):
                yield Locus(part, equations, unless, reason + " in the dual" * reversed_)

    for vertex, parents in enumerate(dag.parents):
        if not parents:
            continue
        yield from search("b1", vertex, vertex, weights[vertex], parents, parents.bit_count())
        last = parents.bit_length() - 1
        # With any other parent left out, V keeps a noise that none of that parent's possible parents has.
        if vertex in leaves and parents & ~dag.ancestors[last] == 1 << last:
            target = plus_multiple(weights[vertex], weights[vertex][last], weights[last])
            del target[last]
            support = (parents | dag.parents[last]) & ~(1 << last)
            yield from search("b2", vertex, last, target, support, support.bit_count())


def _is_empty(locus: Locus, conditions: Conditions) -> bool:
    if len(locus.equations) < 2 and not locus.unless:
        return False
    return not any(
        solution is None
        or not locus.unless
        or not all(conditions.vanishes_on(solution, proviso) for proviso in locus.unless.values())
        for solution in conditions.solutions(list(locus.equations.values()))
    )


def find_loci(model: Model, conditions: Conditions) -> list[Locus]:
    """Loci whose union, for each part, is where it fails. The model's latents must be roots."""
    found = list(_cancellations(model, conditions))
    if model.family != "mixed":
        found += _replications(model, conditions)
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
