"""Units for the latents that have none, in which their weights can have formulas."""

from theorycheck.algebra.fields import Scalar
from theorycheck.identify.known.covariances.jacobian import Drift
from theorycheck.identify.known.covariances.moments import Moments
from theorycheck.identify.known.covariances.parameters import parameters_in
from theorycheck.identify.known.covariances.terms import GENERIC, Values


class Scales:
    """Rescales each latent whose weights say nothing of its scale, so that one of them, its marker, is 1.

    No covariance changes, nor any effect between other variables.
    """

    def __init__(self, moments: Moments, drift: Drift) -> None:
        self._points, self._drift = moments.points, drift
        self._parameters, diagram, modulus = moments.parameters, moments.diagram, moments.modulus
        # A constraint can make a weight zero, and such a one sets no unit.
        links = {
            i: link for i, link in self._parameters.weights.items() if all(p.values[i] for p in self._points)
        }
        self._scale: list[Values] = [(modulus.one, modulus.one)] * diagram.size
        # The drift of the logarithm of each scale.
        self._growth: list[Scalar] = [modulus.zero] * diagram.size
        self.markers: list[int] = []
        reached = {*diagram.sight, *diagram.seen, *self._scaled()}
        while found := [
            i for i, link in links.items() if link.child in reached and link.parent not in reached
        ]:
            for index in sorted(found, key=lambda i: self._impurity(links[i].child)):
                parent, child = links[index][:2]
                if parent not in reached:
                    reached.add(parent)
                    self.markers.append(index)
                    self._scale[parent] = self.weight(index)
                    rate = drift.rates[index] / self._points[GENERIC].values[index]
                    self._growth[parent] = rate + self._growth[child]

    def _impurity(self, node: int) -> tuple[int, int]:
        diagram = self._parameters.diagram
        return len(diagram.parents[node]), len(diagram.children[node])

    def _scaled(self) -> set[int]:
        """The ends of the links that are known, or bound to more than their own parent's other links."""
        links, nodes = self._parameters.weights, set[int]()
        for index, definition in self._parameters.definitions.items():
            if index in links and definition != 0:
                others = [links[other] for other in parameters_in(definition) if other in links]
                if not others or any(link.parent != links[index].parent for link in others):
                    nodes.update(node for link in (links[index], *others) for node in link[:2])
        return nodes

    def _rescaled(self, values: list[Scalar], cause: int, outcome: int) -> Values:
        parts = zip(values, self._scale[outcome], self._scale[cause], strict=True)
        generic, own = (value * up / down for value, up, down in parts)
        return generic, own

    def weight(self, index: int) -> Values:
        link = self._parameters.weights[index]
        return self._rescaled([point.values[index] for point in self._points], link.parent, link.child)

    def effect(self, cause: int, outcome: int) -> Values:
        return self._rescaled([point.effect(cause, outcome) for point in self._points], cause, outcome)

    def _stands_still(self, value: Scalar, rate: Scalar, cause: int, outcome: int) -> bool:
        return not rate + value * (self._growth[outcome] - self._growth[cause])

    def is_finite_weight(self, index: int) -> bool:
        link, value = self._parameters.weights[index], self._points[GENERIC].values[index]
        return self._stands_still(value, self._drift.rates[index], link.parent, link.child)

    def is_finite_effect(self, cause: int, outcome: int) -> bool:
        value = self._points[GENERIC].effect(cause, outcome)
        return self._stands_still(value, self._drift.of_effect(cause, outcome), cause, outcome)
