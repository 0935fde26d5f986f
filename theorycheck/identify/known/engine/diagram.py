"""Any model as one kind of graph: each node is seen or hidden, and has a noise of its own."""

from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from itertools import combinations, pairwise
from typing import NamedTuple

import sympy

from theorycheck.graphs.components import joined, reach_of, strong_components
from theorycheck.models.constraints import Constraint, Parameter, placeholder
from theorycheck.models.mixing import error_labels
from theorycheck.models.model import Model, constraints_of, remembered, vertex_of

# Past this size the edges of a tie are compared with their neighbours in it, and not with all the others.
_SMALL_TIE = 8
_DIFFERENCE = placeholder(0) - placeholder(1)


class Link(NamedTuple):
    parent: int
    child: int
    weight: sympy.Expr
    is_fixed: bool


class Restriction(NamedTuple):
    """A constraint by number: the link or the noise for each symbol, and its `slopes` if it is linear."""

    expression: sympy.Expr
    links: dict[str, int]
    noises: dict[str, int]
    is_equation: bool
    slopes: dict[str, sympy.Expr] | None


class LatentLoop(NamedTuple):
    """A strong component with a cycle of latents. Only such a cycle can make I - B singular in a rival."""

    latents: tuple[int, ...]
    members: frozenset[int]


class Block(NamedTuple):
    """Nodes whose equations share unknowns. `scope` adds their children, whose directions enter too."""

    members: tuple[int, ...]
    scope: tuple[int, ...]
    restrictions: tuple[Restriction, ...]
    loops: tuple[LatentLoop, ...]


@lru_cache(maxsize=64)
def _slopes(expression: sympy.Expr, names: tuple[str, ...]) -> dict[str, sympy.Expr] | None:
    slopes = {name: expression.diff(sympy.Symbol(name)) for name in names}
    return slopes if all(slope.is_Rational for slope in slopes.values()) else None


class Diagram:
    """The variables in causal order, and then for each measured one a seen child with a fixed weight of 1.

    `rows` maps the label of each row of the mixing matrix to its seen node, and `sight` each node that is
    not latent to the seen node that shows it.
    """

    def __init__(self, model: Model) -> None:
        self.model, self.constraints = model, constraints_of(model)
        variables, errors = model.causal_order, error_labels(model)
        self.names = [*variables, *errors.values()]
        self.size = len(self.names)
        place, fixed = {name: node for node, name in enumerate(variables)}, self.constraints.fixed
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
        self.sight = {node: node for node in self.seen} | {place[n]: self.rows[n] for n in errors}
        self.out: list[list[int]] = [[] for _ in self.names]
        self.children: list[list[int]] = [[] for _ in self.names]
        self.parents: list[list[int]] = [[] for _ in self.names]
        for index, (parent, child, _, _) in enumerate(self.links):
            self.out[parent].append(index)
            self.children[parent].append(child)
            self.parents[child].append(parent)

    @cached_property
    def _components(self) -> list[list[int]]:
        """The strong components that have a cycle."""
        return [[vertex_of(self.model, name) for name in loop] for loop in self.model.loops]

    @cached_property
    def looped(self) -> frozenset[int]:
        """The nodes that lie on a cycle."""
        return frozenset(node for part in self._components for node in part)

    @cached_property
    def reach(self) -> list[int]:
        """For each node, the mask of itself and its descendants."""
        return reach_of(self.children)

    def _restriction(self, constraint: Constraint) -> Restriction:
        named = {placeholder(index).name: part for index, part in enumerate(constraint.parameters)}
        links = {name: self.link_of[part] for name, part in named.items() if len(part) == 2}
        noises = {name: vertex_of(self.model, part[0]) for name, part in named.items() if len(part) == 1}
        is_equation = constraint.relation == "==" and not noises
        return Restriction(
            constraint.expression, links, noises, is_equation, _slopes(constraint.expression, tuple(links))
        )

    @cached_property
    def restrictions(self) -> list[Restriction]:
        pairs = (
            pair
            for tie in map(sorted, self.constraints.tied)
            for pair in (combinations(tie, 2) if len(tie) <= _SMALL_TIE else pairwise(tie))
        )
        ties = (Constraint(pair, _DIFFERENCE) for pair in pairs)
        return [self._restriction(constraint) for constraint in (*ties, *self.constraints.others)]

    def _nodes_of(self, restriction: Restriction) -> list[int]:
        ends = (node for index in restriction.links.values() for node in self.links[index][:2])
        return [*ends, *restriction.noises.values()]

    def _latent_loops(self) -> Iterator[LatentLoop]:
        for part in self._components:
            latents = dict.fromkeys(node for node in part if node not in self.sight)
            below = {node: [child for child in self.children[node] if child in latents] for node in latents}
            if len(strong_components(latents, below.__getitem__)) < len(latents):
                yield LatentLoop(tuple(latents), frozenset(part))

    @cached_property
    def block_of(self) -> list[Block]:
        """The block of each node."""
        loops = list(self._latent_loops())
        fixed = (link[:2] for link in self.links if link.is_fixed)
        ties = [*fixed, *map(self._nodes_of, self.restrictions), *(loop.latents for loop in loops)]
        blocks = {}
        for members in joined(range(self.size), ties):
            children = (child for node in members for child in self.children[node])
            block = Block(
                tuple(members),
                tuple(dict.fromkeys((*members, *children))),
                tuple(rule for rule in self.restrictions if self._nodes_of(rule)[0] in members),
                tuple(loop for loop in loops if loop.latents[0] in members),
            )
            blocks.update(dict.fromkeys(members, block))
        return [blocks[node] for node in range(self.size)]

    def blocks_around(self, nodes: Iterable[int]) -> list[Block]:
        """The blocks that have one of `nodes` in their scope."""
        firsts = {self.block_of[near].members[0] for node in nodes for near in (node, *self.parents[node])}
        return [self.block_of[node] for node in sorted(firsts)]


def diagram_of(model: Model) -> Diagram:
    return remembered(model, Diagram)
