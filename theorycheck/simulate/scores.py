"""How close an estimated graph is to the truth, up to the DOG class and the naming of latents."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from theorycheck.core import limits
from theorycheck.core.arguments import pairs
from theorycheck.core.errors import TheoryCheckError, listed, printable, quoted, unknown_name
from theorycheck.core.results import Result, versioned
from theorycheck.graphs.dag import mask_of
from theorycheck.graphs.groupings import dog_centres, successors
from theorycheck.models.assembly import Edge
from theorycheck.models.model import Model, expanded, graph_of
from theorycheck.models.names import edge_text
from theorycheck.models.roots import rewire_latents
from theorycheck.recovery.inferred import InferredModel
from theorycheck.simulate.samples import Simulated, of_kind

# For a tuple of groups, the gain from each joint choice of their centres.
Gains = dict[tuple[int, ...], NDArray[np.int64]]

MOST_JOINT_CHOICES = 20_000_000
_ESTIMATE = "the estimate, if not a Model, a fit or a recovery,"

MOST_LATENT_LINKS = 10_000


@dataclass(frozen=True)
class Score(Result):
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

    def to_dict(self) -> dict[str, Any]:
        """The score as JSON-ready data."""
        edges = {
            key: [{"parent": parent, "child": child} for parent, child in found]
            for key, found in (("missed", self.missed), ("extra", self.extra))
        }
        return versioned("score", asdict(self) | edges)

    def __str__(self) -> str:
        lines = [
            f"SHD {self.shd:,} ({self.shd_per_edge:.3g} per true edge), "
            f"precision {self.precision:.3g}, recall {self.recall:.3g}, F1 {self.f1:.3g}"
        ]
        for label, edges in (("missed", self.missed), ("extra", self.extra)):
            if edges:
                lines.append(f"{label}: {printable(listed([edge_text(*edge) for edge in edges]))}")
        return "\n".join(lines)


def _read_estimate(estimate: Model | Iterable[Edge], truth: Model) -> tuple[set[Edge], list[str]]:
    """The estimate's edges and latents."""
    shown = of_kind(truth, "observed", "measured")
    if isinstance(estimate, Model):
        estimate = expanded(estimate)
        edges, latents, names = (
            set(estimate.edges),
            list(of_kind(estimate, "latent")),
            set(estimate.variables),
        )
    else:
        edges = {(str(parent), str(child)) for parent, child in pairs(estimate, _ESTIMATE)}
        latents = []
        names = {name for edge in edges for name in edge}
    if strangers := names - set(shown) - set(latents):
        raise unknown_name(min(strangers), shown, "variable of the estimate")
    if clashes := set(latents) & set(shown):
        raise TheoryCheckError(f"{quoted(min(clashes))} is latent in the estimate but not in the truth")
    return edges, latents


def _with_latents_renamed(truth: Model, member: set[Edge], found: set[Edge], latents: list[str]) -> set[Edge]:
    """The true edges, with each latent named as the estimated one that it matches in `member`."""
    true_latents = of_kind(truth, "latent")
    names = _matched_latents(member, true_latents, found, latents)
    taken = {*latents, *truth.variables}
    for latent in true_latents:
        if latent not in names and latent in latents:
            # An unmatched true latent must not pass for the estimated one of the same name.
            names[latent] = latent
            while names[latent] in taken:
                names[latent] += "'"
            taken.add(names[latent])
    return {(names.get(parent, parent), names.get(child, child)) for parent, child in truth.edges}


def _best_choices(gains: Gains, sizes: Sequence[int]) -> dict[int, int]:
    """The choice in each group that maximises the sum of `gains`, by bucket elimination (Dechter 1999)."""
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
    """The direct ordered groups whose centre can change the graph, each with its centre first."""
    # Trading noises keeps the graph, up to the naming of latents. Beyond latent roots there is no class.
    if truth.loops or any(truth.kinds[child] == "latent" for _, child in truth.edges):
        return []
    dag, names = graph_of(truth), truth.causal_order
    measured = mask_of(vertex for vertex, name in enumerate(names) if truth.kinds[name] == "measured")
    swaps = successors(dog_centres(dag, dag.sinks & measured).items(), measured)
    return [[names[vertex] for vertex in (centre, *leaves)] for centre, leaves in swaps.items()]


