import itertools
import json

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from scipy.optimize import least_squares

import theorycheck as tc
from theorycheck.recovery import recover
from theorycheck.simulate.random_models import random_model
from theorycheck.simulate.samples import perturbed_matrix
from theorycheck.simulate.scores import score

families = st.sampled_from(["me", "ur"])
seeds = st.integers(0, 10**6)


def recovered(given, family, values=None, **options):
    values = given.values if values is None else values
    return recover(values, family, names=given.names, measured=given.measured, **options)


def float_weights(model):
    return {edge: float(weight) for edge, weight in model.edges.items()}


def wide_ranging_model():
    """100 variables, whose total effects run from under 1e-6 to over 30."""
    weights = float_weights(base := random_model(86, "me", signed=True, random_state=5))
    weights |= {(f"s{i}", f"s{i + 1}"): 0.19 for i in range(9)} | {("s0", "s2"): 0.03, ("s9", "X1"): 0.7}
    weights |= {(f"b{i}", f"b{i + 1}"): 3.2 for i in range(3)}
    measured = [name for name, kind in base.kinds.items() if kind == "measured"]
    return tc.Model(weights, variables=base.variables, measured=measured)


def test_a_noiseless_matrix_of_100_variables_with_tiny_and_large_effects_is_recovered_whole():
    model = wide_ranging_model()
    given = perturbed_matrix(model, 0)
    sizes = np.abs(given.values[given.values != 0])
    assert len(given.names) == 100 and sizes.min() < 1e-6 and sizes.max() > 30
    result = recovered(given, "me")
    assert (result.method, score(result.model, model).shd, result.warnings) == ("noiseless", 0, [])
    assert result.residual < 1e-13
    closest = next(m for m in tc.equivalence_class(model) if set(m.edges) == set(result.model.edges))
    assert float_weights(result.model) == pytest.approx(float_weights(closest), rel=1e-8)


def test_the_dust_that_inversion_leaves_is_not_read_as_edges():
    rng = np.random.default_rng(0)
    weights = np.tril(rng.uniform(0.3, 3, (60, 60)) * (rng.random((60, 60)) < 0.06), -1)
    order = rng.permutation(60)
    weights = weights[np.ix_(order, order)]
    matrix = np.linalg.inv(np.eye(60) - weights)
    assert ((matrix != 0) & (np.abs(matrix) < 1e-13)).any()
    wanted = {(str(p), str(c)): weights[c, p] for c, p in np.argwhere(weights)}
    assert float_weights(recover(matrix, "ur", names=range(60)).model) == pytest.approx(wanted)


@pytest.mark.parametrize("seed", range(6))
def test_round_off_is_found_whatever_the_scales_and_units(seed):
    rng = np.random.default_rng(seed)
    weights = np.tril(rng.uniform(0.05, 2, (100, 100)) * (rng.random((100, 100)) < 0.04), -1)
    order = rng.permutation(100)
    weights = weights[np.ix_(order, order)]
    units, scales = 10 ** rng.uniform(-3, 3, (2, 100))
    matrix = units[:, None] * np.linalg.inv(np.eye(100) - weights) * scales
    wanted = {(str(p), str(c)): weights[c, p] * units[c] / units[p] for c, p in np.argwhere(weights)}
    assert float_weights(recover(matrix, "ur", names=range(100)).model) == pytest.approx(wanted)


def test_an_edge_in_tiny_units_is_no_round_off():
    assert float_weights(recover([[1.0, 0.0], [1e-17, 1.0]], "ur").model) == {("X1", "X2"): 1e-17}


