"""Any model as one kind of graph, and the directions of its mixing matrix's columns.

Each node is seen or hidden, and has a noise of its own. Two linear mixtures of independent non-Gaussian
noises with one distribution have the same set of column directions (Kagan, Linnik and Rao 1973, chapter
10; Eriksson and Koivunen 2004, Theorem 1). Some noises give any two such mixtures one distribution, so
that set is all that the data are sure to determine.
"""

from collections.abc import Container, Hashable, Iterable, Iterator
from functools import cache, cached_property, lru_cache, partial
from itertools import combinations, pairwise
from typing import NamedTuple

import sympy

from theorycheck.algebra.elimination import Meter, ReducedForm, Vector, add_multiple
from theorycheck.algebra.factoring import possibly_related
from theorycheck.algebra.fields import Field, Scalar
from theorycheck.graphs.components import joined, reach_of, strong_components
from theorycheck.graphs.dag import Vertices, mask_of
from theorycheck.models.constraints import Constraint, Parameter, placeholder
from theorycheck.models.mixing import error_labels
from theorycheck.models.model import Model, constraints_of, expanded, remembered, vertex_of

# Past this size the edges of a tie are compared with their neighbours in it, and not with all the others.
_SMALL_TIE = 8
_DIFFERENCE = placeholder(0) - placeholder(1)

# Some nodes or links for each node.
Adjacency = list[list[int]]
# The derivatives of a constraint by its weights, if they are constants.
Slopes = dict[str, sympy.Expr] | None


class Link(NamedTuple):
    parent: int
    child: int
    weight: sympy.Expr
    is_fixed: bool


class Restriction(NamedTuple):
    """A constraint on weights: the link for each symbol, its `slopes` if linear, and the links' ends."""

    expression: sympy.Expr
    links: dict[str, int]
    is_equation: bool
    slopes: Slopes
    nodes: list[int]


class LatentLoop(NamedTuple):
    """A strong component with a cycle of latents. Only such a cycle can make I - B singular in a rival."""

    latents: Vertices
    members: frozenset[int]


class EquationBlock(NamedTuple):
    """Nodes whose equations share unknowns. `scope` adds their children, whose directions enter too."""

    members: Vertices
    scope: Vertices
    restrictions: tuple[Restriction, ...]
    loops: tuple[LatentLoop, ...]


@lru_cache(maxsize=64)
def _slopes(expression: sympy.Expr, names: tuple[str, ...]) -> Slopes:
    slopes = {name: expression.diff(sympy.Symbol(name)) for name in names}
    return slopes if all(slope.is_Rational for slope in slopes.values()) else None


