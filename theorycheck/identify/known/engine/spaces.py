"""The equations of one block, which are linear once each node has a direction.

Write the column of node j as s_j d_j, and t_jc for b(j, c) s_c. Then s_j d_j = e_j + sum of t_jc d_c. A node
that still has several candidates gets an unknown for each, which can only add solutions.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from theorycheck.algebra.elimination import Meter, expand
from theorycheck.algebra.fields import Scalar
from theorycheck.algebra.vectors import Vector, add_multiple
from theorycheck.graphs.dag import bits
from theorycheck.identify.known.engine.diagram import Block, Diagram, Restriction
from theorycheck.identify.known.engine.directions import ZERO, Vectors

# For each node, the mask of the directions that it can still take.
Candidates = Sequence[int]
# An affine function of the free unknowns, with its constant term under this key.
CONSTANT = -1
_MOST_DIRECTIONS = 1 << 20


class Pinning(NamedTuple):
    """A way to obey the constraints that cannot be made linear, at the price of missing some rivals.

    Weights are set to `value`, or if that is None to the true ones. Where a constraint names the variance
    of a noise, that noise stays as it is. The latents that are `flipped` change their signs.
    """

    value: int | None = None
    flipped: frozenset[int] = frozenset()


class _Unsolvable(Exception):
    pass


def settled(mask: int) -> int | None:
    """The one direction in `mask`, if there is just one."""
    return None if mask & mask - 1 else mask.bit_length() - 1


def ratio(top: Vector, bottom: Vector, zero: Scalar) -> Scalar | None:
    """The constant that `top` over the non-zero `bottom` is, if it is one."""
    if not top:
        return zero
    if top.keys() != bottom.keys():
        return None
    first, *rest = top
    factor = top[first] / bottom[first]
    return None if any(top[key] - factor * bottom[key] for key in rest) else factor


def unknown(index: int, direction: int) -> int:
    """The number of an s, where `index` is a node, or of a t, where it is the size plus a link."""
    return index * _MOST_DIRECTIONS + direction


def direction_in(number: int) -> int:
    """The direction that an unknown belongs to."""
    return number % _MOST_DIRECTIONS


class SolutionSpace:
    """The solutions of a block's equations. There are none unless `is_solvable`."""

    def __init__(
        self,
        graph: Diagram,
        vectors: Vectors,
        block: Block,
        candidates: Candidates,
        pinning: Pinning | None,
        meter: Meter,
    ) -> None:
        self._graph, self._vectors, self._meter = graph, vectors, meter
        self._field = vectors.field
        self._members = block.members
        self._candidates = {node: candidates[node] for node in block.scope}
        self._basis: dict[int, Vector] = {}
        self.is_settled = all(settled(mask) is not None for mask in self._candidates.values())
        self.is_solvable = False
        with suppress(_Unsolvable):
            for node in reversed(block.members):
                for equation in self._equations(node):
                    self._add(equation)
            self._obey(list(block.restrictions), pinning if self.is_settled else None)
            self.is_solvable = True

    def _equations(self, node: int) -> list[Vector]:
        graph, rows = self._graph, dict[int, Vector]()

        def include(index: int, of: int, factor: Scalar | None) -> None:
            for direction in bits(self._candidates[of] & ~(1 << ZERO)):
                key = unknown(index, direction)
                for row, entry in self._vectors.direction(direction).items():
                    rows.setdefault(row, {})[key] = entry if factor is None else factor * entry

        include(node, node, -self._field.one)
        for index in graph.out[node]:
            link = graph.links[index]
            if link.is_fixed:
                include(link.child, link.child, self._field.element(link.weight))
            else:
                include(graph.size + index, link.child, None)
        if node in graph.seen:
            for row, entry in self._vectors.unit(graph.row_of[node]).items():
                rows.setdefault(row, {})[CONSTANT] = entry
        return [rows[row] for row in sorted(rows)]

    def _add(self, equation: Vector) -> None:
        if reduced := expand(equation, self._basis, self._meter)[1]:
            if max(reduced) == CONSTANT:
                raise _Unsolvable
            self._basis[max(reduced)] = reduced

    def _form(self, index: int, of: int) -> Vector | None:
        if (direction := settled(self._candidates[of])) is None:
            return None
        if direction == ZERO:
            return {}
        return expand({unknown(index, direction): self._field.one}, self._basis, self._meter)[1]

    def scale(self, node: int) -> Vector | None:
        """The s of a member, or None while its direction is open."""
        return self._form(node, node)

    def product(self, index: int) -> Vector | None:
        """The t of a link out of a member, or None while the child's direction is open."""
        link = self._graph.links[index]
        if not link.is_fixed:
            return self._form(self._graph.size + index, link.child)
        scale, weight = self.scale(link.child), self._field.element(link.weight)
        return None if scale is None else {key: weight * entry for key, entry in scale.items()}

    def _require_scales(self) -> None:
        for node in self._members:
            if settled(self._candidates[node]) and not self.scale(node):
                raise _Unsolvable

    def _obey(self, pending: list[Restriction], pinning: Pinning | None) -> None:
        self._require_scales()
        while pending:
            left = [rule for rule in pending if not (rule.is_equation and self._linearised(rule))]
            if len(left) == len(pending):
                if pinning is None:
                    return
                left = left[self._pin(left[0], pinning) :]
                self._require_scales()
            pending = left

    def idle_weight(self, index: int) -> Vector:
        """The weight of a link that is fixed or leads into a zero column, which only constraints can bind."""
        link = self._graph.links[index]
        if link.is_fixed:
            return {CONSTANT: self._field.element(link.weight)}
        own = unknown(self._graph.size + index, ZERO)
        return expand({own: self._field.one}, self._basis, self._meter)[1]

    def _quotient(self, index: int) -> tuple[Vector, Vector] | None:
        """A link's weight as a ratio of affine functions, or None while the child's direction is open."""
        link = self._graph.links[index]
        if link.is_fixed or settled(self._candidates[link.child]) == ZERO:
            return self.idle_weight(index), {CONSTANT: self._field.one}
        top, bottom = self.product(index), self.scale(link.child)
        return None if top is None or not bottom else (top, bottom)

    def _linearised(self, rule: Restriction) -> bool:
        """Impose an equation on weights, if those of them that vary have one denominator."""
        field = self._field
        values: dict[str, Scalar] = {}
        varying: dict[str, tuple[Vector, Vector]] = {}
        for name, index in rule.links.items():
            if (quotient := self._quotient(index)) is None:
                return False
            if (value := ratio(*quotient, field.zero)) is None:
                varying[name] = quotient
            values[name] = field.zero if value is None else value
        if varying and rule.slopes is None:
            return False
        common = next((bottom for _, bottom in varying.values()), {CONSTANT: field.one})
        equation: Vector = {}
        for name, (top, bottom) in varying.items():
            if (factor := ratio(common, bottom, field.zero)) is None or rule.slopes is None:
                return False
            add_multiple(equation, field.element(rule.slopes[name]) * factor, top)
        try:
            add_multiple(equation, field.element(rule.expression, values), common)
        except ZeroDivisionError:
            raise _Unsolvable from None
        self._add(equation)
        self._require_scales()
        return True

    def _set(self, quotient: tuple[Vector, Vector] | None, value: Scalar) -> None:
        if quotient is None:
            raise _Unsolvable
        equation = dict(quotient[0])
        add_multiple(equation, -value, quotient[1])
        self._add(equation)

    def _pin(self, rule: Restriction, pinning: Pinning) -> bool:
        """Set one weight of `rule`, or all of its parameters. Returns whether that settles it."""
        field, links = self._field, self._graph.links
        if rule.is_equation and rule.slopes is not None and pinning.value is not None:
            quotients = map(self._quotient, rule.links.values())
            varying = next(q for q in quotients if q is None or ratio(*q, field.zero) is None)
            self._set(varying, field.rational(pinning.value))
            return False

        def signed(value: Scalar, *nodes: int) -> Scalar:
            return -value if len(pinning.flipped.intersection(nodes)) % 2 else value

        true = {name: field.element(links[index].weight) for name, index in rule.links.items()}
        pinned = {name: signed(true[name], *links[index][:2]) for name, index in rule.links.items()}
        variances = {name: field.rational(101 + place) for place, name in enumerate(rule.noises)}
        if field.element(rule.expression, true | variances) - field.element(
            rule.expression, pinned | variances
        ):
            raise _Unsolvable
        for name, index in rule.links.items():
            self._set(self._quotient(index), pinned[name])
            self._require_scales()
        for node in rule.noises.values():
            self._set(
                (self.scale(node) or {}, {CONSTANT: field.one}), signed(self._vectors.scale(node), node)
            )
        return True