@settings(max_examples=60)
@given(families, st.integers(4, 14), seeds)
def test_a_noiseless_answer_depends_on_neither_scales_nor_units(family, size, seed):
    model = random_model(size, family, signed=True, random_state=seed)
    given, rng = perturbed_matrix(model, 0), np.random.default_rng(seed)
    height, width = given.values.shape
    units, scales = 10 ** rng.uniform(-7, 7, height), 10 ** rng.uniform(-7, 7, width)
    changed = (given.values * units[:, None] * scales * rng.choice([-1, 1], width))[:, rng.permutation(width)]
    plain, other = recovered(given, family), recovered(given, family, changed)
    assert score(plain.model, model).shd == 0 and set(plain.model.edges) == set(other.model.edges)
    unit = dict(zip(given.names, units, strict=True))
    for (parent, child), weight in float_weights(plain.model).items():
        if parent in unit:
            wanted = weight * unit[child] / unit[parent]
            assert float(other.model.edges[parent, child]) == pytest.approx(wanted, rel=1e-8)


@pytest.mark.parametrize("size", [3, 5, 8, 14])
def test_a_complete_graph_is_not_taken_for_a_noisy_chain(size):
    rng = np.random.default_rng(size)
    model = tc.Model({pair: rng.uniform(0.5, 1) for pair in itertools.combinations(range(size), 2)})
    result = recovered(perturbed_matrix(model, 0), "ur")
    assert set(result.model.edges) == set(model.edges) and "read as noiseless" in result.warnings[0]


@pytest.mark.parametrize(
    "spoil",
    [
        lambda values, rng: values.astype("f4"),
        lambda values, rng: values.round(2),
        lambda values, rng: values.round(5),
        lambda values, rng: values + 0.01 * rng.standard_normal(values.shape) * (values != 0),
        lambda values, rng: values + 1e-7 * rng.standard_normal(values.shape),
        lambda values, rng: 1e40 * (values + 0.01 * rng.standard_normal(values.shape)),
    ],
)
@pytest.mark.parametrize("family", ["me", "ur"])
def test_other_kinds_of_error(spoil, family):
    model = random_model(12, family, random_state=1)
    given = perturbed_matrix(model, 0)
    result = recovered(given, family, spoil(given.values, np.random.default_rng(0)))
    assert result.fits and score(result.model, model).shd == 0


@settings(max_examples=20)
@given(families, seeds)
def test_a_noisy_answer_depends_on_neither_the_order_nor_the_sign_of_columns(family, seed):
    given = perturbed_matrix(random_model(8, family, random_state=seed), 0.1, random_state=seed)
    rng, width = np.random.default_rng(seed), given.values.shape[1]
    changed = (given.values * rng.choice([-1, 1], width))[:, rng.permutation(width)]
    assert recovered(given, family, changed).model == recovered(given, family).model


@pytest.mark.parametrize("family", ["me", "ur"])
def test_the_penalised_fit_beats_the_papers_threshold_and_finds_the_noise_level(family):
    scores, levels = {"auto": [], "exhaustive": [], "aog": []}, []
    for seed in range(500, 512):
        model = random_model(10, family, random_state=seed)
        given = perturbed_matrix(model, 0.05, random_state=seed)
        for method, found in scores.items():
            result = recovered(given, family, method=method)
            found.append(score(result.model, model).f1)
            levels += [result.noise] if method == "auto" else []
    assert np.mean(scores["auto"]) > 0.95 > np.mean(scores["exhaustive"]) > 0.4
    assert np.mean(levels) == pytest.approx(0.05, rel=0.15)


def test_the_papers_search_beats_its_baseline_where_the_centre_matters():
    model = tc.parse("A -> B [beta=0.7]; B -> C [beta=0.9]; C -> D [beta=0.8]; A -> D [beta=0.6]")
    given = perturbed_matrix(tc.Model(model.edges, variables=list("DCBA"), measured=list("ABCD")), 0.001)
    sizes = [len(recovered(given, "me", method=method).model.edges) for method in ("exhaustive", "aog")]
    assert sizes == [4, 5]