class Diagram:
    """The variables in causal order, and then for each measured one a seen child with a fixed weight of 1.

    `rows` maps the label of each row of the mixing matrix to its seen node, and `indicator_of` each node
    that is not latent to the seen node that shows it.
    """

    def __init__(self, model: Model) -> None:
        self.model, self.constraints = model, constraints_of(model)
        variables, errors = model.causal_order, error_labels(model)
        self.names = [*variables, *errors.values()]
        self.size = len(self.names)
        self.node = {name: node for node, name in enumerate(self.names)}
        place, fixed = self.node, self.constraints.fixed
        self.links = [
            Link(place[edge[0]], place[edge[1]], weight, edge in fixed)
            for edge, weight in model.edges.items()
        ]
        self.link_of: dict[Parameter, int] = {edge: index for index, edge in enumerate(model.edges)}
        self.rows = {name: node for node, name in enumerate(variables) if model.kinds[name] != "latent"}
        for node, name in enumerate(errors, start=len(variables)):
            self.links.append(Link(self.rows[name], node, sympy.S.One, True))
            self.rows[name] = node
        self.seen = frozenset(self.rows.values())
        self.row_of = {node: name for name, node in self.rows.items()}
        self.first_error = len(variables)
        self.variable_at = [*range(len(variables)), *(place[name] for name in errors)]
        self.indicator_of = {node: node for node in self.seen} | {place[n]: self.rows[n] for n in errors}
        self.latents = [node for node in range(self.size) if node not in self.indicator_of]
        self.out: Adjacency = [[] for _ in self.names]
        self.children: Adjacency = [[] for _ in self.names]
        self.parents: Adjacency = [[] for _ in self.names]
        for index, (parent, child, _, _) in enumerate(self.links):
            self.out[parent].append(index)
            self.children[parent].append(child)
            self.parents[child].append(parent)

    @cached_property
    def looped(self) -> frozenset[int]:
        """The nodes that lie on a cycle."""
        return frozenset(vertex_of(self.model, name) for loop in self.model.loops for name in loop)

    @cached_property
    def reach(self) -> list[int]:
        """For each node, the mask of itself and its descendants."""
        return reach_of(self.children)

    def _restriction(self, constraint: Constraint) -> Restriction:
        parameters, expression, relation = constraint
        links = {placeholder(index).name: self.link_of[edge] for index, edge in enumerate(parameters)}
        nodes = [vertex_of(self.model, name) for edge in parameters for name in edge]
        return Restriction(expression, links, relation == "==", _slopes(expression, tuple(links)), nodes)

    @cached_property
    def restrictions(self) -> list[Restriction]:
        pairs = (
            pair
            for tie in map(sorted, self.constraints.tied)
            for pair in (combinations(tie, 2) if len(tie) <= _SMALL_TIE else pairwise(tie))
        )
        ties = (Constraint(pair, _DIFFERENCE) for pair in pairs)
        others = (other for other in self.constraints.others if other.is_on_weights)
        return list(map(self._restriction, (*ties, *others)))

    def _latent_loops(self) -> Iterator[LatentLoop]:
        for loop in self.model.loops:
            part = [vertex_of(self.model, name) for name in loop]
            latents = dict.fromkeys(node for node in part if node not in self.indicator_of)
            below = {node: [child for child in self.children[node] if child in latents] for node in latents}
            if len(strong_components(latents, below.__getitem__)) < len(latents):
                yield LatentLoop(tuple(latents), frozenset(part))

    @cached_property
    def block_of(self) -> list[EquationBlock]:
        """The block of each node."""
        loops = list(self._latent_loops())
        fixed = (link[:2] for link in self.links if link.is_fixed)
        ties = [*fixed, *(rule.nodes for rule in self.restrictions), *(loop.latents for loop in loops)]
        blocks = {}
        for members in joined(range(self.size), ties):
            children = (child for node in members for child in self.children[node])
            block = EquationBlock(
                tuple(members),
                tuple(dict.fromkeys((*members, *children))),
                tuple(rule for rule in self.restrictions if rule.nodes[0] in members),
                tuple(loop for loop in loops if loop.latents[0] in members),
            )
            blocks.update(dict.fromkeys(members, block))
        return [blocks[node] for node in range(self.size)]

    def weights_out(self, field: Field, node: int) -> Vector:
        links = (self.links[index] for index in self.out[node])
        return {link.child: field.element(link.weight) for link in links}

    def reduced_form(self, field: Field, meter: Meter, **ends: Container[int]) -> ReducedForm:
        """The true columns in `field`. `ends` are the nodes that are `watched`, or the `stops`."""
        return ReducedForm(self.size, field.one, partial(self.weights_out, field), meter=meter, **ends)

    def is_rescalable(self, node: int) -> bool:
        """Whether `node` is a latent that no fixed weight or constraint touches."""
        block = self.block_of[node]
        return node not in self.indicator_of and block.members == (node,) and not block.restrictions

    def blocks_around(self, nodes: Iterable[int]) -> list[EquationBlock]:
        """The blocks that have one of `nodes` in their scope."""
        firsts = {self.block_of[near].members[0] for node in nodes for near in (node, *self.parents[node])}
        return [self.block_of[node] for node in sorted(firsts)]


def reachable(start: int, neighbours: Adjacency, avoided: set[int]) -> set[int]:
    """The nodes that `start` leads to, itself among them, on paths that meet none of `avoided`."""
    parts = strong_components({start} - avoided, lambda node: set(neighbours[node]) - avoided)
    return {node for part in parts for node in part}


def diagram_of(model: Model) -> Diagram:
    return remembered(expanded(model), Diagram)


