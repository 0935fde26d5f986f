"""How close an estimated graph is to the truth, up to the DOG class and the naming of latents."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from theorycheck import limits
from theorycheck.errors import TheoryCheckError, quoted, unknown_name
from theorycheck.graphs.dag import mask_of
from theorycheck.graphs.groupings import dog_centres
from theorycheck.models.model import Model, graph_of

Edge = tuple[str, str]
# For a tuple of groups, the gain from each joint choice of their centres.
Gains = dict[tuple[int, ...], NDArray[np.int64]]

MOST_JOINT_CHOICES = 20_000_000


@dataclass(frozen=True)
class Score:
    """An estimate against the closest member of the true DOG class.

    A reversed edge is both `missed` and `extra`, and counts once in `shd`. With no edge to divide by,
    precision and recall are 1, and `shd_per_edge` is `shd`.
    """

    shd: int
    shd_per_edge: float
    precision: float
    recall: float
    f1: float
    missed: tuple[Edge, ...]
    extra: tuple[Edge, ...]


def _pairs(edges: object) -> set[Edge]:
    if isinstance(edges, str | bytes) or not isinstance(edges, Iterable):
        raise TheoryCheckError(f"expected a Model or (parent, child) pairs, not {type(edges).__name__}")
    pairs = set()
    for edge in edges:
        if not isinstance(edge, tuple | list) or len(edge) != 2:
            raise TheoryCheckError(f"expected a (parent, child) pair, not {quoted(edge)}")
        pairs.add((str(edge[0]), str(edge[1])))
    return pairs


def _latents(model: Model) -> list[str]:
    return [name for name in model.variables if model.kinds[name] == "latent"]


def _read_estimate(estimate: Model | Iterable[Edge], truth: Model) -> tuple[set[Edge], list[str]]:
    """The estimate's edges and latents."""
    shown = [name for name in truth.variables if truth.kinds[name] != "latent"]
    if isinstance(estimate, Model):
        edges, latents, names = set(estimate.edges), _latents(estimate), set(estimate.variables)
    else:
        edges, latents = _pairs(estimate), []
        names = {name for edge in edges for name in edge}
    if strangers := names - set(shown) - set(latents):
        raise unknown_name(min(strangers), shown, "variable of the estimate")
    if clashes := set(latents) & set(shown):
        raise TheoryCheckError(f"{quoted(min(clashes))} is latent in the estimate but not in the truth")
    return edges, latents


def _with_latents_renamed(truth: Model, found: set[Edge], latents: list[str]) -> set[Edge]:
    """The true edges, with each latent named as the estimated one that shares most children with it."""
    from scipy.optimize import linear_sum_assignment

    true_latents = _latents(truth)
    if any(child in true_latents for _, child in truth.edges) or any(child in latents for _, child in found):
        raise TheoryCheckError("a latent has a parent: scores are defined for latent roots")
    children: dict[str, set[str]] = {name: set() for name in true_latents}
    for parent, child in truth.edges:
        children.get(parent, set()).add(child)
    shared = [[sum((h, child) in found for child in children[t]) for h in latents] for t in true_latents]
    matches = linear_sum_assignment(np.reshape(shared, (len(true_latents), len(latents))), maximize=True)
    names = {true_latents[t]: latents[h] for t, h in zip(*matches, strict=True)}
    taken = {*latents, *truth.variables}
    for latent in true_latents:
        if latent not in names and latent in latents:
            # An unmatched true latent must not pass for the estimated one of the same name.
            names[latent] = latent
            while names[latent] in taken:
                names[latent] += "'"
            taken.add(names[latent])
    return {(names.get(parent, parent), child) for parent, child in truth.edges}


