import networkx as nx
import numpy as np
import pytest
import sympy
from scipy import stats

from theorycheck.core.errors import TheoryCheckError
from theorycheck.models.mixing import mixing_matrix
from theorycheck.models.model import Model, build_model
from theorycheck.simulate.random_models import random_model
from theorycheck.simulate.samples import perturbed_matrix, sample


def exact_overall(model, names):
    matrix = mixing_matrix(model, overall=True)
    return np.array([[float(matrix[name, column]) for column in matrix.columns] for name in names])


def sorted_columns(matrix):
    return np.array(sorted(np.round(matrix.T, 9).tolist()))


def test_measured_models_follow_the_protocol():
    models = [random_model(12, "me", extra_sources=3, random_state=seed) for seed in range(200)]
    leaf_kinds = []
    for model in models:
        parents = {parent for parent, _ in model.edges}
        assert sum(model.kinds[name] == "measured" for name in parents) == 3
        assert all(0.5 <= weight <= 1 for weight in model.edges.values())
        leaf_kinds += [kind == "measured" for name, kind in model.kinds.items() if name not in parents]
    assert np.mean([len(model.edges) for model in models]) == pytest.approx(66 * 2.5 / 11, rel=0.05)
    assert np.mean(leaf_kinds) == pytest.approx(0.5, abs=0.06)
    forward = [int(p[1:]) < int(c[1:]) for model in models for p, c in model.edges]
    assert np.mean(forward) == pytest.approx(0.5, abs=0.05)


def test_latents_are_roots_with_two_children_or_more():
    for seed in range(30):
        model = random_model(10, "ur", signed=True, random_state=seed)
        latents = [name for name, kind in model.kinds.items() if kind == "latent"]
        assert len(latents) == 2 and len(model.kinds) == 10
        assert all(sum(parent == h for parent, _ in model.edges) >= 2 for h in latents)
        assert not any(child in latents for _, child in model.edges)
    assert min(model.edges.values()) < 0 < max(model.edges.values())


@pytest.mark.parametrize("size", [3, 4, 10])
def test_mixed_models_have_both_kinds_and_no_u_leaf_that_could_replace_a_latent(size):
    for seed in range(40):
        model = random_model(size, "mixed", random_state=seed)
        graph = model.to_networkx()
        assert model.family == "mixed" and len(graph) == size
        for latent in (name for name, kind in model.kinds.items() if kind == "latent"):
            assert not graph.pred[latent] and len(graph[latent]) >= 2
            for leaf in (z for z in graph[latent] if model.kinds[z] == "measured" and not graph[z]):
                assert any(nx.ancestors(graph, leaf) - nx.ancestors(graph, v) for v in graph[latent])


def test_any_models_have_latents_with_parents_and_are_sampled_by_their_equations():
    models = [random_model(8, "any", random_state=seed) for seed in range(10)]
    assert any(model.kinds[p] == model.kinds[c] == "latent" for model in models for p, c in model.edges)
    for model in models:
        weights = nx.to_numpy_array(model.to_networkx())
        kinds = np.array(list(model.kinds.values()))
        total = np.linalg.inv(np.eye(8) - weights.T)[kinds != "latent"]
        inner = (kinds == "measured") & weights.any(1)
        expected = total @ total.T + np.diag(inner[kinds != "latent"])
        matrix = perturbed_matrix(model, 0).values
        assert np.allclose(matrix @ matrix.T, expected)


def test_a_loop_is_sampled_at_its_equilibrium():
    edges = {("I", "X"): 1, ("X", "Y"): 2, ("Y", "X"): -3, ("Y", "Z"): 4}
    kinds = dict.fromkeys("ZYXI", "observed")
    model = build_model(kinds, {edge: sympy.Integer(w) for edge, w in edges.items()}, feedback=True)
    for units in (False, True):
        data = sample(model, 20_000, random_units=units)
        noises = data.values @ (np.eye(4) - nx.to_numpy_array(data.model.to_networkx()))
        assert np.allclose(np.corrcoef(noises.T), np.eye(4), atol=0.03) and data.model.loops


def test_the_seed_fixes_everything():
    model = random_model(6, "me", random_state=4)
    assert model == random_model(6, "me", random_state=4) != random_model(6, "me", random_state=5)
    assert (sample(model, 9, random_state=1).values == sample(model, 9, random_state=1).values).all()
    assert (sample(model, 9, random_state=1).values != sample(model, 9, random_state=2).values).all()


@pytest.mark.parametrize("family", ["me", "ur", "mixed"])
def test_unperturbed_matrix_and_covariance_match_the_exact_mixing_matrix(family):
    model = random_model(7, family, signed=True, random_state=3)
    clean = perturbed_matrix(model, 0)
    exact = exact_overall(model, clean.names)
    assert np.allclose(sorted_columns(clean.values), sorted_columns(exact))
    assert np.allclose(np.cov(sample(model, 100_000).values.T), exact @ exact.T / 12, atol=0.01)
    assert sample(model).values.shape == (500 * exact.shape[1], len(clean.names))


def test_perturbation_hits_every_non_zero_entry_and_a_fifth_of_the_others():
    model = random_model(120, "me")
    clean = perturbed_matrix(model, 0).values
    noise = perturbed_matrix(model, 0.1).values - clean
    assert np.mean(noise[clean == 0] != 0) == pytest.approx(0.2, abs=0.015)
    assert np.var(noise[clean != 0]) == pytest.approx(1.2 * 0.01, rel=0.15)


@pytest.mark.parametrize(
    ("law", "kurtosis"), [("uniform", -1.2), ("laplace", 3), ("exponential", 6), ("gaussian", 0)]
)
def test_noise_laws(law, kurtosis):
    values = sample(Model(variables=["A"]), 300_000, noise=law).values[:, 0]
    assert (values.mean(), values.var()) == pytest.approx((0, 1 / 12), abs=0.002)
    assert stats.kurtosis(values) == pytest.approx(kurtosis, abs=0.4)


def test_hard_data_mix_laws_and_variances():
    values = sample(Model(variables=range(20)), 20_000, noise="mixed", unequal_variances=True).values
    assert min(stats.kurtosis(values)) < -1 and max(stats.kurtosis(values)) > 4
    assert 2 < values.std(0).max() / values.std(0).min() < 4.2


def test_the_truth_is_given_in_the_units_of_the_data():
    data = sample(Model({("A", "B"): 0.8}), 100_000, random_units=True, random_state=1)
    weight = float(data.model.edges["A", "B"])
    assert weight != pytest.approx(0.8, rel=0.2)
    assert np.polyfit(*data.values.T, 1)[0] == pytest.approx(weight, rel=0.02)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: random_model(0, "me"), "n must be"),
        (lambda: random_model(2, "mixed"), "two children"),
        (lambda: random_model(5, "mixed", extra_sources=0), "has a latent"),
        (lambda: random_model(4, "xx"), "family"),
        (lambda: random_model(4, "ur", extra_sources=3), "two children"),
        (lambda: random_model(30, "me", extra_sources=29), "non-leaves"),
        (lambda: random_model(4, "me", random_state=-1), "random_state"),
        (lambda: sample(Model([("A", "B")])), "needs numbers"),
        (lambda: sample(Model(variables="A"), noise="cauchy"), "noise law"),
        (lambda: sample(Model(variables="A"), 10**12), "limit"),
        (lambda: perturbed_matrix(Model(variables="A"), float("nan")), "d must be"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(TheoryCheckError, match=message):
        call()
