"""Hypothesis strategies for structures and weighted models: `pip install 'theorycheck[strategies]'`.

Each variable, edge and mark is a choice of its own, so shrinking removes them one at a time.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from itertools import combinations

import sympy

from theorycheck.core import limits
from theorycheck.core.arguments import SearchFamily, Whole, require_choice, whole_number
from theorycheck.core.errors import TheoryCheckError
from theorycheck.core.witnesses import Part
from theorycheck.graphs.dag import mask_of
from theorycheck.identify.dispatch import check
from theorycheck.identify.unknown.exceptions import PartName, exceptions, parts_named
from theorycheck.models.loops import SingularLoop
from theorycheck.models.model import Model
from theorycheck.search.catalogue import (
    FAMILIES,
    Structure,
    StructureFilter,
    require_faithfulness,
    shards_by_edges,
)

try:
    from hypothesis import reject, strategies as _st
except ImportError:
    raise ImportError(
        "theorycheck.strategies needs Hypothesis: pip install 'theorycheck[strategies]'"
    ) from None

__all__ = ["faithful_models", "generic_models", "structures", "unfaithful_models"]

_SMALL = tuple(map(sympy.Rational, ("1", "-1", "2", "-2", "3", "1/2", "-3/2")))
# Each edge picks from this many primes of its own, so that no two edges share a weight.
_PRIME_STRIDE = 8
# The 26th prime is 101: none is small enough for a coincidence.
_FIRST_PRIME = 26
# Each part of faithfulness can fail alone on this many variables.
_LARGEST_MOTIF = 4
# A draw whose faithfulness takes longer to settle is replaced, so that examples stay quick.
_STEPS = 50_000
_LARGEST_SEED = 999
_MOST_VARIABLES = 30


def _skeletons(family: SearchFamily, min_nodes: Whole, max_nodes: Whole) -> _st.SearchStrategy[Structure]:
    require_choice(family, SearchFamily, "family")
    least = max(whole_number(min_nodes, "min_nodes", 1), FAMILIES[family].fewest_variables)
    most = whole_number(max_nodes, "max_nodes", least)
    limits.enforce(most, _MOST_VARIABLES, "variables for a strategy")
    return _skeleton(family, least, most)


@_st.composite
def _skeleton(draw: _st.DrawFn, family: SearchFamily, least: int, most: int) -> Structure:
    # Every slot draws all of its choices, used or not, so that changing one never shifts the others.
    slots, rules = range(most), FAMILIES[family]
    kept = [slot for slot in slots if draw(_st.integers(0, 3))]
    marks = [draw(_st.integers(0, 3)) >= 4 - rules.marked_quarters for _ in slots]
    hidden = [rules.latents_beside is not None and draw(_st.integers(0, 3)) == 3 for _ in slots]
    joined = [[draw(_st.booleans()) for _ in range(most if rules.has_loops else slot)] for slot in slots]
    confounded = [pair for pair in combinations(slots, 2) if rules.has_arcs and draw(_st.booleans())]
    spare = [slot for slot in slots if slot not in kept]
    kept = sorted(kept + spare[: max(0, least - len(kept))])
    parents = tuple(mask_of(v for v, p in enumerate(kept) if any(joined[slot][p : p + 1])) for slot in kept)
    arcs = tuple(mask_of(map(kept.index, pair)) for pair in confounded if set(pair) <= set(kept))
    marked, latent = (mask_of(v for v, slot in enumerate(kept) if has[slot]) for has in (marks, hidden))
    return Structure(family, parents, marked, latent, arcs).legal()


def _is_faithful(model: Model) -> bool:
    if model.loops:
        # Faithfulness is not defined, so there is nothing to violate.
        return True
    report = check(model, budget=_STEPS)
    # Faithfulness (b) is not defined for measured variables and latents together.
    return report.faithfulness_a.status == "holds" and (
        report.family == "mixed" or report.faithfulness_b.status == "holds"
    )


@_st.composite
def _weighted(draw: _st.DrawFn, skeletons: _st.SearchStrategy[Structure], small: bool) -> Model:
    structure = draw(skeletons)
    picks = [draw(_st.integers(0, 2 * _PRIME_STRIDE - 1)) for _ in structure.pairs]
    if small and _is_faithful(model := structure.model([_SMALL[pick % len(_SMALL)] for pick in picks])):
        return model
    primes = [
        sympy.Integer(sympy.sieve[_FIRST_PRIME + _PRIME_STRIDE * edge + pick // 2]) * (-1) ** pick
        for edge, pick in enumerate(picks)
    ]
    try:
        return structure.model(primes)
    except SingularLoop:
        reject()


def structures(
    family: SearchFamily = "me", *, min_nodes: Whole = 1, max_nodes: Whole = 6
) -> _st.SearchStrategy[Model]:
    """Models with a symbol of its own on each edge.

    Parameters
    ----------
    family : {"me", "me-all", "ur", "mixed", "any", "admg", "dmg"}
        SEM-MEs with any or all variables measured, SEM-URs, both kinds with latent roots, or any DAG; or
        observed variables with `<->`, and in "dmg" with loops too.
    min_nodes, max_nodes : int
        The range of the number of variables, latents included.

    Examples
    --------
    >>> from hypothesis import find
    >>> from theorycheck import strategies
    >>> len(find(strategies.structures("ur", max_nodes=3), lambda model: model.edges).symbols)
    1
    """
    return _skeletons(family, min_nodes, max_nodes).map(Structure.model)


def generic_models(
    family: SearchFamily = "me", *, min_nodes: Whole = 1, max_nodes: Whole = 6
) -> _st.SearchStrategy[Model]:
    """Faithful models whose weights are unrelated numbers: distinct primes over 100, of either sign.

    Parameters
    ----------
    family : {"me", "me-all", "ur", "mixed", "any", "admg", "dmg"}
        SEM-MEs with any or all variables measured, SEM-URs, both kinds with latent roots, or any DAG; or
        observed variables with `<->`, and in "dmg" with loops too.
    min_nodes, max_nodes : int
        The range of the number of variables, latents included.

    Examples
    --------
    >>> from hypothesis import find
    >>> from theorycheck import strategies
    >>> list(find(strategies.generic_models(max_nodes=2), lambda model: model.edges).edges.values())
    [101]
    """
    return _weighted(_skeletons(family, min_nodes, max_nodes), False).filter(_is_faithful)


def faithful_models(
    family: SearchFamily = "me", *, min_nodes: Whole = 1, max_nodes: Whole = 6
) -> _st.SearchStrategy[Model]:
    """Faithful models, with small and often equal weights wherever those are faithful.

    Parameters
    ----------
    family : {"me", "me-all", "ur", "mixed", "any"}
        SEM-MEs with any or all variables measured, SEM-URs, both kinds with latent roots, or any DAG.
    min_nodes, max_nodes : int
        The range of the number of variables, latents included.

    Examples
    --------
    >>> from hypothesis import find
    >>> from theorycheck import strategies
    >>> list(find(strategies.faithful_models(max_nodes=2), lambda model: model.edges).edges.values())
    [1]
    """
    skeletons = _skeletons(family, min_nodes, max_nodes)
    require_faithfulness(family)
    return _weighted(skeletons, True).filter(_is_faithful)


def _tuned(structure: Structure, violated: frozenset[Part], kept: frozenset[Part], seed: int) -> Model | None:
    with suppress(TheoryCheckError):
        found = exceptions(structure.model(), budget=_STEPS)
        return found.model_violating(sorted(violated), satisfying=sorted(kept), seed=seed)
    return None


@cache
def _smallest_unfaithful(family: SearchFamily, violated: frozenset[Part], kept: frozenset[Part]) -> Structure:
    for shard in shards_by_edges(1, _LARGEST_MOTIF, family):
        for structure in StructureFilter(family).structures(shard):
            if _tuned(structure, violated, kept, 0) is not None:
                return structure
    raise TheoryCheckError("name a part to violate that is not also to be satisfied")


def _repairs(drawn: Structure, motif: Structure) -> Iterator[Structure]:
    """`drawn`, and then `drawn` with `motif` in place of its last variables, and ever less of the rest."""
    yield drawn
    start = max(0, len(drawn.parents) - len(motif.parents))
    earlier = (1 << start) - 1
    marked = drawn.marked & earlier | motif.marked << start
    latent = drawn.latent & earlier | motif.latent << start
    into = [*drawn.parents[start:], *[0] * len(motif.parents)]
    for keep in (earlier, 0):
        last = [mask << start | into[vertex] & keep for vertex, mask in enumerate(motif.parents)]
        yield Structure(drawn.family, (*drawn.parents[:start], *last), marked, latent).legal()
    # The other marks may have made the model mixed, where (b) is not defined.
    yield Structure(drawn.family, (*[0] * start, *last), motif.marked << start, motif.latent << start).legal()


def unfaithful_models(
    family: SearchFamily = "me",
    *,
    min_nodes: Whole = 1,
    max_nodes: Whole = 6,
    violating: PartName | Iterable[PartName] = ("a", "b"),
    satisfying: PartName | Iterable[PartName] = (),
) -> _st.SearchStrategy[Model]:
    """Models at exact non-zero weights that violate a part of faithfulness.

    Parameters
    ----------
    family : {"me", "me-all", "ur", "mixed", "any"}
        SEM-MEs with any or all variables measured, SEM-URs, both kinds with latent roots, or any DAG.
    min_nodes, max_nodes : int
        The range of the number of variables, latents included.
    violating : {"a", "b", "b1", "b2"}, or several
        One of these parts fails; "b" is both of its halves.
    satisfying : {"a", "b", "b1", "b2"}, or several
        All of these hold.

    Examples
    --------
    >>> from hypothesis import find
    >>> from theorycheck import strategies
    >>> model = find(strategies.unfaithful_models(max_nodes=3, violating="a"), lambda model: True)
    >>> tc.check(model).faithfulness_a.status
    'fails'
    """
    skeletons = _skeletons(family, min_nodes, max_nodes)
    require_faithfulness(family)
    kept = parts_named(satisfying, "part to satisfy")
    violated = parts_named(violating, "part to violate") - kept
    if FAMILIES[family].needs_both and violated:
        if kept or "a" not in violated:
            raise TheoryCheckError("only faithfulness (a) is defined for a mixed model")
        violated &= {"a"}
    motif = _smallest_unfaithful(family, violated, kept)
    if len(motif.parents) > int(max_nodes):
        raise TheoryCheckError(f"such a model needs max_nodes of at least {len(motif.parents)}")

    def tune(drawn: Structure, part: Part, seed: int) -> Model:
        # One part comes first, or (a), which any dense graph can violate, would crowd out the rest.
        attempts = ((s, parts) for s in _repairs(drawn, motif) for parts in (frozenset([part]), violated))
        return next(filter(None, (_tuned(structure, parts, kept, seed) for structure, parts in attempts)))

    return _st.builds(tune, skeletons, _st.sampled_from(sorted(violated)), _st.integers(0, _LARGEST_SEED))
