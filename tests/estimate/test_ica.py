"""Overcomplete ICA returns planted mixing matrices, which `recover` turns into the planted models."""

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

import theorycheck as tc
from tests.estimate.planted import BLURRED, INSTRUMENT, LAWS, draw, warned

MIXING = np.array([[1.0, 0.2, -0.5, 0.8], [30, 90, 20, -70], [-0.3, 0.1, 0.9, 0.7]])


@pytest.mark.parametrize(
    "laws", [["uniform"] * 4, ["exponential"] * 4, ["uniform", "laplace", "exponential", "uniform"]]
)
def test_a_dense_matrix_and_its_number_of_sources_are_found(laws):
    random = np.random.default_rng(0)
    found = tc.overcomplete_ica(np.column_stack([LAWS[law](random, 30_000) for law in laws]) @ MIXING.T)
    assert found.matrix.shape == (3, 4)
    units = np.linalg.norm(MIXING, axis=1, keepdims=True)
    overlap = (MIXING / units).T @ (found.matrix / units) / np.linalg.norm(found.matrix / units, axis=0)
    true, match = linear_sum_assignment(np.abs(overlap), maximize=True)
    gaps = np.abs(found.matrix[:, match] * np.sign(overlap[true, match]) - MIXING)
    assert (gaps / units).max() < 0.06
    assert 0.4 < np.sqrt(np.mean((gaps / found.standard_errors[:, match]) ** 2)) < 2
    assert list(found.kurtosis[match] < 0) == [law == "uniform" for law in laws]


def test_error_columns_are_exactly_one_hot_and_last():
    found = tc.overcomplete_ica(draw(BLURRED, 8000), measured=["D", "B"])
    assert found.measured == tuple(name for name in found.names if name in "BD")
    for column, name in zip(found.matrix.T[-2:], found.measured, strict=True):
        assert list(column != 0) == [other == name for other in found.names]
    assert found.matrix[found.names.index("B"), -2] == pytest.approx(0.7, abs=0.05)
    assert "error(B)" in str(found)


@pytest.mark.parametrize(("model", "family", "measured"), [(INSTRUMENT, "ur", []), (BLURRED, "me", ["B"])])
def test_the_result_goes_into_recover(model, family, measured):
    found = tc.overcomplete_ica(draw(model, 20_000, "exponential"), measured=measured)
    assert tc.score(tc.recover(found, family).model, model).f1 == 1


def test_dependent_noise_and_gaussian_data_draw_warnings():
    dependent = draw(INSTRUMENT, 6000, spread=lambda signal: np.exp(0.3 * signal))
    assert warned(tc.overcomplete_ica(dependent, sources=4), "not independent")
    assert warned(tc.overcomplete_ica(draw(INSTRUMENT, law="gaussian")), "look Gaussian")


@pytest.mark.parametrize(("sources", "measured"), [(2, []), (9, []), (5, ["T"]), (3, ["I", "T", "Y"])])
def test_an_impossible_number_of_sources_is_refused(sources, measured):
    with pytest.raises(tc.TheoryCheckError, match=f"sources is {sources}, but 3 columns"):
        tc.overcomplete_ica(draw(INSTRUMENT), sources=sources, measured=measured)
