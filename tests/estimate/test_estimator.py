"""The scikit-learn-style estimator."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import theorycheck as tc
from tests.estimate.planted import BLURRED, INSTRUMENT, as_array, draw

COLUMNS = {name: draw(INSTRUMENT, 5000)[name] for name in ("Y", "I", "T")}


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_it_follows_lingams_conventions(frame):
    estimator = tc.SEMEstimator("ur").fit(frame(COLUMNS))
    assert estimator.adjacency_matrix_ == pytest.approx(
        np.array([[0, 0, 0.6], [0, 0, 0], [0, 0.8, 0]]), abs=0.08
    )
    assert estimator.latent_matrix_ == pytest.approx(np.array([[0.7], [0], [0.9]]), abs=0.1)
    assert estimator.causal_order_ == [1, 2, 0]
    assert (list(estimator.feature_names_in_), estimator.n_features_in_) == (["Y", "I", "T"], 3)
    assert pickle.loads(pickle.dumps(estimator)).result_.model == estimator.result_.model
    assert not hasattr(estimator.fit(as_array(COLUMNS)), "feature_names_in_")


def test_positions_name_the_columns_of_an_array():
    columns = draw(BLURRED)
    b, c, d = (list(columns).index(name) for name in "BCD")
    estimator = tc.SEMEstimator("me", measured=[b], required=[(c, d)]).fit(as_array(columns))
    assert estimator.adjacency_matrix_[c, b] == pytest.approx(0.7, abs=0.05)
    assert estimator.adjacency_matrix_[d, c] != 0


def test_scikit_learn_can_clone_and_chain_it():
    estimator = clone(tc.SEMEstimator(latents=0)).set_params(latents=1)
    assert repr(estimator) == "SEMEstimator(latents=1)"
    assert make_pipeline(StandardScaler(), estimator).fit(as_array(COLUMNS))[-1].causal_order_ == [1, 2, 0]
    with pytest.raises(tc.TheoryCheckError, match="did you mean 'latents'"):
        estimator.set_params(latent=2)
