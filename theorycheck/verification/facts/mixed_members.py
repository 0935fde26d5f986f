"""The AOG or DOG class of a mixed model, from their definitions. It need not hold the model itself."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain, permutations, product

from theorycheck.verification.facts.faithful_models import FaithfulModels, Picks, Solution, has_same_matrix
from theorycheck.verification.facts.faithfulness import satisfies
from theorycheck.verification.facts.groups import direct_centres
from theorycheck.verification.facts.instances import Instance


class MixedMembers:
    """It answers as `Members` does. One member is given by its `Picks`, and `owners` stands for them all."""

    owners = None

    def __init__(self, models: FaithfulModels, level: str, *, is_free: bool) -> None:
        self.models, self.model, self.level = models, models.model, level
        self._own = {number: group.options[0] for number, group in enumerate(models.groups)}
        # With a symbol on each edge of a minimal model, Conditions 1 and 2 say which members are sparsest.
        self._is_counted = level == "dog" and not (is_free and models.latents == len(self.model.latents))

    @cached_property
    def _barred(self) -> set[str]:
        """The u-leaves and latents that no member picks, unless edges have to be counted."""
        sides = (self.model, self.model.transposed) if self.level == "dog" else ()
        return {
            name
            for side in sides
            for name, centre in direct_centres(side).items()
            if name == centre and name in side.u_leaves
        }

    @property
    def _fewest_edges(self) -> int:
        return self.models.sparsest[0] if self._is_counted else len(self.model.weights)

    @cached_property
    def size(self) -> int:
        if self.models.latents is None:
            return 0
        return (
            self.models.sparsest[1]
            if self._is_counted
            else math.prod(len(self._options(n)) for n in self._own)
        )

    def has(self, other: Instance) -> bool:
        return (
            len(other.latents) == self.models.latents
            and has_same_matrix(self.model, other)
            and satisfies(other, "a")
            and (self.level == "aog" or len(other.weights) == self._fewest_edges)
        )

    has_up_to_names = has

    @cached_property
    def holds_model(self) -> bool:
        return self.has(self.model)

    def _allows(self, picks: Picks, only: Picks | None = None) -> bool:
        if only is not None:
            return all(only[number] == pick for number, pick in picks.items())
        return (
            self.models.can_be_sparsest(picks)
            if self._is_counted
            else self._barred.isdisjoint(chain(*picks.values()))
        )

    def _options(self, number: int, only: Picks | None = None) -> list[tuple[str, str]]:
        return [pick for pick in self.models.groups[number].options if self._allows({number: pick}, only)]

    @cached_property
    def centres(self) -> dict[str, str]:
        """Each variable's centre, where the class holds the model."""
        model, centres = self.model, {name: name for name in self.model.kinds}
        direct = direct_centres(model) if self.level == "dog" else {}
        for number, group in enumerate(self.models.groups):
            centre = group.options[0][0]
            held = (
                [] if centre in model.measured else [n for n in group.rows if direct.get(n, centre) == centre]
            )
            centres |= dict.fromkeys(chain(held, *self._options(number)), centre)
        return centres

    def choice(self, names: Iterable[str]) -> Picks | None:
        """The member in which these u-leaves are centres and these latents are owned, if there is one."""
        models, picks, taken = self.models, dict(self._own), set()
        for name in names:
            is_latent = name in self.model.latents
            number = (models.group_of_column if is_latent else models.group_of_row).get(name)
            if number is None or (number, is_latent) in taken or name in picks[number]:
                return None
            taken.add((number, is_latent))
            picks[number] = (picks[number][0], name) if is_latent else (name, picks[number][1])
        is_valid = all(pick in models.groups[number].options for number, pick in picks.items())
        return picks if is_valid and self._allows(picks) else None

    def effects(self, cause: str, outcome: str, only: Picks | None = None) -> list[int]:
        """The distinct values of a total effect, with the model's own first."""
        model, models, rows = self.model, self.models, self.models.rows
        values = [model.effects_of(cause).get(outcome, 0)]
        if cause == outcome or outcome in model.latents or models.latents is None:
            return values
        if cause in model.latents:
            if cause in models.group_of_column and self.holds_model:
                # The scale of an owned latent is a convention: its edge to the centre changes sign.
                number = models.group_of_column[cause]
                own = models.groups[number].options[0][1]
                centres = (centre for centre, column in self._options(number, only) if column == cause)
                values += [
                    model.point.ratio(-rows[c][cause] * rows[outcome].get(own, 0), rows[c][own])
                    for c in centres
                ]
        elif cause not in models.group_of_row:
            values.append(0)
        else:
            for centre, column in self._options(models.group_of_row[cause], only):
                values.append(
                    model.point.ratio(rows[outcome].get(column, 0), rows[cause][column]) * (centre == cause)
                )
        return list(dict.fromkeys(values))

    def _solutions(self, variable: str, only: Picks | None) -> list[Solution]:
        return [found for found in self.models.solutions(variable) if self._allows(found.picks, only)]

    def _edge_differs(self, about: str, parent: str, child: str, only: Picks | None) -> bool:
        model, models = self.model, self.models
        if parent not in model.latents:
            number = models.group_of_row.get(parent)
            if number is None or any(centre != parent for centre, _ in self._options(number, only)):
                return True
            weights = {found.centres.get(parent, 0) for found in self._solutions(child, only)}
            return 0 in weights if about == "edge" else weights != {model.weights[parent, child]}
        solutions = self._solutions(child, only)
        if about == "weight":
            # A fit asks this, since it fixes each latent's scale. That carries over only within its class.
            weights = {found.latents.get(parent, 0) for found in solutions}
            return not self.holds_model or weights != {model.weights[parent, child]}
        if (number := models.group_of_column.get(parent)) is None:
            return any(parent not in found.latents for found in solutions)
        # An owned latent gives its name to the column that is freed, and outside the class to any column.
        group = models.groups[number]
        namings = [(parent, group.options[0][1])] if self.holds_model else permutations(group.columns, 2)
        return not any(
            all((spare if f.picks.get(number, ("", ""))[1] == home else home) in f.latents for f in solutions)
            for home, spare in namings
        )

    def _graph(self, picks: Picks) -> object:
        models = self.models
        solutions = {name: self._solutions(name, picks)[0] for name in models.rows}
        models.budget.spend(
            sum(len(models.solutions(name)) for name in models.rows) + len(self.model.weights)
        )
        columns: dict[str, set[str]] = {}
        for name, found in solutions.items():
            for column in found.latents:
                columns.setdefault(column, set()).add(name)
        edges = {(centre, name) for name, found in solutions.items() for centre in found.centres}
        return edges, Counter(map(frozenset, columns.values()))

    def _each(self) -> Iterator[Picks]:
        """Every member, starting with those that are one swap away."""
        own = self._own
        options = {number: self._options(number) for number in own}
        near = (own | {number: pick} for number in own for pick in options[number][1:])
        for picks in chain(near, (dict(zip(own, each, strict=True)) for each in product(*options.values()))):
            self.models.budget.spend(len(picks))
            if self._allows(picks):
                yield picks

    def _structure_differs(self, only: Picks | None) -> bool:
        own = self._graph(self._own)
        if only is not None:
            return self._graph(only) != own
        sizes = (
            len(found.centres) + len(found.latents) != len(self.model.parents[name])
            for name in self.models.rows
            for found in self._solutions(name, None)
        )
        is_steady = not any(sizes) and not any(
            self._edge_differs("edge", *e, None) for e in self.model.weights
        )
        # Latents that exchange their children leave the graph as it is, so whole graphs are compared.
        return not is_steady and any(self._graph(picks) != own for picks in self._each())

    def differ(self, about: str, variables: tuple[str, ...], only: Picks | None = None) -> bool:
        """Whether the aspect `about` of the model differs in some member, or in the one `only`."""
        model, groups = self.model, self.models.groups
        if self.models.latents is None:
            return False
        if about == "effect":
            return len(self.effects(variables[0], variables[1], only)) > 1
        if variables:
            return self._edge_differs(about, variables[0], variables[1], only)
        if not self.holds_model:
            return True
        picks = [
            (group.options[0][0], pick) for n, group in enumerate(groups) for pick in self._options(n, only)
        ]
        if any(own != centre for own, (centre, _) in picks):
            return True
        if about == "model":
            return any(model.directions[own] != model.directions[column] for own, (_, column) in picks)
        return self._structure_differs(only)