def score(estimate: Model | InferredModel | Iterable[Edge], truth: Model | Simulated) -> Score:
    """SHD, precision, recall and F1 of the edges of an estimate.

    The estimate is scored against the member of the true DOG class that shares most edges with it. Latents
    are matched so that most edges agree, and their edges count like any other. If the estimate's latents are
    all roots, those of an acyclic truth are first rewired to roots.

    Parameters
    ----------
    estimate : Model, Fit, Recovery, or list of (parent, child)
        The graph that was found.
    truth : Model or Simulated
        The true model, or a simulation from it.

    Examples
    --------
    >>> print(tc.score([("A", "B"), ("C", "B")], tc.parse("A -> B -> C")))
    SHD 1 (0.5 per true edge), precision 0.5, recall 0.5, F1 0.5
    missed: B -> C
    extra: C -> B
    """
    estimate = estimate.model if isinstance(estimate, InferredModel) else estimate
    truth = truth.model if isinstance(truth, Simulated) else truth
    if not isinstance(truth, Model):
        raise TheoryCheckError(f"the truth must be a Model, not {type(truth).__name__}")
    truth = expanded(truth)
    found, latents = _read_estimate(estimate, truth)
    if not truth.loops and not any(child in latents for _, child in found):
        truth = rewire_latents(truth)
    groups = _swappable_groups(truth)
    # The edges without latents choose the centres by which latents are matched; then all choose them anew.
    member = _closest_member(set(truth.edges), groups, {edge for edge in found if edge[0] not in latents})
    wanted = _closest_member(_with_latents_renamed(truth, member, found, latents), groups, found)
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


def _matched_latents(
    wanted: set[Edge], ours: Sequence[str], found: set[Edge], theirs: Sequence[str]
) -> dict[str, str]:
    """For the true latents `ours`, the estimated ones with which most edges agree."""
    from scipy.optimize import linear_sum_assignment

    def links(edges: set[Edge], latents: Sequence[str]) -> tuple[list[set[Edge]], list[tuple[int, int]]]:
        """Each latent's edges to and from other kinds, with its name blanked; and those between latents."""
        place = {name: index for index, name in enumerate(latents)}
        outer: list[set[Edge]] = [set() for _ in latents]
        for parent, child in edges:
            if parent in place and child not in place:
                outer[place[parent]].add(("", child))
            elif child in place and parent not in place:
                outer[place[child]].add((parent, ""))
        return outer, sorted((place[p], place[c]) for p, c in edges if p in place and c in place)

    (our_outer, our_inner), (their_outer, their_inner) = links(wanted, ours), links(found, theirs)
    gains = np.reshape([len(a & b) for a in our_outer for b in their_outer], (len(ours), len(theirs)))
    if our_inner and their_inner:
        gains = _best_assignment(gains, list(product(our_inner, their_inner)))
    return {ours[t]: theirs[h] for t, h in zip(*linear_sum_assignment(gains, maximize=True), strict=True)}


def _best_assignment(gains: Any, links: list[tuple[tuple[int, int], tuple[int, int]]]) -> Any:
    """The best matching of rows to columns, as a 0-1 matrix, if each pair of edges laid together gains 1.

    This is a quadratic assignment problem, solved as an integer program with a variable for each pair.
    """
    from scipy.optimize import LinearConstraint, milp
    from scipy.sparse import dok_array

    limits.enforce(len(links), MOST_LATENT_LINKS, "pairs of a true and an estimated edge between latents")
    height, width = gains.shape
    rows: dict[tuple[object, ...], dict[int, int]] = defaultdict(dict)
    for t, h in np.ndindex(height, width):
        rows["true", t][t * width + h] = rows["found", h][t * width + h] = 1
    matching = len(rows)
    for index, (ours, theirs) in enumerate(links, gains.size):
        for end in (0, 1):
            rows[ours, end, theirs[end]] |= {index: 1, ours[end] * width + theirs[end]: -1}
    matrix = dok_array((len(rows), gains.size + len(links)))
    for row, entries in enumerate(rows.values()):
        matrix[row, list(entries)] = list(entries.values())
    costs = -np.concatenate([gains.ravel(), np.ones(len(links))])
    constraint = LinearConstraint(matrix, ub=np.arange(len(rows)) < matching)
    return milp(costs, constraints=constraint, integrality=1).x[: gains.size].reshape(gains.shape)
