import pytest

import theorycheck as tc


@pytest.mark.parametrize(("columns", "seed"), [(6, 30), (6, 112), (8, 83)])
def test_a_second_latent_is_neither_missed_nor_taken_for_dependent_noise(columns, seed):
    truth = tc.random_model(columns + 2, "ur", extra_sources=2, random_state=seed)
    table = tc.sample(truth, random_state=seed)
    result = tc.fit(table.values, "ur", names=table.names)
    assert (len(result.latents), result.dependent_noise) == (2, False)
    assert tc.score(result.model, truth).f1 == 1
