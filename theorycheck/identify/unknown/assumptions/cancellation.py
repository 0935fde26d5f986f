"""Faithfulness (a): no variable has a total effect of zero on a descendant."""

from collections.abc import Iterator
from itertools import islice

from theorycheck.algebra.residues import CHANCE, Residues
from theorycheck.algebra.weights import weight_text
from theorycheck.core.errors import listed
from theorycheck.core.verdict import Verdict
from theorycheck.core.witnesses import make_witness
from theorycheck.graphs.dag import bits
from theorycheck.models.effects import paths
from theorycheck.models.model import Model, graph_of, scope_of, vertex_of
from theorycheck.models.names import edge_text, name_text
from theorycheck.models.vanishing import Sum, path_sums

_LISTED_PATHS = 100
_CAUSES_AT_ONCE = 1024

# Products of two residues must fit NumPy's 64-bit integers.
_SCREENING_BITS = 31


def _suspects(model: Model) -> Iterator[tuple[int, int]]:
    """The (cause, descendant) pairs whose total effect is zero modulo a small prime."""
    import numpy

    dag, residues = graph_of(model), Residues(model.edges.values(), _SCREENING_BITS)
    prime, edges = residues.prime, model.edges.items()
    weights = {(vertex_of(model, p), vertex_of(model, c)): residues.integer(w) for (p, c), w in edges}
    # A variable with one child cancels only where that child does.
    forks = [vertex for vertex, children in enumerate(dag.children) if children.bit_count() > 1]
    for start in range(0, len(forks), _CAUSES_AT_ONCE):
        causes = forks[start : start + _CAUSES_AT_ONCE]
        effects = numpy.zeros((len(dag), len(causes)), dtype=numpy.int64)
        effects[causes, range(len(causes))] = 1
        reached = effects.astype(bool)
        for vertex in range(causes[0], len(dag)):
            for parent in bits(dag.parents[vertex]):
                effects[vertex] = (effects[vertex] + weights[parent, vertex] * effects[parent]) % prime
                reached[vertex] |= reached[parent]
            # The nearest cause first, since it has the fewest paths to show.
            for column in numpy.flatnonzero(reached[vertex] & (effects[vertex] == 0))[::-1]:
                yield causes[column], vertex


def _failure(model: Model, cause: int, outcome: int, scope: str) -> Verdict:
    source, target = model.causal_order[cause], model.causal_order[outcome]
    count = graph_of(model).count_paths(cause, outcome)
    shown = list(islice(paths(model, source, target), _LISTED_PATHS))
    witness = make_witness(
        "cancellation",
        model,
        cause=source,
        outcome=target,
        path_count=count,
        paths=[list(path.variables) for path in shown],
        products=[weight_text(path.product) for path in shown],
    )
    some = listed([edge_text(*path.variables) for path in shown[:3]]) + (", ..." if count > 3 else "")
    reason = f"the {count:,} paths from {name_text(source)} to {name_text(target)} cancel: {some}"
    return Verdict("fails", reason, scope, witness=witness)


def faithfulness_a(model: Model) -> Verdict:
    """A small prime rules out nearly every pair at once, and the rest are tested one by one."""
    sums = path_sums(model)
    for cause, outcome in _suspects(model) if sums.can_cancel else ():
        if (found := sums.test(cause, outcome)) is not Sum.NOT_ZERO:
            return _failure(model, cause, outcome, scope_of(model) + f", {CHANCE}" * (found is not Sum.ZERO))
    return Verdict("holds", "no total effect on a descendant is zero", scope_of(model))
