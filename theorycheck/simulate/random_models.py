"""Seeded random models, by the protocol of the paper's Section 5."""

from dataclasses import dataclass

import numpy as np

from theorycheck import limits
from theorycheck.arguments import Family, Whole, flag, require_choice, whole_number
from theorycheck.errors import TheoryCheckError
from theorycheck.models.model import Model
from theorycheck.simulate.streams import generator

# The authors' protocol: a variable's expected number of edges, and the most that an edge's chance may be.
_DEGREE, _MOST_CHANCE = 2.5, 0.5
_WEIGHT_RANGE = 0.5, 1
_MEASURED_LEAF_CHANCE = 0.5
# The graphs drawn in search of one with enough non-leaves.
_REDRAWS = 1_000


@dataclass(frozen=True)
class _Drawn:
    """A graph on numbered variables, of which the last are its `latents`."""

    edges: list[tuple[int, int]]
    measured: set[int]
    latents: int


def _random_dag(size: int, chance: float, rng: np.random.Generator) -> list[tuple[int, int]]:
    return [
        (int(parent), child) for child in range(size) for parent in np.flatnonzero(rng.random(child) < chance)
    ]


def _measured_structure(size: int, non_leaves: int, chance: float, rng: np.random.Generator) -> _Drawn:
    for _ in range(_REDRAWS):
        edges = _random_dag(size, chance, rng)
        parents = {parent for parent, _ in edges}
        if len(parents) >= non_leaves:
            measured = set(rng.permutation(sorted(parents))[:non_leaves].tolist())
            leaves = (variable for variable in range(size) if variable not in parents)
            measured |= {leaf for leaf in leaves if rng.random() < _MEASURED_LEAF_CHANCE}
            return _Drawn(edges, measured, 0)
    raise TheoryCheckError(
        f"none of {_REDRAWS:,} random graphs on {size} variables has {non_leaves} non-leaves: "
        "ask for fewer extra_sources"
    )


def _latent_structure(size: int, latents: int, chance: float, rng: np.random.Generator) -> _Drawn:
    observed = size - latents
    if latents and observed < 2:
        raise TheoryCheckError(
            f"{latents} latents among {size} variables leave fewer than the two children that each needs"
        )
    edges = _random_dag(observed, chance, rng)
    for latent in range(observed, size):
        while len(children := np.flatnonzero(rng.random(observed) < chance)) < 2:
            pass
        edges += [(latent, int(child)) for child in children]
    return _Drawn(edges, set(), latents)


# By family: how a graph is drawn, and the variables for each extra source by default.
_PROTOCOLS = {"me": (_measured_structure, 2), "ur": (_latent_structure, 5)}


def random_model(
    n: Whole,
    family: Family,
    *,
    extra_sources: Whole | None = None,
    signed: bool = False,
    random_state: Whole = 0,
) -> Model:
    """A random model by the authors' protocol. Neither its names nor their order show the causal order.

    Each edge is present with probability min(0.5, 2.5 / (n - 1)), and has a weight uniform on [0.5, 1].

    Parameters
    ----------
    n : int
        The number of variables, latents included.
    family : {"me", "ur"}
        Measurement error, or unobserved roots.
    extra_sources : int, optional
        The measured non-leaves of a SEM-ME (default n // 2; each leaf is measured with probability 0.5), or
        the latents of a SEM-UR (default n // 5; each has at least two children).
    signed : bool
        Whether each weight gets a random sign.
    random_state : int
        The same seed gives the same result.

    Examples
    --------
    >>> tc.random_model(5, "ur", random_state=1).variables
    ('X1', 'X2', 'X3', 'X4', 'H1')
    """
    require_choice(family, Family, "family")
    n = whole_number(n, "n", least=1)
    limits.enforce(n, limits.VARIABLES, "variables")
    draw, per_source = _PROTOCOLS[family]
    extra = n // per_source if extra_sources is None else whole_number(extra_sources, "extra_sources")
    if extra >= n:
        raise TheoryCheckError(f"extra_sources is {extra}, but must be below the {n} variables")
    rng = generator("model", random_state)
    drawn = draw(n, extra, min(_MOST_CHANCE, _DEGREE / max(n - 1, 1)), rng)
    pairs, shown = drawn.edges, n - drawn.latents
    variables = [f"X{i + 1}" for i in range(shown)] + [f"H{i + 1}" for i in range(n - shown)]
    names = [variables[i] for i in rng.permutation(shown)] + variables[shown:]
    weights = rng.uniform(*_WEIGHT_RANGE, len(pairs))
    if flag(signed, "signed"):
        weights *= rng.choice([-1, 1], len(pairs))
    return Model(
        {(names[p], names[c]): float(weight) for (p, c), weight in zip(pairs, weights, strict=True)},
        variables=variables,
        measured=[names[v] for v in sorted(drawn.measured)],
        latent=variables[shown:],
    )