def test_row_5_needs_two_swaps_under_noise_too():
    edges = dict(
        zip(["AB", "BC", "AD", "BD", "AE", "BE", "CE"], [0.9, 0.7, 0.5, 1, 0.8, 0.6, 0.9], strict=True)
    )
    for seed, order in enumerate(["ABCDE", "EDCBA", "ADEBC", "DAECB"] * 2):
        model = tc.Model({tuple(e): w for e, w in edges.items()}, variables=list(order), measured=list(order))
        result = recovered(perturbed_matrix(model, 0.002, random_state=seed), "me")
        assert set(result.model.edges) == set(model.edges)


def test_weights_and_standard_errors_match_a_general_optimiser():
    def mixing(p):
        a, b, h1, h2, h3, *scales = p
        effects = np.array([[1, 0, 0], [a, 1, 0], [a * b, b, 1]])
        return effects @ np.column_stack([np.diag(scales), [h1, h2, h3]])

    rng = np.random.default_rng(3)
    errors = rng.uniform(0.002, 0.02, (3, 4))
    truth = [0.8, -0.6, 0.5, 0.9, 0.7, 2, -1, 3]
    values = mixing(truth) + errors * rng.standard_normal((3, 4))
    fit = least_squares(lambda p: ((mixing(p) - values) / errors).ravel(), truth, xtol=1e-14)
    spreads = np.sqrt(np.diag(np.linalg.inv(fit.jac.T @ fit.jac)))
    result = recover(values, "ur", names=list("XYZ"), noise=errors)
    edges = [("X", "Y"), ("Y", "Z"), ("H1", "X"), ("H1", "Y"), ("H1", "Z")]
    assert float_weights(result.model) == pytest.approx(dict(zip(edges, fit.x, strict=False)), rel=1e-4)
    assert result.standard_errors == pytest.approx(dict(zip(edges, spreads, strict=False)), rel=1e-3)


def test_intervals_cover_the_true_weights():
    model, rng, covered = random_model(8, "ur", extra_sources=0, random_state=2), np.random.default_rng(0), []
    given = perturbed_matrix(model, 0)
    for _ in range(40):
        result = recovered(given, "ur", given.values + 0.03 * rng.standard_normal(given.values.shape))
        for edge, weight in float_weights(model).items():
            covered.append(abs(result.model.edges[edge] - weight) < 1.96 * result.standard_errors[edge])
    assert 0.9 < np.mean(list(map(bool, covered))) < 0.98


@pytest.mark.parametrize(("weight", "included"), [(0.033, False), (0.04, True)])
def test_a_weak_edge_is_a_close_call(weight, included):
    matrix = [[1, 0.001, -0.001], [0.8, 1, 0.001], [weight, 0.002, 1]]
    result = recover(matrix, "ur", names=list("ABC"), noise=0.01)
    assert (("A", "C") in result.model.edges) == included
    assert ("A", "C", included) in [(call.parent, call.child, call.included) for call in result.close_calls]
    assert tc.parse(str(result)) == result.model
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["close_calls"]


@pytest.mark.parametrize("law", ["normal", "uniform"])
@pytest.mark.parametrize(
    ("family", "width", "measured"), [("ur", 6, 0), ("ur", 8, 0), ("me", 8, 3), ("me", 7, 6)]
)
def test_a_dense_random_matrix_never_gets_a_confident_graph(law, family, width, measured):
    for seed in range(3):
        values = getattr(np.random.default_rng(seed), law)(size=(6, width))
        result = recover(values, family, names=range(6), measured=range(measured))
        assert not result.fits and result.sparsest.status == "undecided"
        assert f"residual {result.residual:.2g}" in result.warnings[0]


def test_a_stated_level_that_is_too_low_draws_a_warning():
    result = recovered(perturbed_matrix(random_model(10, "ur"), 0.05), "ur", noise=0.001)
    assert not result.fits and "times the stated noise" in result.warnings[0]


