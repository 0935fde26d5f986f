"""How close an estimated graph is to the truth, up to the DOG class and the naming of latents."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from itertools import product
from typing import Any

from theorycheck.core import limits
from theorycheck.core.arguments import pairs
from theorycheck.core.errors import TheoryCheckError, listed, printable, quoted, unknown_name
from theorycheck.core.results import Json, Result, versioned
from theorycheck.graphs.dag import mask_of
from theorycheck.graphs.groupings import dog_centres
from theorycheck.models.constraints import Edge
from theorycheck.models.model import Model, expanded, graph_of, require_model
from theorycheck.models.names import edge_text, fresh_name
from theorycheck.models.roots import with_root_latents
from theorycheck.recovery.inferred import InferredModel
from theorycheck.simulate.samples import Simulated, of_kind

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

    def to_dict(self) -> Json:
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


def _read_estimate(estimate: Model | Iterable[Edge], truth: Model) -> tuple[set[Edge], tuple[str, ...]]:
    """The estimate's edges and latents."""
    shown = of_kind(truth, "observed", "measured")
    if isinstance(estimate, Model):
        estimate = expanded(estimate)
        edges, latents, names = set(estimate.edges), of_kind(estimate, "latent"), set(estimate.variables)
    else:
        edges = {(str(parent), str(child)) for parent, child in pairs(estimate, _ESTIMATE)}
        latents, names = (), {name for edge in edges for name in edge}
    if strangers := names.difference(shown, latents):
        raise unknown_name(min(strangers), shown, "variable of the estimate")
    if clashes := set(latents).intersection(shown):
        raise TheoryCheckError(f"{quoted(min(clashes))} is latent in the estimate but not in the truth")
    return edges, latents


def _places_in_class(truth: Model) -> dict[str, list[str]]:
    """For each variable that is not latent, those whose place it has in some member of the DOG class.

    Another centre gives the same graph with two names exchanged, and a trade of noises only renames latents.
    """
    places = {name: [name] for name in of_kind(truth, "observed", "measured")}
    # Beyond latent roots there is no class.
    if not truth.loops and all(child in places for _, child in truth.edges):
        dag, names = graph_of(truth), truth.causal_order
        measured = mask_of(vertex for vertex, name in enumerate(names) if truth.kinds[name] == "measured")
        for leaf, centre in dog_centres(dag, dag.sinks & measured).items():
            if measured >> centre & 1:
                places[names[leaf]].append(names[centre])
                places[names[centre]].append(names[leaf])
    return places


def _best_renaming(truth: Model, found: set[Edge], latents: tuple[str, ...]) -> dict[str, str]:
    """The choice of centres and the matching of latents with which most true edges are among those `found`.

    This is a quadratic assignment problem. As an integer program it has a 0-1 unknown for each (old name,
    new name), and one for each (true edge, edge found), which can be 1 only if both ends are so renamed.
    """
    from scipy.optimize import LinearConstraint, milp
    from scipy.sparse import coo_matrix

    places = _places_in_class(truth)
    inner = sum(places.keys().isdisjoint(edge) for edge in truth.edges)
    inner *= sum(places.keys().isdisjoint(edge) for edge in found)
    limits.enforce(inner, MOST_LATENT_LINKS, "pairs of a true and an estimated edge between latents")
    # Right edges come first. Reversed ones, which lower the SHD, break ties, and then names that are kept.
    gains: dict[tuple[Any, Any], float] = {(old, new): 0 for old in places for new in places[old]}
    constraints: dict[object, dict[Any, int]] = defaultdict(dict)
    for edge in truth.edges:
        for image in product(*(places.get(name, latents) for name in edge)):
            if image in found or image[::-1] in found:
                gains[edge, image] = len(truth.edges) + 1 if image in found else 1
                for renamed in zip(edge, image, strict=True):
                    gains[renamed] = 0
                    constraints[edge, renamed] |= {(edge, image): 1, renamed: -1}
    upper = [0] * len(constraints)
    for old, new in gains:
        if old in truth.kinds:
            gains[old, new] = (old == new) / (len(truth.kinds) + 1)
            constraints[old][old, new] = constraints["new", new][old, new] = 1
    if not gains:
        return {}
    upper += [1] * (len(constraints) - len(upper))
    # Only a latent can be left without a new name.
    lower = [1 if key in places else -1 for key in constraints]
    column = {unknown: index for index, unknown in enumerate(gains)}
    entries = ((i, column[key], x) for i, row in enumerate(constraints.values()) for key, x in row.items())
    *positions, values = zip(*entries, strict=True)
    solution = milp(
        [-gain for gain in gains.values()],
        constraints=LinearConstraint(coo_matrix((values, positions)), lower, upper),
        integrality=1,
        options={"mip_rel_gap": 0},
    )
    return {old: new for old, new in gains if old in truth.kinds and round(solution.x[column[old, new]])}


def _closest_edges(truth: Model, found: set[Edge], latents: tuple[str, ...]) -> set[Edge]:
    """The edges of the closest member of the true DOG class, with its latents named as the estimate's."""
    names = _best_renaming(truth, found, latents)
    spare = [name for name in latents if name not in names.values()]
    for name in truth.variables:
        if name not in names and spare:
            names[name] = spare.pop(0)
        elif name not in names and name in latents:
            # An unmatched true latent must not pass for the estimated one of the same name.
            names[name] = fresh_name(f"{name}'", latents + truth.variables)
    return {(names.get(parent, parent), names.get(child, child)) for parent, child in truth.edges}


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
    require_model(truth)
    truth = expanded(truth)
    found, latents = _read_estimate(estimate, truth)
    if not truth.loops and not any(child in latents for _, child in found):
        truth = with_root_latents(truth)
    wanted = _closest_edges(truth, found, latents)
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
