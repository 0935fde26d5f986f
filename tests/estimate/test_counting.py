"""The number of latents, on models whose number is known: neither too few nor too many."""

import numpy as np
import pytest

import theorycheck as tc
from tests.estimate.planted import draw

COLUMNS = "A -> B [beta=0.6]; B -> D [beta=0.5]; C; E"
FIRST = "G [latent]; G -> A [beta=0.9]; G -> B [beta=0.8]; G -> C [beta=-0.7]"
SECOND = "H [latent]; H -> C [beta=0.8]; H -> D [beta=0.9]; H -> E [beta=0.7]"


def planted(latents):
    return tc.parse("; ".join([COLUMNS, *[FIRST, SECOND][:latents]]))


def children_of_latents(model):
    latents = [name for name, kind in model.kinds.items() if kind == "latent"]
    return sorted(sorted(child for parent, child in model.edges if parent == name) for name in latents)


# The seeds are the first few, not chosen, so a pass is no luck of the draw.
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("latents", range(3))
def test_the_planted_latents_are_found_and_no_others(latents, seed):
    truth = planted(latents)
    result = tc.fit(draw(truth, 4000, seed=seed), "ur")
    assert children_of_latents(result.model) == children_of_latents(truth)
    assert not result.dependent_noise


@pytest.mark.parametrize("seed", range(2))
def test_dependent_noise_is_not_taken_for_a_latent(seed):
    columns = draw(planted(0), 6000, seed=seed, spread=lambda signal: np.exp(0.3 * signal))
    result = tc.fit(columns, "ur")
    assert (result.latents, result.dependent_noise) == ((), True)


# These are chosen: a weak second latent that placing one beside the best smaller graph can miss.
@pytest.mark.parametrize(("columns", "seed"), [(6, 30), (6, 112), (8, 83)])
def test_a_second_latent_is_neither_missed_nor_taken_for_dependent_noise(columns, seed):
    truth = tc.random_model(columns + 2, "ur", extra_sources=2, random_state=seed)
    result = tc.fit(tc.sample(truth, random_state=seed), "ur")
    assert (len(result.latents), result.dependent_noise) == (2, False)
    assert tc.score(result.model, truth).f1 == 1
