"""The two classes of a faithful, minimal model.

The AOG class has every choice. The DOG class has those with the fewest edges, which Conditions 1 and 2
give where the weights are generic. Elsewhere edges are counted, apart for groups that share no edge.
"""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, reduce
from operator import or_

from theorycheck.core.arguments import Grouping
from theorycheck.core.errors import LimitError
from theorycheck.core.limits import Budget
from theorycheck.graphs.dag import bits, mask_of
from theorycheck.graphs.groupings import latent_centres
from theorycheck.identify.unknown.mixed.exchanges import Exchanged, centre_of
from theorycheck.identify.unknown.mixed.members import Members, Part
from theorycheck.identify.unknown.mixed.reach import Options, Reach
from theorycheck.identify.unknown.swaps import Choice, every_choice
from theorycheck.models.model import Model
from theorycheck.models.orientation import SEM_ME
from theorycheck.models.oriented import OrientedModel


def _without(options: Options, dropped: set[int]) -> Options:
    return {key: kept for key, picks in options.items() if (kept := [v for v in picks if v not in dropped])}


class _Bundles:
    """Counts a bundle at a time: the edges from one parent into the variables that can trade places.

    A bundle depends on few groups. If none can shrink, a swap that always enlarges one is never sparsest.
    """

    def __init__(self, members: Members, steps: int) -> None:
        self.view, self.reach, self._members = members.view, members.reach, members
        self._budget = Budget(steps, "steps")

    def _rows(self, vertex: int) -> tuple[int, ...]:
        centre = self._members.centres.get(vertex, vertex)
        leaves = self.reach.options.get(centre)
        return (centre, *leaves) if leaves else (vertex,)

    def _scope(self, parent: int, rows: tuple[int, ...]) -> Options:
        return {key: picks for row in rows for key, picks in self.reach.scope(parent, row).items()}

    def _changes(self, parent: int, rows: tuple[int, ...], scope: Options, given: Choice) -> Iterator[int]:
        """How many edges the bundle gains by each choice in `scope`, together with `given`."""
        view, own = self.view, sum(parent in self.view.weights[row] for row in rows)
        self._budget.spend(Part(scope).size * len(rows))
        field = view.field(*rows, *(v for key in (*scope, *given) for v in self._rows(centre_of(key))))
        for choice in every_choice(scope):
            swapped = Exchanged(view, choice | given, field, self._budget)
            yield sum(parent in swapped.equation(row) for row in rows) - own

    def _has_one_term(self, parent: int, rows: tuple[int, ...], scope: Options) -> bool:
        """Whether only one edge from the parent's group leads into the bundle, so that nothing cancels."""
        centre = self._members.centres.get(parent, parent)
        group = mask_of([centre, *self.reach.options.get(~centre, ())])
        between = {v for key in scope if centre_of(key) != centre for v in self._rows(centre_of(key))}
        return sum((self.view.dag.parents[v] & group).bit_count() for v in {*rows, *between}) == 1

    def can_shrink(self, centres: list[int]) -> bool:
        blocks, groups = self.reach.blocks, set(centres)
        for rows in dict.fromkeys(map(self._rows, self.reach.equations(centres))):
            reached = reduce(
                or_, (blocks[row][c] for row in rows for c in groups.intersection(blocks[row])), 0
            )
            for parent in bits(reached & reduce(or_, (self.view.dag.parents[row] for row in rows))):
                scope = self._scope(parent, rows)
                if (
                    not self._has_one_term(parent, rows, scope)
                    and min(self._changes(parent, rows, scope, {})) < 0
                ):
                    return True
        return False

    def always_enlarges(self, key: int, pick: int, excluded: set[int]) -> bool:
        """Whether this swap enlarges some one bundle, whichever others not in `excluded` go with it."""
        view, vertices = self.view, self.reach.equations([centre_of(key)])
        swapped = Exchanged(view, {key: pick}, view.field(*vertices), self._budget)
        gained = {
            (p, self._rows(v)) for v in vertices for p in swapped.equation(v) if p not in view.weights[v]
        }
        scopes = {bundle: _without(self._scope(*bundle), excluded) for bundle in sorted(gained)}
        for bundle, scope in sorted(scopes.items(), key=lambda item: Part(item[1]).size):
            scope.pop(key, None)
            if all(change > 0 for change in self._changes(*bundle, scope, {key: pick})):
                return True
        return False