# Directions are numbered from 1, and this number stands for the zero column.
ZERO = 0
NON_ZERO = ~(1 << ZERO)


def _slope(column: Vector) -> Hashable:
    if len(column) == 1:
        return min(column)
    first = column[min(column)]
    return frozenset((key, entry / first) for key, entry in column.items())


class TrueColumns:
    """The columns of `truth` in one field, each worked out when it is first needed.

    They are held in the basis of the seen nodes' own columns. There a column has entries only for the
    first seen nodes that its noise meets, so it stays short however many descendants the node has.
    """

    def __init__(self, truth: Diagram, field: Field, meter: Meter) -> None:
        self.truth, self.field, self.meter = truth, field, meter
        self._coordinates = truth.reduced_form(field, meter, stops=truth.seen)
        # A singular loop of hidden nodes changes the basis, so it must come first.
        self._coordinates.enter(truth.looped)
        self.column, self.unit = cache(self._coordinates.column), cache(self._unit)

    def _unit(self, row: str) -> Vector:
        node = self.truth.rows[row]
        unit = dict(self.column(node))
        for child, weight in self.truth.weights_out(self.field, node).items():
            add_multiple(unit, -weight, self.column(child))
        return unit


class Directions(TrueColumns):
    """The distinct directions. `own` has each node's, and `leaders` a node whose column is each direction."""

    def __init__(self, truth: Diagram, field: Field, meter: Meter) -> None:
        super().__init__(truth, field, meter)
        self._coordinates.enter(range(truth.size))
        self.own, self.leaders = [ZERO] * truth.size, [-1]
        numbers: dict[Hashable, int] = {}
        # A measured leaf has no column in the overall mixing matrix, so its measurement leads.
        for node in sorted(
            range(truth.size), key=lambda node: (node not in truth.seen, node not in truth.indicator_of)
        ):
            if column := self.column(node):
                self.own[node] = numbers.setdefault(_slope(column), len(self.leaders))
                if self.own[node] == len(self.leaders):
                    self.leaders.append(node)
        self._effects = cache(truth.reduced_form(field, meter, watched=truth.seen).column)

    def name(self, number: int) -> str:
        """The name of a node whose column has that direction."""
        return self.truth.names[self.leaders[number]]

    def direction(self, number: int) -> Vector:
        return self.column(self.leaders[number])

    def scale(self, node: int) -> Scalar:
        """The factor from a node's direction to its true column."""
        column = self.column(node)
        return (
            column[min(column)] / self.direction(self.own[node])[min(column)] if column else self.field.zero
        )

    def seen_column(self, number: int) -> Vector:
        """A direction by its entries on the seen nodes."""
        return self._effects(self.leaders[number])

    def entries(self, number: int, rows: list[str]) -> list[Scalar]:
        column = self.seen_column(number)
        return [column.get(self.truth.rows[row], self.field.zero) for row in rows]

    @cached_property
    def supports(self) -> list[int]:
        """For each direction, the mask of the seen nodes on which it is not zero."""
        edges = self.truth.model.edges
        # Finitely many products of symbols and positive numbers cannot cancel.
        is_positive = not self.truth.looped and all(
            w.is_Symbol or (w.is_Rational and w.p > 0) for w in edges.values()
        )
        if not is_positive and possibly_related(edges):
            return [0, *(mask_of(self._effects(node)) for node in self.leaders[1:])]
        seen = mask_of(self.truth.seen)
        return [0, *(self.truth.reach[node] & seen for node in self.leaders[1:])]


class ExactDirections(Directions):
    """Directions that are already told apart, in a field where only what is needed can be afforded."""

    def __init__(self, found: Directions, field: Field, meter: Meter) -> None:
        TrueColumns.__init__(self, found.truth, field, meter)
        self.own, self.leaders = found.own, found.leaders

    def entries(self, number: int, rows: list[str]) -> list[Scalar]:
        nodes = [self.truth.rows[row] for row in rows]
        column = self.truth.reduced_form(self.field, self.meter, watched=nodes).column(self.leaders[number])
        return [column.get(node, self.field.zero) for node in nodes]