@pytest.mark.parametrize("edges", ["A->B B->C", "A->B B->C C->D B->D"])
@pytest.mark.parametrize("measured", ["A", "AD", "D"])
@pytest.mark.parametrize("overall", [True, False])
def test_noisy_w_me_is_told_from_the_overall_matrix(edges, measured, overall):
    structure = tc.parse(edges + " A->D")
    model = tc.Model(
        dict(zip(structure.edges, [0.9, 0.6, 0.8, 0.5, 0.7], strict=False)), measured=list(measured)
    )
    matrix = tc.mixing_matrix(model, overall=overall)
    values = np.array(matrix.matrix, dtype=float)
    values += 0.002 * np.random.default_rng(0).standard_normal(values.shape)
    result = recover(values, "me", names=matrix.rows, measured=list(measured))
    assert score(result.model, model).shd == 0
    assert any("W^ME" in warning for warning in result.warnings) != overall


@pytest.mark.parametrize("seed", [21, 26])
def test_stray_noise_that_leaves_the_matrix_triangular_is_still_noise(seed):
    model = random_model(10, "ur", random_state=seed)
    result = recovered(perturbed_matrix(model, 0.01, random_state=seed), "ur")
    assert (result.method, score(result.model, model).shd) == ("noisy", 0)


def test_a_noiseless_total_effect_that_cancels_keeps_its_edge():
    result = recover([[1.0, 0, 0], [0.5, 1, 0], [0, 0.8, 1]], "ur", names=list("ABC"))
    assert float_weights(result.model) == {("A", "B"): 0.5, ("B", "C"): 0.8, ("A", "C"): -0.4}


@pytest.mark.parametrize(
    ("family", "shape", "measured"),
    [("ur", (3, 4), 0), ("ur", (3, 5), 0), ("me", (3, 1), 3), ("me", (4, 2), 4), ("mixed", (3, 5), 3)],
)
def test_a_small_random_matrix_does_not_pass_as_fitting(family, shape, measured):
    for seed in range(12):
        values = np.random.default_rng(seed).uniform(size=shape)
        result = recover(values, family, names=range(shape[0]), measured=range(measured))
        assert not result.fits and result.warnings


def test_a_fit_with_no_degrees_of_freedom_is_no_evidence():
    for matrix, fits in (([[0.3], [0.7], [1.1]], False), ([[3], [7], [11]], True)):
        result = recover(matrix, "me", measured=["X1", "X2", "X3"])
        assert result.fits == fits and "no degrees of freedom" in result.warnings[-1]


@pytest.mark.parametrize(
    ("family", "options"),
    [("ur", {}), ("ur", {"noise": 0.01}), ("ur", {"method": "exhaustive"}), ("mixed", {"measured": ["X1"]})],
)
def test_a_column_of_noise_gives_no_latent(family, options):
    model = tc.parse("H [latent]; X1 -> X2 [beta=0.8]; H -> X2 [beta=0.9]; H -> X3 [beta=0.7]")
    clean = np.array([[0, 1, 0, 0, 0, 1], [0, 0.8, 1, 0, 0.9, 0], [0, 0, 0, 1, 0.7, 0]])
    values = (clean + 0.01 * np.random.default_rng(0).standard_normal((3, 6)))[:, : 5 + (family == "mixed")]
    result = recover(values, family, **options)
    assert result.model.variables == ("X1", "X2", "X3", "H1") and score(result, model).shd == 0
    assert "column 1 cannot be told from zeros" in result.warnings[0] and tc.verify(result.to_dict())


def test_a_variable_with_no_noise_of_its_own_does_not_fit_even_with_no_residual():
    assert not recover([[0.0, 1.0], [0.0, 2.0]], "me").fits


@pytest.mark.parametrize("width", [1, 2, 3])
def test_entries_that_overflow_in_units_of_their_errors_are_refused(width):
    with pytest.raises(tc.TheoryCheckError, match="broke down in floating point"):
        recover(np.full((2, width), 1e140), "me", measured=["X1"], noise=np.full((2, width), 1e-100))
