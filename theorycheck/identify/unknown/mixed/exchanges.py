"""A choice of who is the centre of each group and which noise it owns, and the member that it gives.

The first is the swap of a SEM-ME, and the second the swap of a SEM-UR, made after it. A `Choice` has the
u-leaf under the key of its centre, and the latent under the complement `~centre`.
"""

from theorycheck.algebra.elimination import metered
from theorycheck.algebra.fields import Field
from theorycheck.algebra.swap import Swap
from theorycheck.algebra.vectors import Vector, add_multiple
from theorycheck.algebra.weights import WeightReader, weight_text
from theorycheck.core.limits import Budget
from theorycheck.identify.unknown import swaps
from theorycheck.identify.unknown.swaps import Choice, ColumnMap, Swapped
from theorycheck.models.model import Model
from theorycheck.models.orientation import SEM_UR
from theorycheck.models.oriented import OrientedModel


def centre_of(key: int) -> int:
    return max(key, ~key)


def _split(choice: Choice) -> tuple[Choice, Choice]:
    """The u-leaf that replaces each centre, and the latent that each group's new centre comes to own."""
    leaves = {key: pick for key, pick in choice.items() if key >= 0}
    return leaves, {leaves.get(~key, ~key): pick for key, pick in choice.items() if key < 0}


def _second_step(view: OrientedModel, choice: Choice) -> tuple[OrientedModel, Choice]:
    leaves, latents = _split(choice)
    second = OrientedModel(swaps.member(view, leaves), orientation=SEM_UR)
    return second, {second.vertex[view.names[c]]: second.vertex[view.names[h]] for c, h in latents.items()}


def member(view: OrientedModel, choice: Choice) -> Model:
    return swaps.member(*_second_step(view, choice)) if choice else view.model


def column_map(view: OrientedModel, choice: Choice) -> ColumnMap:
    first, second = swaps.column_map(view, _split(choice)[0]), swaps.column_map(*_second_step(view, choice))
    columns = ColumnMap({}, {})
    for column, middle in second.permutation.items():
        columns.permutation[column] = first.permutation[middle]
        factors = [text for text in (first.scales[middle], second.scales[column]) if text != "1"] or ["1"]
        if len(factors) > 1:
            factors = [weight_text(WeightReader().read("({})*({})".format(*factors)))]
        columns.scales[column] = factors[0]
    return columns


class Exchanged:
    """Single equations of a member, in `field`, for searches that cannot afford to build the whole."""

    def __init__(self, view: OrientedModel, choice: Choice, field: Field, budget: Budget) -> None:
        leaves, self._owned = _split(choice)
        self._first, self._one = Swapped(view, leaves, [], budget, field), field.one
        # `Swap` takes the latest pivot first, so an owned latent is renumbered by the place of its group.
        self._offset = len(view.names)
        self._pivots = {pick: self._offset + ~key for key, pick in choice.items() if key < 0}
        self._latents = {pivot: latent for latent, pivot in self._pivots.items()}
        owners = {self._pivots[latent]: self._renumbered(owner) for owner, latent in self._owned.items()}
        self._second = Swap(owners, metered(field, budget))

    def _renumbered(self, vertex: int) -> Vector:
        return {self._pivots.get(p, p): weight for p, weight in self._first.equation(vertex).items()}

    def equation(self, vertex: int) -> Vector:
        """The new weights of `vertex`, with a centre keyed by the old centre of its group."""
        if not self._owned:
            return self._first.equation(vertex)
        equation, own = self._renumbered(vertex), {}
        if (latent := self._owned.get(vertex)) is not None:
            own[latent] = -equation.pop(self._pivots[latent])
        equation = self._second.rewritten(equation)
        for pivot in equation.keys() & self._latents.keys():
            link = self._second.leaves[pivot][pivot]
            terms = {pivot - self._offset: self._one, self._latents[pivot]: link}
            add_multiple(equation, equation.pop(pivot), terms)
        return equation | own
