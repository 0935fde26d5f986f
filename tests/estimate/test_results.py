"""What the results of simulation, recovery and estimation say, and how they feed each other."""

import json
import pickle

import numpy as np
import pytest

import theorycheck as tc
from tests.estimate.planted import BLURRED

ASSUMPTION = "independent non-Gaussian noises"
MAKERS = {
    "fit": lambda: tc.fit(tc.sample(BLURRED, 4000), "me"),
    "exact": lambda: tc.recover(tc.mixing_matrix(BLURRED, overall=True), "me"),
    "noiseless": lambda: tc.recover(tc.perturbed_matrix(BLURRED, 0), "me"),
    "noisy": lambda: tc.recover(tc.perturbed_matrix(BLURRED, 0.01), "me"),
    "threshold": lambda: tc.recover(tc.perturbed_matrix(BLURRED, 0.001), "me", method="exhaustive"),
}


@pytest.mark.parametrize("kind", MAKERS)
def test_an_inferred_model_names_its_assumption_is_scored_and_pickles(kind):
    result = MAKERS[kind]()
    assert f"# assuming {ASSUMPTION}" in str(result) and tc.parse(str(result)) == result.model
    assert result.to_dict()["assumptions"][0] == ASSUMPTION
    assert kind != "fit" or "no hidden confounder" in result.assumptions[1]
    assert kind == "fit" or ASSUMPTION in result.unique.assumptions
    assert set(result.model.edges) == set(BLURRED.edges) and tc.score(result, BLURRED).f1 == 1
    assert pickle.loads(pickle.dumps(result)).to_dict() == result.to_dict()


def test_a_separation_has_json_and_names_its_assumption():
    found = tc.overcomplete_ica(tc.sample(BLURRED, 4000))
    data = json.loads(json.dumps(found.to_dict()))
    assert np.array_equal(data["matrix"], found.matrix) and data["sources"][-1] == "error(B)"
    assert data["assumptions"] == [ASSUMPTION] and ASSUMPTION in str(found)


def test_a_simulation_prints_briefly_and_its_json_is_whole():
    table = tc.sample(BLURRED, 2000)
    data = json.loads(json.dumps(table.to_dict()))
    assert np.array_equal(data["values"], table.values) and tc.parse(data["model"]) == BLURRED
    assert "2,000 rows" in str(table) and "measured: B" in str(table) and len(str(table)) < 500
    assert "4 variables and 5 sources" in repr(tc.perturbed_matrix(BLURRED, 0.1))


def test_a_score_has_json_and_takes_a_simulation_as_the_truth():
    data = tc.score([("A", "B"), ("B", "C")], tc.sample(BLURRED, 10)).to_dict()
    assert (data["shd"], data["missed"], data["extra"]) == (1, [{"parent": "B", "child": "D"}], [])


def test_numpy_integers_are_whole_numbers():
    one, six = np.int64(1), np.int32(6)
    truth = tc.random_model(six, "ur", extra_sources=one, random_state=one)
    table = tc.sample(truth, np.int64(600), random_state=one)
    assert truth == tc.random_model(6, "ur", extra_sources=1, random_state=1)
    assert len(tc.fit(table, "ur", latents=one, random_state=one, workers=one).latents) == 1
    assert tc.overcomplete_ica(table, sources=six).matrix.shape == (5, 6)


@pytest.mark.parametrize("option", ["unequal_variances", "random_units"])
def test_a_word_is_no_flag(option):
    with pytest.raises(tc.TheoryCheckError, match=f"{option} must be True or False"):
        tc.sample(BLURRED, **{option: "no"})
