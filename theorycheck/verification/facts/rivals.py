"""Every acyclic model with a given mixing matrix, faithful or not, found by trying each set of owners."""

import math
from itertools import combinations

from theorycheck.verification.facts.arithmetic import Row
from theorycheck.verification.facts.instances import Edge, Instance, fresh_budget


def _causal_order(
    rows: dict[str, Row], variables: tuple[str, ...], columns: set[str]
) -> dict[str, str] | None:
    """Each of `variables` with its own noise among `columns`, if that block can be made triangular."""
    own: dict[str, str] = {}
    while columns:
        ready = (n for n in variables if n not in own and len(columns.intersection(rows[n])) == 1)
        if (name := next(ready, None)) is None:
            return None
        (own[name],) = columns.intersection(rows[name])
        columns = columns - {own[name]}
    return own


def _explanation(model: Instance, own: dict[str, str], rows: dict[str, Row]) -> Instance:
    """The model in which each variable of `own`, in that order, has that column as its own noise."""
    point = model.point
    spare = sorted(model.kinds.keys() - model.u_leaves - set(own.values()))
    latent_of = dict(zip(spare, sorted(model.latents), strict=True))
    weights: dict[Edge, int] = {}
    for child, row in rows.items():
        rest = {column: entry for column, entry in row.items() if column != own.get(child)}
        for parent, column in reversed(own.items()):
            if column in rest:
                weights[parent, child] = point.ratio(rest[column], rows[parent][column])
                rest = point.minus(rest, weights[parent, child], rows[parent])
        weights |= {(latent_of[column], child): entry for column, entry in rest.items()}
    kinds = {
        name: "observed" if name in own else "latent" if model.latents else "measured" for name in model.kinds
    }
    return Instance(kinds, weights, point)


def same_mixing(model: Instance) -> list[Instance]:
    """Every model with the mixing matrix of `model`, each with only its u-leaves measured."""
    budget = fresh_budget()
    seen = [name for name in model.kinds if name not in model.latents]
    noises = [name for name in model.kinds if name not in model.u_leaves]
    side = min(len(seen), len(noises))
    budget.spend(math.comb(len(seen), side) * math.comb(len(noises), side) * side**2)
    rows = {name: model.row(name, budget) for name in seen}
    found = []
    for columns in combinations(noises, side):
        for variables in combinations(seen, side):
            if (own := _causal_order(rows, variables, set(columns))) is not None:
                budget.spend(len(seen) * side * len(noises))
                found.append(_explanation(model, own, rows))
    return found
