"""Faithfulness (a): no variable has a total effect of zero on a descendant."""

from collections.abc import Iterator
from itertools import islice

from theorycheck.algebra.genericity import possibly_related, residues
from theorycheck.algebra.weights import weight_text
from theorycheck.errors import LimitError, listed
from theorycheck.graphs.dag import Dag, bits
from theorycheck.models.effects import effects_on, paths, term_budget
from theorycheck.models.model import Model, graph_of, scope_of, vertex_of
from theorycheck.models.names import edge_text, name_text
from theorycheck.verdict import Verdict
from theorycheck.witnesses import make_witness

_LISTED_PATHS = 100
_CAUSES_AT_ONCE = 1024

Residues = dict[tuple[int, int], int]


def _edge_residues(model: Model, below: int) -> tuple[int, Residues]:
    prime, values = residues(model.edges.values(), below)
    pairs = ((vertex_of(model, parent), vertex_of(model, child)) for parent, child in model.edges)
    return prime, dict(zip(pairs, values, strict=True))


def _suspects(dag: Dag, prime: int, weights: Residues) -> Iterator[tuple[int, int]]:
    """The (cause, descendant) pairs whose total effect is zero modulo `prime`, which is under 2^31."""
    import numpy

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


def _effect_residue(dag: Dag, cause: int, outcome: int, prime: int, weights: Residues) -> int:
    effects = {cause: 1}
    for vertex in dag.between(cause, outcome)[1:]:
        terms = (weights[parent, vertex] * effects.get(parent, 0) for parent in bits(dag.parents[vertex]))
        effects[vertex] = sum(terms) % prime
    return effects[outcome]


def _failure(model: Model, cause: int, outcome: int) -> Verdict:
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
    return Verdict("fails", reason, scope_of(model), witness=witness)


def faithfulness_a(model: Model) -> Verdict:
    """Residues rule out nearly every pair; one that two primes leave is expanded exactly."""
    if possibly_related(model.edges):
        dag, budget = graph_of(model), term_budget()
        second_opinion = _edge_residues(model, 2**61)
        for cause, outcome in _suspects(dag, *_edge_residues(model, 2**31)):
            if _effect_residue(dag, cause, outcome, *second_opinion):
                continue
            try:
                _, (effect,) = effects_on(model, [cause], outcome, budget)
                if not effect:
                    return _failure(model, cause, outcome)
            except LimitError as error:
                pair = " on ".join(name_text(model.causal_order[vertex]) for vertex in (cause, outcome))
                reason = f"the effect of {pair} seems to be zero, but confirming it takes {error}"
                return Verdict("undecided", reason, scope_of(model))
    return Verdict("holds", "no total effect on a descendant is zero", scope_of(model))
