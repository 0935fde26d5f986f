"""Seeded random models, by the protocol of Yang et al. (2022, Section 5). The mixed families are ours."""

from collections import Counter
from typing import Literal, NamedTuple

import numpy as np

from theorycheck.core import limits
from theorycheck.core.arguments import ModelFamily, Whole, flag, require_choice, whole_number
from theorycheck.core.errors import TheoryCheckError
from theorycheck.graphs.dag import Dag, bits, mask_of
from theorycheck.graphs.groupings import spare_latents
from theorycheck.models.model import Model, changed
from theorycheck.simulate.samples import generator

RandomFamily = Literal[ModelFamily, "any", "admg", "dmg"]

# The authors' protocol: a variable's expected number of edges, and the most that an edge's chance may be.
_DEGREE, _MOST_CHANCE = 2.5, 0.5
_WEIGHT_RANGE = 0.5, 1
_MEASURED_LEAF_CHANCE = 0.5
# Where a family has both kinds of extra source, this share are latents: a fifth of the variables by default.
_LATENT_SHARE = 0.4
# The graphs drawn in search of one with enough non-leaves.
_REDRAWS = 1_000


class _Drawn(NamedTuple):
    """A graph on numbered variables, of which the last are its `latents`."""

    edges: list[tuple[int, int]]
    measured: set[int]
    latents: int
    arcs: tuple[tuple[int, ...], ...] = ()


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


def _with_latent_roots(
    drawn: _Drawn, seen: int, latents: int, chance: float, rng: np.random.Generator
) -> _Drawn:
    if latents and seen < 2:
        raise TheoryCheckError(
            f"{latents} latents among {seen + latents} variables leave fewer than the two children "
            "that each needs"
        )
    edges = list(drawn.edges)
    for latent in range(seen, seen + latents):
        while len(children := np.flatnonzero(rng.random(seen) < chance)) < 2:
            pass
        edges += [(latent, int(child)) for child in children]
    return _Drawn(edges, drawn.measured, latents)


def _latent_structure(size: int, latents: int, chance: float, rng: np.random.Generator) -> _Drawn:
    seen = size - latents
    return _with_latent_roots(_Drawn(_random_dag(seen, chance, rng), set(), 0), seen, latents, chance, rng)


def _without_rivals(drawn: _Drawn, size: int) -> set[int]:
    """The measured variables but for u-leaves that could take a latent's place, against minimality."""
    # With the latents first, the numbers are a causal order.
    parents = [0] * size
    for parent, child in drawn.edges:
        parents[child + drawn.latents] |= 1 << (parent + drawn.latents) % size
    dag, measured = Dag(parents), mask_of(drawn.measured) << drawn.latents
    while spare := spare_latents(dag, dag.sinks & measured, mask_of(range(drawn.latents))):
        measured &= ~mask_of(spare.values())
    return set(bits(measured >> drawn.latents))


def _mixed_structure(size: int, extra: int, chance: float, rng: np.random.Generator) -> _Drawn:
    if not extra:
        raise TheoryCheckError(
            "a mixed model has a latent, so it needs at least 3 variables and 1 extra source"
        )
    latents = max(1, int(extra * _LATENT_SHARE))
    seen = size - latents
    while True:
        drawn = _measured_structure(seen, extra - latents, chance, rng)
        drawn = _with_latent_roots(drawn, seen, latents, chance, rng)
        if measured := _without_rivals(drawn, size):
            return _Drawn(drawn.edges, measured, latents)


def _any_structure(size: int, extra: int, chance: float, rng: np.random.Generator) -> _Drawn:
    drawn = _measured_structure(size, extra, chance, rng)
    inner = sorted(drawn.measured & {parent for parent, _ in drawn.edges})
    latents = {variable for variable in inner if rng.random() < _LATENT_SHARE}
    place = np.argsort(sorted(range(size), key=latents.__contains__)).tolist()
    edges = [(place[parent], place[child]) for parent, child in drawn.edges]
    return _Drawn(edges, {place[variable] for variable in drawn.measured - latents}, len(latents))


def _acyclic_mixed_graph(size: int, extra: int, chance: float, rng: np.random.Generator) -> _Drawn:
    arcs: set[tuple[int, ...]] = set()
    while len(arcs) < extra:
        arcs.add(tuple(sorted(rng.choice(size, 2, replace=False))))
    return _Drawn(_random_dag(size, chance, rng), set(), 0, tuple(sorted(arcs)))


def _mixed_graph(size: int, extra: int, chance: float, rng: np.random.Generator) -> _Drawn:
    forward = _acyclic_mixed_graph(size, extra, chance / 2, rng)
    backward = [(child, parent) for parent, child in _random_dag(size, chance / 2, rng)]
    return forward._replace(edges=forward.edges + backward)


# By family: how a graph is drawn, and the variables for each extra source by default.
_PROTOCOLS = {
    "me": (_measured_structure, 2),
    "ur": (_latent_structure, 5),
    "mixed": (_mixed_structure, 2),
    "any": (_any_structure, 2),
    "admg": (_acyclic_mixed_graph, 2),
    "dmg": (_mixed_graph, 2),
}


def random_model(
    n: Whole,
    family: RandomFamily,
    *,
    extra_sources: Whole | None = None,
    signed: bool = False,
    random_state: Whole = 0,
) -> Model:
    """A random model by the authors' protocol. Neither its names nor their order show the causal order.

    Each edge is present with probability min(0.5, 2.5 / (n - 1)), and has a weight uniform on [0.5, 1].
    In "dmg" each direction has half that probability, and a weight is divided by its child's number of
    parents, so that every loop is stable and I - B is invertible.

    Parameters
    ----------
    n : int
        The number of variables, latents included.
    family : {"me", "ur", "mixed", "any", "admg", "dmg"}
        Measurement error; unobserved roots; both, in a minimal model; or both, with latents that can have
        parents. The last two have observed variables and `<->`, and "dmg" has loops too.
    extra_sources : int, optional
        The measured non-leaves of a SEM-ME (default n // 2; each leaf is measured with probability 0.5), or
        the latents of a SEM-UR (default n // 5; each has at least two children). In "mixed" and "any"
        it counts both (default n // 2), and about two in five are latents. In "admg" and "dmg" it is the
        number of `<->` (default n // 2), whose covariances are left open.
    signed : bool
        Whether each weight gets a random sign.
    random_state : int
        The same seed gives the same result.

    Examples
    --------
    >>> tc.random_model(5, "ur", random_state=1).variables
    ('X1', 'X2', 'X3', 'X4', 'H1')
    """
    require_choice(family, RandomFamily, "family")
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
    if has_loops := family == "dmg":
        parents = Counter(child for _, child in pairs)
        weights /= [parents[child] for _, child in pairs]
    model = Model(
        {(names[p], names[c]): float(weight) for (p, c), weight in zip(pairs, weights, strict=True)},
        variables=variables,
        measured=[names[v] for v in sorted(drawn.measured)],
        latent=variables[shown:],
        feedback=has_loops,
    )
    return changed(model, arcs={(names[a], names[b]): None for a, b in drawn.arcs})
