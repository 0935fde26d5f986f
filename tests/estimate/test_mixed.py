import json

import numpy as np
import pytest

import theorycheck as tc
from tests.estimate.planted import as_array, draw, warned
from theorycheck.cli.main import main

BOTH = tc.parse(
    "H [latent]; T [measured]; I -> T [beta=0.8]; T -> Y [beta=0.6]; H -> T [beta=0.9]; H -> Y [beta=-1.3]"
)
SPARE = tc.parse("H [latent]; Z [measured]; H -> Z [beta=0.9]; H -> A [beta=0.8]; H -> B [beta=-0.7]")


@pytest.fixture(scope="module")
def columns():
    return draw(BOTH, 8000, "exponential")


@pytest.mark.parametrize("latents", [None, 1])
def test_a_confounded_and_mismeasured_treatment(columns, latents):
    result = tc.fit(columns, "mixed", measured=["T"], latents=latents)
    assert result.family == "mixed" and tc.score(result, BOTH).shd == 0 and not result.warnings
    ((low, high),) = result.effect("T", "Y").intervals
    assert low < 0.6 < high < low + 0.2
    assert tc.verify(json.loads(json.dumps(result.to_dict()))) and tc.parse(str(result)) == result.model
    assert "H1" in result._repr_mimebundle_()["text/html"]


def test_what_the_class_leaves_open_is_marked():
    bow = tc.parse(
        "H [latent]; X [measured]; X -> Y [beta=-0.6]; H -> X [beta=1]; H -> Y [beta=1.5]; X -> Z [beta=1]"
    )
    truth = tc.Model({**bow.edges, ("H", "Z"): -2}, measured=["X"], latent=["H"])
    result = tc.fit(draw(truth, 20_000, "exponential"), "mixed", measured=["X"])
    assert tc.score(result, truth).shd == 0 and result.dog.size == 2 and tc.verify(result.to_dict())
    assert ("X", "Y") in result.open_effects and all(edge.weight_open for edge in result.edges)


def test_a_new_centre_changes_the_weights_out_of_a_latent():
    truth = tc.parse(
        "H [latent]; X [measured]; Z [measured]; X -> Z [beta=0.9]; H -> X [beta=1]; H -> Z [beta=-2]; "
        "H -> Y [beta=1.5]"
    )
    result = tc.fit(draw(truth, 20_000, "exponential"), "mixed", measured=["X", "Z"], latents=1)
    assert tc.score(result, truth).shd == 0
    assert {edge.child for edge in result.edges if edge.parent == "H1" and edge.weight_open} == {"X", "Z"}
    saved = result.to_dict()
    assert tc.verify(saved)
    for edge in saved["edges"]:
        edited = [each | {"weight_open": each["weight_open"] != (each is edge)} for each in saved["edges"]]
        assert tc.verify(saved | {"edges": edited}).status == "fails"


def test_a_latent_that_can_be_a_leafs_noise_is_given_up_with_a_warning():
    result = tc.fit(draw(SPARE, 5000), "mixed", measured=["Z"], latents=1)
    assert set(result.model.edges) == {("Z", "A"), ("Z", "B")} and warned(result, "0 of the 1 latents")


def test_a_forbidden_edge_keeps_that_latent():
    result = tc.fit(draw(SPARE, 5000), "mixed", measured=["Z"], forbidden=[("Z", "A"), ("Z", "B")])
    assert tc.score(result, SPARE).shd == 0 and "the model itself is not a member" in str(result)
    assert tc.verify(result.to_dict())


def test_noise_that_follows_the_signal_is_allowed_for():
    data = draw(BOTH, 8000, spread=lambda signal: np.exp(0.25 * np.clip(signal, -3, 3)))
    result = tc.fit(data, "mixed", measured=["T"], latents=1)
    assert result.dependent_noise and len(result.latents) == 1 and tc.score(result, BOTH).f1 > 0.7


def test_the_estimator_and_the_command(columns, tmp_path, capsys):
    values, names = as_array(columns), list(columns)
    estimator = tc.SEMEstimator("mixed", measured=[names.index("T")], latents=1).fit(values)
    assert estimator.adjacency_matrix_[names.index("Y"), names.index("T")] == pytest.approx(0.6, abs=0.1)
    assert np.count_nonzero(estimator.latent_matrix_) == 2
    np.savetxt(path := tmp_path / "data.csv", values, delimiter=",", header=",".join(names), comments="")
    assert main(["fit", str(path), "--family", "mixed", "--measured", "T", "--latents", "1"]) == 0
    assert tc.score(tc.parse(capsys.readouterr().out), BOTH).shd == 0


def test_the_papers_pipeline_is_refused(columns):
    with pytest.raises(tc.TheoryCheckError, match="does not cover"):
        tc.fit(columns, "mixed", method="paper")
