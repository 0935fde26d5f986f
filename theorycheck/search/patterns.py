"""Keeping a search to the graphs that contain a given one."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from theorycheck.core import limits
from theorycheck.core.arguments import SearchFamily
from theorycheck.core.errors import TheoryCheckError
from theorycheck.graphs.dag import Dag, bits, mask_of
from theorycheck.models.model import Model, constraints_of, require_model
from theorycheck.models.names import edge_text, name_text
from theorycheck.search import sizes
from theorycheck.search.families import FAMILIES, family_text


def _require_in_family(model: Model, family: SearchFamily) -> None:
    rules, nowhere = FAMILIES[family], f"which no structure in {family_text(family)} has"
    if model.loops:
        raise TheoryCheckError(f"the pattern has a loop, {nowhere}")
    if constraints_of(model):
        raise TheoryCheckError(f"the pattern has fixed, tied or constrained parameters, {nowhere}")
    for name, kind in model.kinds.items():
        if kind not in rules.kinds:
            raise TheoryCheckError(f"the pattern has the {kind} variable {name_text(name)}, {nowhere}")
    for edge in model.edges if rules.latents_beside != "anywhere" else ():
        if model.kinds[edge[1]] == "latent":
            raise TheoryCheckError(f"the pattern has an edge into a latent, {edge_text(*edge)}, {nowhere}")


def _matching_order(model: Model) -> list[str]:
    """Each variable has as many edges to the earlier ones as can be, so that a bad match is soon dropped."""
    order: list[str] = []
    while rest := [name for name in model.variables if name not in order]:
        ends = [end for edge in model.edges for end in (edge, edge[::-1])]
        joined, degree = Counter(a for a, b in ends if b in order), Counter(a for a, _ in ends)
        order.append(max((joined[name], degree[name], name) for name in rest)[2])
    return order


@dataclass(frozen=True)
class Pattern:
    """A graph to look for, with its `edges` between places in `kinds`, laid out as the family's are."""

    text: str
    kinds: tuple[str, ...]
    edges: tuple[tuple[int, int], ...]

    @staticmethod
    def checked(model: Model, family: SearchFamily) -> "Pattern":
        require_model(model)
        limits.enforce(len(model.kinds), sizes.PATTERN_VARIABLES, "variables in a pattern")
        _require_in_family(model, family)
        order, edge = _matching_order(model), FAMILIES[family].orientation.edge
        joined = {name for pair in model.edges for name in pair}
        statements = [
            name_text(name) + f" [{kind}]" * (kind != "observed")
            for name, kind in model.kinds.items()
            if kind != "observed" or name not in joined
        ]
        return Pattern(
            "; ".join([*statements, *(edge_text(*pair) for pair in model.edges)]),
            tuple(model.kinds[name] for name in order),
            tuple(edge(order.index(parent), order.index(child)) for parent, child in model.edges),
        )

    def is_in(self, dag: Dag, kinds: Sequence[str]) -> bool:
        """Whether distinct vertices of the same kinds have all of its edges, and perhaps more."""
        if any(kinds.count(kind) < self.kinds.count(kind) for kind in self.kinds):
            return False
        of_kind = {kind: mask_of(v for v, its in enumerate(kinds) if its == kind) for kind in set(self.kinds)}
        budget = limits.Budget(limits.SEARCH_BUDGET, "steps to look for the pattern in one structure")

        def extends(matched: tuple[int, ...]) -> bool:
            budget.spend()
            place = len(matched)
            if place == len(self.kinds):
                return True
            options = of_kind[self.kinds[place]] & ~mask_of(matched)
            for parent, child in self.edges:
                if parent < child == place:
                    options &= dag.children[matched[parent]]
                elif child < parent == place:
                    options &= dag.parents[matched[child]]
            return any(extends((*matched, vertex)) for vertex in bits(options))

        return extends(())
