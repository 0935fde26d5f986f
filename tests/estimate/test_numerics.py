"""The statistics and derivatives, against definitions written out directly."""

from itertools import permutations

import numpy as np
import pytest
from scipy import stats

from theorycheck.estimate.graph.disturbances import of_structure
from theorycheck.estimate.graph.weighted import WeightedGraph
from theorycheck.estimate.ica.rica import reconstruction_cost
from theorycheck.estimate.matching.criterion import strict_criterion
from theorycheck.estimate.matching.cumulants import Cumulants, take_cumulants
from theorycheck.estimate.matching.dependence import allow
from theorycheck.estimate.matching.mixtures import Mixture


def mixed(rows=400, size=4, seed=0):
    random = np.random.default_rng(seed)
    values = random.exponential(size=(rows, size + 1)) @ random.normal(size=(size + 1, size))
    return (values - values.mean(axis=0)) / values.std(axis=0)


def cumulant(columns, weights=None):
    def mean(*factors):
        return np.average(np.prod(factors, axis=0), weights=weights)

    centred = [column - mean(column) for column in columns]
    if len(centred) < 4:
        return mean(*centred)
    a, b, c, d = centred
    return mean(a, b, c, d) - mean(a, b) * mean(c, d) - mean(a, c) * mean(b, d) - mean(a, d) * mean(b, c)


def by_definition(cumulants, weights=None):
    y = cumulants.components
    return np.array([cumulant(y[index[index < len(y)]], weights) for index in cumulants.index])


def slopes(function, point, step=1e-6):
    shifts = step * np.eye(len(point))
    return np.array([(function(point + shift) - function(point - shift)) / (2 * step) for shift in shifts]).T


def structure(latent):
    random, nodes = np.random.default_rng(1), 4 + latent
    edges = np.tril(np.ones((nodes, nodes), dtype=bool), -1)
    edges[4:], edges[:3, 4:] = False, True
    errors = np.array([] if latent else [1], dtype=np.intp)
    return WeightedGraph(
        4, edges, edges * random.normal(size=edges.shape), errors, *random.uniform(0.5, 1, (3, 5))
    )


def test_the_statistics_are_the_sample_cumulants():
    cumulants = take_cumulants(mixed())
    assert len(cumulants.index) == 10 + 20 + 35
    assert cumulants.values == pytest.approx(by_definition(cumulants), abs=1e-9)


def test_their_covariance_is_that_of_each_rows_influence():
    cumulants = take_cumulants(mixed(rows=30, size=3))
    influence = 30 * slopes(lambda weights: by_definition(cumulants, weights), np.ones(30))
    assert cumulants.covariance == pytest.approx(influence @ influence.T / 30, abs=1e-5)


def test_the_covariance_for_independent_components_is_exact_on_a_product_grid():
    white = take_cumulants(mixed(rows=12, size=3))
    grid = np.array([axis.ravel() for axis in np.meshgrid(*white.components)])
    independent = Cumulants(np.eye(3), grid, white.index)
    assert white.covariance_if_independent() == pytest.approx(independent.covariance, abs=1e-8)


def test_the_number_of_statistics_grows_as_the_square_of_the_columns():
    assert len(take_cumulants(mixed(rows=100, size=20)).index) == 3 * 20 + 6 * 190 + 16 * 20


def test_a_mixture_has_the_cumulants_of_independent_sources_on_a_grid():
    random = np.random.default_rng(2)
    marginals = stats.zscore(random.exponential(size=(4, 6)), axis=1)
    columns = random.normal(size=(3, 4))
    grid = columns @ np.array([axis.ravel() for axis in np.meshgrid(*marginals)])
    cumulants = Cumulants(np.eye(3), grid, take_cumulants(mixed(size=3)).index)
    mixture = Mixture(cumulants, columns, stats.skew(marginals, axis=1), stats.kurtosis(marginals, axis=1))
    assert mixture.values == pytest.approx(by_definition(cumulants), abs=1e-8)


@pytest.mark.parametrize("kind", ["latent", "error", "free"])
def test_the_jacobians_match_finite_differences(kind):
    criterion = strict_criterion(take_cumulants(mixed()))
    start = structure(kind == "latent")
    if kind == "free":
        start = start.sources()
    exact = start.linearised(criterion).jacobian
    numeric = slopes(lambda point: start.at(point).linearised(criterion).residuals, start.parameters)
    assert exact == pytest.approx(numeric, abs=1e-7 * np.abs(exact).max())


def test_a_disturbance_is_the_symmetric_product_of_its_columns():
    cumulants, model = take_cumulants(mixed()), structure(False)
    terms = of_structure(cumulants, model)
    own, cause = (cumulants.basis @ model.mixing)[:, [1, 0]].T
    for name, factors in (("size", (0, 0, 1)), ("size²", (0, 0, 1, 1)), ("skew", (0, 0, 0, 1))):
        expected = [
            sum(
                np.prod([(own, cause)[factor][i] for factor, i in zip(order, index, strict=False)])
                for order in set(permutations(factors))
            )
            if sum(index < 4) == len(factors)
            else 0
            for index in cumulants.index
        ]
        family = list(terms.guesses).index((1, name))
        assert terms.patterns[:, terms.family == family].ravel() == pytest.approx(expected)


def test_an_allowance_inverts_the_sum_of_the_two_covariances():
    strict, model = strict_criterion(take_cumulants(mixed())), structure(True)
    terms = of_structure(strict.cumulants, model)
    chosen = dict.fromkeys(terms.guesses, 0.0) | {(1, "size"): 5.0, (3, "size²"): 5.0}
    whitener = allow(model.linearised(strict), terms, chosen, 0).criterion.whitener
    scaled = terms.patterns * np.sqrt(np.array(list(chosen.values()))[terms.family])
    covariance = np.linalg.inv((strict.whitener.T @ strict.whitener).toarray()) + scaled @ scaled.T
    assert whitener @ (whitener @ covariance).T == pytest.approx(np.eye(len(covariance)), abs=0.05)


def test_reconstruction_ica_has_the_published_cost_and_its_gradient():
    white, flat = mixed(rows=50, size=3), np.random.default_rng(0).normal(size=12)
    covariance = white.T @ white / 50

    def published(point):
        columns = point.reshape(3, 4)
        lost = white @ columns @ columns.T - white
        return (np.sum(lost**2) - np.sum(np.log(2 * np.cosh(2 * white @ columns))) / 2) / 50

    cost, gradient = reconstruction_cost(flat, white, covariance)
    assert cost == pytest.approx(published(flat))
    assert gradient == pytest.approx(slopes(published, flat), abs=1e-6)