def _best_choices(gains: Gains, sizes: Sequence[int]) -> dict[int, int]:
    """The choice in each group that maximises the sum of `gains`, by variable elimination."""
    steps = []
    while groups := {group for scope in gains for group in scope}:
        near: dict[int, set[int]] = {group: set() for group in groups}
        for scope in gains:
            for group in scope:
                near[group].update(scope)
        group = min(groups, key=lambda g: (len(near[g]), g))
        joint = sorted(near[group])
        limits.enforce(math.prod(sizes[g] for g in joint), MOST_JOINT_CHOICES, "joint choices of centres")
        total = np.zeros([sizes[g] for g in joint], dtype=np.int64)
        for scope in [scope for scope in gains if group in scope]:
            total += gains.pop(scope).reshape([sizes[g] if g in scope else 1 for g in joint])
        others = tuple(g for g in joint if g != group)
        steps.append((group, others, total.argmax(joint.index(group))))
        gains[others] = gains.get(others, 0) + total.max(joint.index(group))
    choices: dict[int, int] = {}
    for group, others, best in reversed(steps):
        choices[group] = int(best[tuple(choices[g] for g in others)])
    return choices


def _closest_member(edges: set[Edge], groups: list[list[str]], found: set[Edge]) -> set[Edge]:
    """Each group lists its centre first. Another centre gives the same graph with two names exchanged."""
    group_of = {name: index for index, group in enumerate(groups) for name in group}

    def renamed(name: str, choices: dict[int, int]) -> str:
        if name not in group_of:
            return name
        group = groups[group_of[name]]
        old, new = group[0], group[choices[group_of[name]]]
        return new if name == old else old if name == new else name

    gains: Gains = {}
    for parent, child in sorted(edges):
        scope = tuple(sorted({group_of[name] for name in (parent, child) if name in group_of}))
        table = gains.setdefault(scope, np.zeros([len(groups[g]) for g in scope], dtype=np.int64))
        for index in np.ndindex(table.shape):
            choices = dict(zip(scope, index, strict=True))
            edge = renamed(parent, choices), renamed(child, choices)
            # Right edges come first; reversed ones, which lower the SHD, break ties.
            table[index] += len(edges) + 1 if edge in found else edge[::-1] in found
    best = _best_choices(gains, [len(group) for group in groups])
    return {(renamed(parent, best), renamed(child, best)) for parent, child in edges}


def _swappable_groups(truth: Model) -> list[list[str]]:
    """The direct ordered groups whose centre is measured and so can change, each with its centre first."""
    dag, names = graph_of(truth), truth.causal_order
    measured = [truth.kinds[name] == "measured" for name in names]
    leaves = mask_of(v for v, children in enumerate(dag.children) if measured[v] and not children)
    groups: dict[int, list[str]] = {}
    for leaf, centre in dog_centres(dag, leaves).items():
        if measured[centre]:
            groups.setdefault(centre, [names[centre]]).append(names[leaf])
    return list(groups.values())


def score(estimate: Model | Iterable[Edge], truth: Model) -> Score:
    """SHD, precision, recall and F1 of the edges of `estimate`, a Model or (parent, child) pairs.

    A SEM-ME is scored against the member of its DOG class that shares most edges with the estimate. Latents
    are matched so that most edges agree, and their edges count like any other.
    """
    if not isinstance(truth, Model):
        raise TheoryCheckError(f"the truth must be a Model, not {type(truth).__name__}")
    found, latents = _read_estimate(estimate, truth)
    wanted = _with_latents_renamed(truth, found, latents)
    if truth.family == "me":
        wanted = _closest_member(wanted, _swappable_groups(truth), found)
    missed, extra, right = wanted - found, found - wanted, len(wanted & found)
    shd = len(missed) + len(extra) - sum(edge[::-1] in extra for edge in missed)
    return Score(
        shd=shd,
        shd_per_edge=shd / max(len(wanted), 1),
        precision=right / len(found) if found else 1.0,
        recall=right / len(wanted) if wanted else 1.0,
        f1=2 * right / (len(found) + len(wanted)) if found or wanted else 1.0,
        missed=tuple(sorted(missed)),
        extra=tuple(sorted(extra)),
    )
