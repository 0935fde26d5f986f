"""Every rival on a known graph, by trying each assignment of directions to nodes.

It follows the definitions, in plain fractions, and imports nothing from the package. A rival is any choice of
weights that keeps the fixed ones, has I − B invertible and has the truth's set of column directions.
"""

import random
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, cached_property
from itertools import chain, combinations, permutations, product

ONE = "the constant term"
INFINITE = None


@dataclass(frozen=True)
class Graph:
    """Each variable's kind, each edge's weight, the fixed edges and the groups of tied ones."""

    kinds: dict
    weights: dict
    fixed: frozenset = frozenset()
    tied: tuple = ()

    @cached_property
    def rows(self):
        return sorted(name for name, kind in self.kinds.items() if kind != "latent")

    @cached_property
    def seen(self):
        """The row of each seen node. A measured variable is hidden, and has a seen child."""
        return {row if self.kinds[row] == "observed" else f"error({row})": row for row in self.rows}

    @cached_property
    def totals(self):
        """T = (I − B)⁻¹ as `totals[outcome][cause]`, or None."""
        names = list(self.kinds)
        table = [
            [Fraction(a == b) - self.weights.get((b, a), 0) for b in names] + [int(a == b) for b in names]
            for a in names
        ]
        for i in range(len(names)):
            pivot = next((k for k in range(i, len(names)) if table[k][i]), None)
            if pivot is None:
                return None
            table[i], table[pivot] = table[pivot], table[i]
            top = table[i] = [x and x / table[i][i] for x in table[i]]
            for k, line in enumerate(table):
                if k != i and line[i]:
                    table[k] = [x - line[i] * y if y else x for x, y in zip(line, top, strict=True)]
        return {a: dict(zip(names, table[i][len(names) :], strict=True)) for i, a in enumerate(names)}

    @cached_property
    def columns(self):
        """The effect of each node's noise on the rows."""
        errors = {node: tuple(int(row == own) for row in self.rows) for node, own in self.seen.items()}
        return errors | {name: tuple(self.totals[row][name] for row in self.rows) for name in self.kinds}

    @cached_property
    def directions(self):
        return {direction(column) for column in self.columns.values() if any(column)}

    def effect(self, cause, outcome):
        """The effect of setting the cause, or None where that is undefined."""
        if outcome not in reach(cause, self.weights):
            return 0
        own = self.totals[cause][cause]
        return self.totals[outcome][cause] / own if own else None

    def weight(self, parent, child):
        return self.weights.get((parent, child), 0)

    def obeys(self, tied):
        return all(len({self.weight(*edge) for edge in group}) == 1 for group in tied)

    def covariances(self, variances):
        return {
            (a, b): sum(variances[node] * column[i] * column[k] for node, column in self.columns.items())
            for (i, a), (k, b) in product(enumerate(self.rows), repeat=2)
        }


def direction(column):
    first = next(filter(None, column))
    return tuple(Fraction(entry) / first for entry in column)


def reach(start, edges):
    found = {start}
    while more := {child for parent, child in edges if parent in found} - found:
        found |= more
    return found


def _plus(form, factor, other):
    total = dict(form)
    for key, value in other.items():
        total[key] = total.get(key, 0) + factor * value
    return {key: value for key, value in total.items() if value}


def _reduce(form, solved):
    """An affine form in the unknowns that are still free."""
    total = {}
    for key, value in form.items():
        total = _plus(total, value, solved.get(key, {key: 1}))
    return total


def _solve(solved, forms):
    """The solution with each form set to zero too, or None."""
    for form in forms:
        if form := _reduce(form, solved):
            pivot = next((key for key in form if key != ONE), None)
            if pivot is None:
                return None
            step = {
                pivot: {key: -Fraction(value) / form[pivot] for key, value in form.items() if key != pivot}
            }
            solved = {key: _reduce(old, step) if pivot in old else old for key, old in solved.items()} | step
    return solved


