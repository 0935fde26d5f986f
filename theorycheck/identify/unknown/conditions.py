"""Conditions 1 and 2, edge by edge and clause by clause."""

from dataclasses import dataclass, field
from typing import Any

from theorycheck.graphs.dag import bits
from theorycheck.graphs.groupings import condition_clauses, shared_parents
from theorycheck.models.names import edge_text, name_text
from theorycheck.models.oriented import OrientedModel

# A hub's lists would make the JSON quadratic; it gives the full counts beside them.
_LISTED_IN_JSON = 25


@dataclass(frozen=True)
class EdgeCondition:
    """Condition 1 for an edge into a u-leaf, or Condition 2 for an edge out of a latent."""

    parent: str
    child: str
    a: bool
    b: bool
    _view: OrientedModel = field(repr=False, compare=False)
    _clauses: tuple[int, int] = field(repr=False, compare=False)

    @property
    def condition(self) -> int:
        """Which of the two it is. A mixed model has both."""
        return self._view.orientation.condition

    @property
    def satisfied(self) -> bool:
        """Whether either clause holds."""
        return self.a or self.b

    @property
    def a_variables(self) -> list[str]:
        """The variables V_j (or X_j) that satisfy clause (a)."""
        return self._view.named(self._clauses[0])

    @property
    def b_variables(self) -> dict[str, str]:
        """Each V_j (or X_j) that satisfies clause (b), with a V_k (or X_k) that it has no edge with."""
        return self._pairs(self._clauses[1])

    def _pairs(self, mask: int) -> dict[str, str]:
        view = self._view
        siblings = view.dag.children[view.vertices(self.parent, self.child)[0]]
        return {
            view.names[vertex]: view.names[next(bits(siblings & ~view.dag.children[vertex]))]
            for vertex in view.in_causal_order(mask)
        }

    def to_dict(self) -> dict[str, Any]:
        """The clauses as JSON-ready data."""
        first, second = self._clauses
        return {
            "parent": self.parent,
            "child": self.child,
            **({"condition": self.condition} if self._view.model.family == "mixed" else {}),
            "a": self.a,
            "b": self.b,
            "a_count": first.bit_count(),
            "b_count": second.bit_count(),
            "a_variables": self._view.named(_first_few(first)),
            "b_variables": self._pairs(_first_few(second)),
        }

    def __str__(self) -> str:
        orientation = self._view.orientation
        centre, leaf = map(name_text, orientation.edge(self.parent, self.child))
        up, down = orientation.edge("parent", "child")
        name, clauses = f"Condition {orientation.condition}", []
        if self.a:
            shown = name_text(self.a_variables[0])
            clauses.append(f"{name}(a), as {shown} is a {up} of {leaf} but not of {centre}")
        if self.b:
            shown, other = map(
                name_text, next(iter(self._pairs(self._clauses[1] & -self._clauses[1]).items()))
            )
            why = (
                f"and a {down} of {centre}" if shown == other else f"but not of {other}, a {down} of {centre}"
            )
            clauses.append(f"{name}(b), as {shown} is a {up} of {leaf} {why}")
        verdict = f"meets {'; and '.join(clauses)}" if clauses else f"meets neither {name}(a) nor {name}(b)"
        return f"{edge_text(self.parent, self.child)} {verdict}"


def _first_few(mask: int) -> int:
    return sum(1 << vertex for vertex, _ in zip(bits(mask), range(_LISTED_IN_JSON), strict=False))


def edge_conditions(view: OrientedModel) -> tuple[EdgeCondition, ...]:
    shared: dict[int, int] = {}
    conditions = []
    for leaf in view.in_causal_order(view.leaves):
        for parent in view.in_causal_order(view.dag.parents[leaf]):
            if parent not in shared:
                shared[parent] = shared_parents(view.dag, parent)
            first, second = condition_clauses(view.dag, parent, leaf, shared[parent])
            edge = view.edge(parent, leaf)
            conditions.append(EdgeCondition(*edge, bool(first), bool(second), view, (first, second)))
    return tuple(conditions)
