import random
from fractions import Fraction

import pytest

import theorycheck as tc
from tests.recovery.oracle import faithful_graphs, overall, scrambled, weighted


def directions(names, matrix):
    """The columns, each scaled to start at 1, as a set of (name, entry) pairs."""
    columns = [
        {name: x for name, x in sorted(zip(names, c, strict=True)) if x} for c in zip(*matrix, strict=True)
    ]
    return {frozenset((name, x / next(iter(c.values()))) for name, x in c.items()) for c in columns}


def latents_of(model):
    return [name for name, kind in model.kinds.items() if kind == "latent"]


def recovered_against_brute_force(model, rng):
    """The recovery of a scrambled matrix, which has that matrix and the fewest latents and edges."""
    names, measured, matrix = overall(model)
    result = tc.recover(scrambled(matrix, rng), "mixed", names=names, measured=measured)
    assert directions(names, matrix) == directions(names, overall(result.model)[2])
    errors = [[name == z for name in names] for z in measured]
    kept = [j for j, column in enumerate(zip(*matrix, strict=True)) if list(map(bool, column)) not in errors]
    pinned = {row for row, name in enumerate(names) if name not in measured}
    fewest, graphs = faithful_graphs([[row[j] for j in kept] for row in matrix], pinned)
    if fewest is None:
        assert result.sparsest.status == "undecided" and "cancels" in result.warnings[0] + result.warnings[1]
        return result
    assert (len(latents_of(result.model)), len(result.model.edges)) == (fewest, min(map(len, graphs)))
    assert result.sparsest.status == "holds"
    return result


def generic_weights(rng):
    return iter(lambda: Fraction(rng.randint(2, 10**6)), None)


def test_every_mixed_structure_of_four_variables():
    rng, structures = random.Random(0), list(tc.structures(4, "mixed"))
    assert len(structures) == 303
    for structure in structures:
        model = weighted(structure, generic_weights(rng))
        result = recovered_against_brute_force(model, rng)
        assert result.unique.status == "holds"
        if len(latents_of(result.model)) == len(latents_of(model)):
            assert tc.score(result, model).shd == 0


def dense_structure(rng):
    """A few centres, with u-leaves and latents that often join their groups."""
    centres, leaves = [f"c{i}" for i in range(rng.randint(2, 3))], [f"l{i}" for i in range(rng.randint(1, 2))]
    latents, chance = [f"H{i}" for i in range(rng.randint(1, 2))], rng.uniform(0.5, 0.9)
    order = [*latents, *centres, *leaves]
    edges = [
        (p, c) for i, p in enumerate(order) for c in order[i + 1 :] if p not in leaves and c not in latents
    ]
    return tc.Model(
        [edge for edge in edges if rng.random() < chance],
        variables=rng.sample(order, len(order)),
        measured=leaves + [name for name in centres if rng.random() < 0.8],
        latent=latents,
    )


@pytest.mark.parametrize("special", [False, True])
def test_dense_models_at_generic_weights_and_at_weights_that_cancel(special, count=80):
    rng, statuses = random.Random(1), set()
    for _ in range(count):
        weights = iter(lambda: rng.choice([-1, 1, 1, 2]), None) if special else generic_weights(rng)
        statuses.add(
            recovered_against_brute_force(weighted(dense_structure(rng), weights), rng).unique.status
        )
    assert statuses >= {"holds", "undecided"} if special else statuses == {"holds"}