class Rivals:
    """The rivals of `truth` on the graph `assumed`, whose free weights are ignored.

    The unknowns are a scale s for each node and t = weight · s(child) for each edge. Each assignment leaves
    an affine space of them, on which a quantity is constant exactly when two random points agree on it.
    """

    def __init__(self, truth, assumed=None):
        self.truth, self.assumed = truth, assumed or truth
        assert self.assumed.rows == truth.rows
        graph, self._draw = self.assumed, random.Random(0)
        links = {(row, node): 1 for node, row in graph.seen.items() if node != row}
        self._edges = [*graph.weights, *links]
        self._known = {edge: graph.weights[edge] for edge in graph.fixed} | links
        self.spaces, self._solutions = [], []
        # False if a tie stayed non-linear somewhere, so that `spaces` holds more than the rivals.
        self.is_exact = True
        for solved in self._assignments():
            if (points := self._points(solved)) and graph.tied:
                points = self._points(solved := self._tie(solved))
            if points:
                self.spaces.append(points)
                self._solutions.append(solved)

    def _assignments(self):
        graph, edges = self.assumed, self._edges
        options = [(0,) * len(graph.rows), *sorted(self.truth.directions)]
        below = {node: reach(node, edges) for node in {*graph.kinds, *graph.seen}}
        order = sorted(below, key=lambda node: (len(below[node]), node))
        children = {node: [child for parent, child in edges if parent == node] for node in order}
        # A node's equations can be written once it and its children have directions.
        last = {node: max(map(order.index, [node, *children[node]])) for node in order}
        allowed = {}
        for node in order:
            rows = {graph.seen.get(other) for other in below[node]}
            allowed[node] = [
                k
                for k, option in enumerate(options)
                if all(row in rows for row, entry in zip(graph.rows, option, strict=True) if entry)
            ]

        @cache
        def equations(node, own, theirs):
            forms = [
                {node: -options[own][i], ONE: int(graph.seen.get(node) == row)}
                | {(node, child): options[k][i] for child, k in zip(children[node], theirs, strict=True)}
                for i, row in enumerate(graph.rows)
            ]
            forms += [{e: -1, e[1]: weight} for e, weight in self._known.items() if e[0] == node]
            if not own:
                # The zero column has no scale to find.
                forms.append({node: 1, ONE: -1})
            solved = _solve({}, forms)
            if solved is None or solved.get(node) == {}:
                return None
            return [form | {key: -1} for key, form in solved.items()]

        def extend(chosen, solved):
            if len(set(range(1, len(options))) - set(chosen.values())) > len(order) - len(chosen):
                return
            if len(chosen) == len(order):
                yield solved
                return
            ready = [node for node in order if last[node] == len(chosen)]
            for k in allowed[order[len(chosen)]]:
                now = chosen | {order[len(chosen)]: k}
                parts = [equations(node, now[node], tuple(now[c] for c in children[node])) for node in ready]
                if None not in parts:
                    more = _solve(solved, [form for part in parts for form in part])
                    if more is not None and all(more.get(node) != {} for node in order):
                        yield from extend(now, more)

        return extend({}, {})

    def _tie(self, solved):
        """Imposes each tie t/s = t′/s′ that is linear, until none is left that is."""
        waiting = [pair for group in self.assumed.tied for pair in combinations(group, 2)]
        while waiting and solved is not None:
            for a, b in waiting:
                t, s, u, r = (_reduce({key: 1}, solved) for key in (a, a[1], b, b[1]))
                if not s or not r:
                    return None
                if (form := _linear_tie(t, s, u, r)) is not None:
                    solved = _solve(solved, [form])
                    waiting.remove((a, b))
                    break
            else:
                self.is_exact = False
                break
        return solved

    def _points(self, solved):
        """Two random rivals of the space, or None if it has none."""
        if solved is None:
            return None
        points, nodes = [], [*self.assumed.kinds, *self.assumed.seen]
        for _ in range(2):
            free = {key: self._draw.randrange(1, 2**40) for key in [*nodes, *self._edges]} | {ONE: 1}
            at = {key: sum(c * free[k] for k, c in solved.get(key, {key: 1}).items()) for key in free}
            if not all(at[node] for node in nodes):
                return None
            weights = {edge: Fraction(at[edge]) / at[edge[1]] for edge in self.assumed.weights}
            if points and weights == points[0].weights:
                return points
            rival = Graph(self.assumed.kinds, weights)
            if rival.totals is None:
                return None
            assert rival.directions == self.truth.directions
            points.append(rival)
        return points

    def values(self, quantity, *names):
        """The set of values of `Graph.weight` or `Graph.effect`, or INFINITE."""
        found = set()
        for points in self.spaces:
            values = {quantity(point, *names) for point in points} - {None}
            if len(values) > 1:
                return INFINITE
            found |= values
        return found

    def agree_up_to_scale(self, edges):
        """Whether rescaling the latents that nothing scales makes all rivals agree on these edges."""
        rivals = [point for points in self.spaces for point in points]
        # No rescaling makes a weight zero, and a random point would miss such a rival.
        cuts = (_solve(solved, [{edge: 1}]) for solved in self._solutions for edge in edges)
        others = chain(rivals, (point for cut in cuts for point in self._points(cut) or ()))
        return bool(rivals) and all(is_rescaled(rivals[0], other, edges, self.assumed) for other in others)


def _linear_tie(t, s, u, r):
    """A linear form that vanishes where t/s = u/r, if one of these ratios is constant."""
    if (ratio := _ratio(s, r)) is not None:
        return _plus(t, -ratio, u)
    if (ratio := _ratio(t, s)) is not None:
        return _plus(u, -ratio, r)
    if (ratio := _ratio(u, r)) is not None:
        return _plus(t, -ratio, s)
    return None


def _ratio(form, other):
    key = next(iter(other))
    ratio = Fraction(form.get(key, 0)) / other[key]
    return None if _plus(form, -ratio, other) else ratio


def is_rescaled(a, b, edges, assumed, latents=None):
    """Whether new units for the latents, or just for these, keep the fixed weights and turn a into b."""
    edges = {*edges, *assumed.fixed}
    if any(bool(a.weight(*edge)) != bool(b.weight(*edge)) for edge in edges):
        return False
    ratios = {edge: Fraction(b.weight(*edge)) / a.weight(*edge) for edge in edges if a.weight(*edge)}
    ratios |= {
        (child, parent): 1 / ratio
        for (parent, child), ratio in ratios.items()
        if (child, parent) not in ratios
    }
    units = dict.fromkeys(assumed.rows if latents is None else assumed.kinds.keys() - latents, 1)
    while len(units) < len(assumed.kinds):
        step = {y: units[x] * ratio for (x, y), ratio in ratios.items() if x in units and y not in units}
        units |= step or {next(name for name in assumed.kinds if name not in units): 1}
    return all(units[y] == units[x] * ratio for (x, y), ratio in ratios.items())


def structures(size):
    """Each acyclic graph with any kind anywhere, once up to isomorphism, as (kinds, edges)."""
    pairs, found = list(combinations(range(size), 2)), set()
    for kinds in product(("observed", "measured", "latent"), repeat=size):
        for kept in product((False, True), repeat=len(pairs)):
            edges = [pair for pair, keep in zip(pairs, kept, strict=True) if keep]
            form = min(
                (
                    tuple(kinds[new.index(v)] for v in range(size)),
                    tuple(sorted((new[a], new[b]) for a, b in edges)),
                )
                for new in permutations(range(size))
            )
            if form not in found:
                found.add(form)
                yield kinds, edges
