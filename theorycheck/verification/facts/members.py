"""The members of a class, each solved for from the mixing matrix.

A member gives each column of W^ME to one row of its group, the column's owner, and a variable's equation
writes its row in the owners' rows. Members are enumerated one equation at a time, branching only on the
columns that the equation meets, so the work grows with a variable's parents and not with the class.
"""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain, product

from theorycheck.core.errors import LimitError
from theorycheck.verification.facts.arithmetic import Row
from theorycheck.verification.facts.groups import centres_of, without_latent_names
from theorycheck.verification.facts.instances import STEPS, Instance, fresh_budget

# The rows that may own each column. A column that is not listed stays with its centre.
Owners = dict[str, list[str]]
# The weights that each parent takes across some members, with 0 for no edge.
Weights = dict[str, set[int]]

# One hard equation leaves most of the budget to the others.
_STEPS_PER_EQUATION = STEPS // 8
# Dividing and hashing a row cost about this much, beside its entries.
_STEPS_PER_ROW = 20


class Members:
    """The AOG or DOG class of a model whose latents are roots."""

    def __init__(self, model: Instance, level: str) -> None:
        self.model, self.me, self.point = model, model.as_sem_me, model.point
        # In a SEM-UR the rows are noises, which change places while the variables stay.
        self.noises_move = not model.measured
        self.centres = centres_of(model, level)
        self.owners: Owners = {}
        for name, centre in self.centres.items():
            if name != centre and (self.noises_move or centre in model.measured):
                self.owners.setdefault(centre, [centre]).append(name)
        self.size = math.prod(map(len, self.owners.values()))
        self._budget = fresh_budget()
        self._equations: dict[object, Weights | LimitError] = {}

    def choice(self, leaves: Iterable[str]) -> Owners | None:
        """The member in which `leaves` take the places of their centres, if there is one."""
        chosen: Owners = {}
        for leaf in leaves:
            centre = self.centres[leaf]
            if centre == leaf or centre not in self.owners or centre in chosen:
                return None
            chosen[centre] = [leaf]
        return chosen

    def has(self, other: Instance) -> bool:
        """Whether `other` is a member, with a latent that is swapped named as the one that it replaces."""
        model, wanted = self.model, dict(self.model.directions)
        if other.kinds != model.kinds:
            return False
        moved = (h for h in model.latents if other.directions[h] != wanted[h])
        if (chosen := self.choice(chain(moved, model.u_leaves - other.u_leaves))) is None:
            return False
        for centre, (leaf,) in chosen.items():
            if self.noises_move:
                wanted[leaf], wanted[centre] = wanted[centre], wanted[leaf]
            else:
                wanted[leaf] = wanted.pop(centre)
        return other.directions == wanted

    def has_up_to_names(self, other: Instance) -> bool:
        """Whether `other` is a member, whatever its latents are called."""
        if not self.noises_move:
            return self.has(other)
        own = self.model.directions
        return Counter(own.values()) == Counter(other.directions.values()) and all(
            other.directions[name] in [own[owner] for owner in self.owners.get(name, [name])]
            for name in self.model.kinds.keys() - self.model.latents
        )

    def effects(self, cause: str, outcome: str, owners: Owners) -> list[int]:
        """The distinct values of a total effect, in the order of the owners of the cause's column."""
        model, centre = self.model, self.centres[cause]
        if cause == outcome or model.kinds[outcome] == "latent":
            return [int(cause == outcome)]

        def value(owner: str) -> int:
            if cause == owner or (self.noises_move and cause == centre):
                column = model.effects_of(owner if self.noises_move and cause == centre else centre)
                if cause == centre or not self.noises_move:
                    return self.point.ratio(column.get(outcome, 0), column[cause])
                # The scale of a swapped latent is a convention: its edge to the centre changes sign.
                return self.point.product([-model.weights[cause, centre], column.get(outcome, 0)])
            return model.effects_of(cause).get(outcome, 0) if self.noises_move else 0

        return list(dict.fromkeys(map(value, owners.get(centre, [centre]))))

    def weights(self, edge: tuple[str, str], owners: Owners) -> set[int]:
        """The weights of one of the model's edges across some members, with 0 where it is missing."""
        parent, child = edge[::-1] if self.noises_move else edge
        return self._equation(child, owners).get(parent, {0})

    def _equation(self, variable: str, owners: Owners) -> Weights:
        key = variable, None if owners is self.owners else frozenset(chain(*owners.values()))
        if key not in self._equations:
            try:
                self._equations[key] = self._solve(variable, owners)
            except LimitError as error:
                self._equations[key] = error
        if isinstance(found := self._equations[key], LimitError):
            raise LimitError(str(found))
        return found

    def _solve(self, variable: str, owners: Owners) -> Weights:
        me, point, centre = self.me, self.point, self.centres[variable]
        if centre not in owners and owners.keys().isdisjoint(me.parents[variable].keys()):
            return {parent: {weight} for parent, weight in me.parents[variable].items()}
        own_budget = fresh_budget(_STEPS_PER_EQUATION)
        found: Weights = {}
        rests: dict[frozenset[tuple[str, int]], Row] = {}

        def take(rest: Row, column: str, owner: str | None) -> None:
            """Account for one entry of `rest` by an edge from its owner, or by none."""
            row = {} if owner is None else me.row(owner, self._budget)
            for budget in (own_budget, self._budget):
                budget.spend(len(rest) + len(row) + _STEPS_PER_ROW)
            weight = 0
            if owner is not None:
                factor = point.ratio(rest[column], row[column])
                weight, rest = rest[column] if self.noises_move else factor, point.minus(rest, factor, row)
            rests[frozenset(rest.items())] = rest
            options = owners.get(column, [column])
            parent = column if self.noises_move else owner or options[0]
            found.setdefault(parent, set() if self.noises_move or len(options) == 1 else {0}).add(weight)

        for owner in owners.get(centre, [centre]):
            source = {centre: owner, owner: centre}.get(variable, variable) if self.noises_move else variable
            row = me.row(source, self._budget)
            if source == owner:
                scale = point.ratio(1, row.get(centre, 1)) if self.noises_move else 1
                take({c: e * scale % point.prime for c, e in row.items() if c != centre}, centre, None)
            else:
                take(row, centre, owner)
        while columns := set().union(*rests.values()):
            column, waiting = max(columns, key=me.position.__getitem__), list(rests.values())
            rests.clear()
            for rest in waiting:
                for holder in owners.get(column, [column]) if column in rest else [None]:
                    take(rest, column, holder)
        return found

    def _graph(self, owners: Owners) -> object:
        """The graph of one member of the class of a SEM-UR, up to the names of its latents."""
        self._budget.spend(_STEPS_PER_ROW * len(self.model.kinds) + len(self.model.weights))
        equations = {name: self._solve(name, owners) for name in self.model.kinds}
        edges = {
            (name, c): 1 for name, row in equations.items() for c, weights in row.items() if any(weights)
        }
        return without_latent_names(Instance(self.model.kinds, edges, self.point), weighted=False)

    def _each(self) -> Iterator[Owners]:
        """Every member, starting with those that are one swap away."""
        yield from ({centre: [leaf]} for centre, (_, *leaves) in self.owners.items() for leaf in leaves)
        for picks in product(*self.owners.values()):
            yield {centre: [pick] for centre, pick in zip(self.owners, picks, strict=True)}

    @cached_property
    def _structure_varies(self) -> bool:
        equations = (self._equation(name, self.owners) for name in self.model.kinds)
        if not any(0 in weights and any(weights) for row in equations for weights in row.values()):
            return False
        # Latents that exchange their children leave the graph as it is, so whole graphs are compared.
        own = self._graph({})
        return any(self._graph(member) != own for member in self._each())

    def differ(self, about: str, variables: tuple[str, ...], owners: Owners | None = None) -> bool:
        """Whether the aspect `about` of the model differs in some member, or in the one `owners`."""
        model, owners = self.model, self.owners if owners is None else owners
        if about == "effect":
            cause, outcome = variables
            return self.effects(cause, outcome, owners) != self.effects(cause, outcome, {})
        if about in ("edge", "weight"):
            parent, child = variables
            if parent in owners and not self.noises_move:
                # In some member the parent is a leaf.
                return True
            weights = self.weights((parent, child), owners)
            return 0 in weights if about == "edge" else weights != {model.weights[parent, child]}
        if not self.noises_move:
            return bool(owners)
        if about == "model":
            return any(model.directions[o] != model.directions[c] for c in owners for o in owners[c])
        return self._structure_varies if owners is self.owners else self._graph(owners) != self._graph({})
