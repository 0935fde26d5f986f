"""An acyclic model with a number on each edge: its total effects, and the columns of its mixing matrix."""

import heapq
from collections import Counter
from collections.abc import Mapping
from functools import cached_property, lru_cache
from graphlib import TopologicalSorter

from theorycheck.core.limits import Budget
from theorycheck.models.model import Model
from theorycheck.models.names import fresh_name
from theorycheck.verification.arithmetic import ModularPoint, Row, Rows, Weights, fresh_budget, members

# Effects are asked for cause by cause, so a few columns are enough to keep.
_KEPT_COLUMNS = 16
# The rows that are kept have at most this many entries, about 30 MB.
_KEPT_ENTRIES = 300_000


class Instance:
    """The kinds of the variables and a number on each edge. `parents[child][parent]` is a weight."""

    def __init__(self, kinds: Mapping[str, str], weights: Weights, point: ModularPoint) -> None:
        self.kinds, self.weights, self.point = dict(kinds), weights, point
        self.parents: Rows = {name: {} for name in kinds}
        self.children: Rows = {name: {} for name in kinds}
        for (parent, child), weight in weights.items():
            self.parents[child][parent] = self.children[parent][child] = weight
        # The kind of each variable that is not latent.
        self.seen = {name: kind for name, kind in kinds.items() if kind != "latent"}
        self.latents = self.kinds.keys() - self.seen.keys()
        self.measured = {name for name, kind in kinds.items() if kind == "measured"}
        self.u_leaves = {name for name in self.measured if not self.children[name]}
        self.has_root_latents = not any(self.parents[name] for name in self.latents)
        self.family = "ur" if not self.measured else "mixed" if self.latents else "me"
        self.effects_of = lru_cache(_KEPT_COLUMNS)(lambda cause: self.transposed.backwards({cause: 1}))
        self._rows: Rows = {}
        self._entries = 0

    @classmethod
    def of(cls, model: Model, point: ModularPoint) -> "Instance":
        return cls(model.kinds, {edge: point.value(weight) for edge, weight in model.edges.items()}, point)

    def same_as(self, other: "Instance") -> bool:
        return self is other or (self.kinds, self.weights) == (other.kinds, other.weights)

    def without(self, roots: set[str]) -> "Instance":
        kinds = {name: kind for name, kind in self.kinds.items() if name not in roots}
        return Instance(kinds, {e: w for e, w in self.weights.items() if e[0] not in roots}, self.point)

    @cached_property
    def as_sem_me(self) -> "Instance":
        """This SEM-ME, or the dual of this SEM-UR."""
        if self.family == "mixed":
            raise ValueError("the model has both measured and latent variables")
        return self if self.measured else self.transposed

    @cached_property
    def transposed(self) -> "Instance":
        """The edges reversed, with the latents as the u-leaves."""
        kinds = {name: "measured" if name in self.latents else "observed" for name in self.kinds}
        return Instance(kinds, {edge[::-1]: weight for edge, weight in self.weights.items()}, self.point)

    @cached_property
    def generic(self) -> "Instance":
        """The same graph with unrelated weights."""
        return Instance(self.kinds, {edge: self.point.draw(edge) for edge in self.weights}, self.point)

    def rewired(self) -> "Instance":
        """Remark 1: each path whose inner variables are all latent becomes an edge."""
        budget, into = fresh_budget(), dict(self.parents)
        for name in self.position:
            for latent in self.latents.intersection(self.parents[name]):
                if into[latent]:
                    budget.spend(len(into[name]) + len(into[latent]))
                    through = self.parents[name][latent], into[latent]
                    into[name] = self.point.combination((1, into[name]), through)
        return Instance(self.kinds, {(p, c): w for c in self.seen for p, w in into[c].items()}, self.point)

    @cached_property
    def _order(self) -> list[str]:
        return list(TopologicalSorter(self.parents).static_order())

    @cached_property
    def position(self) -> Row:
        """Each variable's place in a causal order, in that order."""
        return {name: place for place, name in enumerate(self._order)}

    @cached_property
    def _lineage(self) -> Row:
        masks = dict.fromkeys(self.kinds, 0)
        for name in self.position:
            for parent in self.parents[name]:
                masks[name] |= masks[parent] | 1 << self.position[parent]
        return masks

    def is_ancestor(self, name: str, of: str) -> bool:
        return bool(self._lineage[of] >> self.position[name] & 1)

    def last_parent(self, name: str) -> str:
        return max(self.parents[name], key=self.position.__getitem__)

    def count_ancestors(self, name: str) -> int:
        return self._lineage[name].bit_count()

    def count_paths(self, cause: str, outcome: str) -> int:
        counts = {cause: 1}
        for name in self.position:
            counts.setdefault(name, sum(counts[parent] for parent in self.parents[name]))
        return counts[outcome]

    def backwards(self, factors: Row) -> Row:
        """The effect of each noise on a weighted sum of the variables: a row times (I - A)^-1."""
        totals, position, prime = dict(factors), self.position, self.point.prime
        waiting = sorted((-position[name], name) for name in factors)
        while waiting:
            _, name = heapq.heappop(waiting)
            total = totals[name] = totals[name] % prime
            for parent, weight in self.parents[name].items():
                if parent not in totals:
                    heapq.heappush(waiting, (-position[parent], parent))
                totals[parent] = totals.get(parent, 0) + weight * total
        return {name: total for name, total in totals.items() if total}

    def row(self, name: str, budget: Budget) -> Row:
        """The total effects on `name` of the variables that have a noise."""
        if name not in self._rows:
            budget.spend(self.count_ancestors(name))
            row = self.backwards({name: 1})
            budget.spend(sum(len(self.parents[cause]) for cause in row))
            if name in self.u_leaves:
                del row[name]
            self._entries += len(row)
            if self._entries > _KEPT_ENTRIES:
                self._rows, self._entries = {}, len(row)
            self._rows[name] = row
        return self._rows[name]

    def ancestors(self, name: str) -> set[str]:
        return {self._order[place] for place in members(self._lineage[name])}

    @cached_property
    def errors(self) -> dict[str, str]:
        """The label of each column of measurement error, with its variable."""
        return {fresh_name(f"error({name})", self.kinds): name for name in sorted(self.measured)}

    def _column_sums(self, draw: str) -> Row:
        factors = {name: self.point.draw((draw, name)) for name in self.seen}
        sums = self.backwards(factors)
        noises = {name: sums.get(name, 0) for name in self.kinds if name not in self.u_leaves}
        return noises | {label: factors[name] for label, name in self.errors.items()}

    @cached_property
    def columns(self) -> Row:
        """Each column of the overall mixing matrix as one number: its `mixture` under "column".

        The combination is the same in every model, so the numbers are in the ratios that the columns are in.
        """
        return self._column_sums("column")

    @cached_property
    def directions(self) -> Row:
        """For each column a number that proportional columns share, and which is 0 for a zero column."""
        second = self._column_sums("direction")
        return {name: total and self.point.ratio(second[name], total) for name, total in self.columns.items()}

    @cached_property
    def structural_directions(self) -> Row:
        """The direction of each column that is not that of a measurement error."""
        errors = {self.directions[label] for label in self.errors}
        return {name: way for name, way in self.directions.items() if way not in errors}

    def has_matrix_of(self, other: "Instance") -> bool:
        """Whether the two agree in their seen variables and columns, but for those merged with errors."""
        own, others = (Counter(model.structural_directions.values()) for model in (self, other))
        return self.seen == other.seen and own == others

    def without_latent_names(self, *, weighted: bool) -> object:
        """The model up to the names and scales of its latents, or unless `weighted`, its graph."""
        edges = {edge: weighted and w for edge, w in self.weights.items() if edge[0] in self.seen}
        latents = [self.directions[h] if weighted else frozenset(self.children[h]) for h in self.latents]
        return edges, Counter(latents)