class Classes:
    """Counting edges raises `LimitError` past `steps`."""

    def __init__(self, model: Model, steps: int) -> None:
        self.view, self._steps = OrientedModel(model, orientation=SEM_ME), steps
        self.latents = mask_of(v for v, name in enumerate(self.view.names) if model.kinds[name] == "latent")

    def _by_rule(self, grouping: Grouping) -> Members:
        view = self.view
        latents = latent_centres(view.dag, self.latents, grouping)
        options = {centre: list(leaves) for centre, leaves in view.swaps[grouping].items()}
        for latent, centre in latents.items():
            options.setdefault(~centre, []).append(latent)
        ordered = {key: options[key] for key in sorted(options, key=centre_of)}
        return Members(view, view.centres[grouping] | latents, [Part(ordered, keeps_edges=grouping == "dog")])

    @cached_property
    def aog(self) -> Members:
        return self._by_rule("aog")

    @cached_property
    def no_denser(self) -> Members:
        """The DOG class at generic weights. At any weights its members have no more edges than the model."""
        return self._by_rule("dog")

    @cached_property
    def dog(self) -> Members:
        view, generic = self.view, self.no_denser
        if view.is_generic:
            return generic
        bundles, budget = _Bundles(self.aog, self._steps), Budget(self._steps, "steps of counting edges")
        parts = [part for c in self.aog.reach.components() for part in self._parts(c, bundles, budget)]
        # A u-leaf of an observed centre changes no member, so Condition 1 alone places it.
        held = {leaf: c for leaf, c in view.centres["dog"].items() if not view.movable >> c & 1}
        picks = {v: centre_of(key) for part in parts for key, found in part.options.items() for v in found}
        return Members(view, held | picks, parts)

    def _parts(self, centres: list[int], bundles: _Bundles, budget: Budget) -> Iterator[Part]:
        reach, generic = self.aog.reach, self.no_denser
        options, vertices = reach.restricted(centres), reach.equations(centres)
        if generic.is_generic(vertices):
            yield Part(generic.reach.restricted(centres), keeps_edges=True)
            return
        is_sparsest, excluded = False, set[int]()
        # Whatever this leaves open is counted member by member.
        with suppress(LimitError):
            is_sparsest = not bundles.can_shrink(centres)
            for key, picks in options.items() if is_sparsest else ():
                doubtful = (pick for pick in picks if pick not in generic.centres)
                excluded |= {pick for pick in doubtful if bundles.always_enlarges(key, pick, excluded)}
        left = Reach(self.view, _without(options, excluded))
        for linked in left.components():
            if is_sparsest and left.restricted(linked) == generic.reach.restricted(linked):
                yield Part(left.restricted(linked), keeps_edges=True)
            else:
                yield self._sparsest(left.restricted(linked), left.equations(linked), budget)

    def _sparsest(self, options: Options, vertices: list[int], budget: Budget) -> Part:
        budget.spend(Part(options).size * len(vertices))
        field, by_edges = self.view.field(*vertices), dict[int, list[Choice]]()
        for choice in every_choice(options):
            swapped = Exchanged(self.view, choice, field, budget)
            by_edges.setdefault(sum(len(swapped.equation(v)) for v in vertices), []).append(choice)
        listed = by_edges[min(by_edges)]
        used = {pick for choice in listed for pick in choice.values()}
        kept = _without(options, {pick for picks in options.values() for pick in picks} - used)
        return Part(kept) if Part(kept).size == len(listed) else Part(kept, listed)
