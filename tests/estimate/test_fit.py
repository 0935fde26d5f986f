"""The default estimator finds planted models, and says how far to trust them."""

import json
import os
import pickle
import subprocess
import sys
from itertools import product

import numpy as np
import pytest

import theorycheck as tc
from tests.estimate.planted import BLURRED, BOW, CHAIN, INSTRUMENT, as_array, covers, draw, warned
from theorycheck.formats.tables.samples import read_table


def edges_of(result):
    return {(edge.parent, edge.child): edge for edge in result.edges}


@pytest.mark.parametrize("law", ["uniform", "exponential"])
def test_a_latent_and_the_weights_are_found(law):
    result = tc.fit(draw(INSTRUMENT, 6000, law), "ur")
    weights = {edge: float(weight) for edge, weight in result.model.edges.items()}
    planted = {("I", "T"): 0.8, ("T", "Y"): 0.6, ("H1", "T"): 0.9, ("H1", "Y"): 0.7}
    assert weights == pytest.approx(planted, abs=0.12)
    assert (result.latents, result.open_effects) == (("H1",), ())
    # Of such tables about a third have alternatives, but nothing else is in doubt.
    assert len(result.warnings) == bool(result.alternatives) and covers(result.effect("T", "Y"), 0.6)


@pytest.mark.parametrize("law", ["uniform", "laplace", "exponential"])
def test_measurement_error_does_not_shrink_the_weights(law):
    result = tc.fit(draw(BLURRED, 5000, law), "me", measured=["B"])
    assert result.model.kinds == BLURRED.kinds
    weights = {edge: float(weight) for edge, weight in result.model.edges.items()}
    assert weights == pytest.approx({("A", "B"): 0.9, ("B", "C"): 0.7, ("B", "D"): -0.8}, abs=0.05)
    assert result.warnings == []


@pytest.mark.parametrize(("family", "seed"), list(product(("me", "ur"), (1, 2))))
def test_random_models_of_the_authors_protocol(family, seed):
    table = tc.sample(tc.random_model(8, family, extra_sources=seed, random_state=seed), random_state=seed)
    result = tc.fit(table.values, family, names=table.names, measured=table.measured)
    assert tc.score(result.model, table.model).f1 >= 0.9


def test_every_column_may_be_measured():
    truth = tc.parse("A -> B [beta=0.9]; A -> C [beta=0.8]; B -> C [beta=0.7]", measured=["A", "B", "C"])
    result = tc.fit(draw(truth, 8000), "me", measured=["A", "B", "C"])
    assert tc.score(result.model, truth).f1 == 1


def test_no_latent_is_invented_and_independent_columns_have_no_edge():
    assert set(tc.fit(draw(CHAIN), "ur").model.edges) == set(CHAIN.edges)
    empty = tc.fit(np.random.default_rng(0).random((3000, 3)), "ur")
    assert (empty.model.variables, empty.edges) == (("X1", "X2", "X3"), ())


def test_a_latent_that_is_only_asked_for_draws_a_warning():
    result = tc.fit(draw(CHAIN), "ur", latents=1)
    assert result.latents == ("H1",)
    assert warned(result, "no sign of the latent 'H1'")
    assert tc.fit(draw(INSTRUMENT), "ur", latents=1).warnings == []


def test_a_latent_does_not_take_a_columns_name():
    columns = dict(zip(["H1", "T", "Y"], draw(INSTRUMENT).values(), strict=True))
    assert tc.fit(columns, "ur").latents == ("H1_2",)


@pytest.mark.parametrize(("model", "family", "measured"), [(BOW, "ur", []), (BLURRED, "me", ["B", "C", "D"])])
def test_order_units_and_offsets_change_only_the_units(model, family, measured):
    columns = draw(model)
    units = dict(zip(columns, [-1e-4, 3e5, 7.0, -0.3], strict=False))
    changed = {name: units[name] * (columns[name] + 1000) for name in reversed(columns)}
    before, after = (edges_of(tc.fit(table, family, measured=measured)) for table in (columns, changed))
    assert set(before) == set(after)
    for (parent, child), edge in before.items():
        factor = abs(units[child] / units.get(parent, 1))
        assert abs(after[parent, child].weight) == pytest.approx(abs(edge.weight) * factor, rel=1e-4)
        assert after[parent, child].standard_error == pytest.approx(edge.standard_error * factor, rel=1e-4)
        if parent in units:
            assert after[parent, child].weight * edge.weight * units[child] * units[parent] > 0


def test_another_process_gives_the_same_result():
    program = (
        "import json, theorycheck as tc; from tests.estimate.planted import *;"
        "print(json.dumps(tc.fit(draw(INSTRUMENT), 'ur', random_state=7).to_dict()))"
    )
    settings = {"PYTHONHASHSEED": "123", "OPENBLAS_NUM_THREADS": "2", "PYTHONPATH": os.pathsep.join(sys.path)}
    run = subprocess.run(
        [sys.executable, "-c", program], env=os.environ | settings, capture_output=True, check=True
    )
    assert json.loads(run.stdout) == tc.fit(draw(INSTRUMENT), "ur", random_state=7).to_dict()


@pytest.mark.parametrize("clustered", [False, True])
def test_outlying_rows_are_left_out_and_reported(clustered):
    columns = draw(BLURRED)
    values = as_array(columns)
    values[:90] += [15, -15, 15, 15] if clustered else np.random.default_rng(0).choice([-20, 20], (90, 4))
    options = {"names": list(columns), "measured": ["B"]}
    result = tc.fit(values, "me", **options)
    assert set(result.model.edges) == set(BLURRED.edges)
    assert (result.outlying_rows, result.rows) == (tuple(range(90)), 2910)
    assert warned(result, "left out 90 of 3,000 rows")


def test_trimming_can_be_turned_off():
    values = as_array(draw(CHAIN))
    values[0, 0] = 30
    assert [tc.fit(values, "ur", latents=0, trim=trim).rows for trim in (True, False)] == [2999, 3000]


def test_a_rare_binary_cause_is_not_trimmed_away():
    random = np.random.default_rng(0)
    cause = (random.random(3000) < 0.01).astype(float)
    result = tc.fit({"dose": cause, "effect": 3 * cause + random.random(3000)}, "ur")
    assert (set(result.model.edges), result.rows) == ({("dose", "effect")}, 3000)


@pytest.mark.parametrize(("model", "family", "measured"), [(INSTRUMENT, "ur", []), (BLURRED, "me", ["B"])])
def test_noise_that_grows_with_the_signal_is_allowed_for(model, family, measured):
    columns = draw(model, 8000, spread=lambda signal: np.exp(0.25 * signal))
    result = tc.fit(columns, family, measured=measured, latents=int(family == "ur"))
    assert tc.score(result.model, model).f1 == 1
    assert result.dependent_noise
    assert warned(result, "not independent")


def test_forbidden_and_required_edges_are_obeyed():
    columns = draw(CHAIN)
    assert ("A", "B") not in tc.fit(columns, "ur", latents=0, forbidden=[("A", "B")]).model.edges
    assert set(tc.fit(columns, "ur", required=[("A", "C")]).model.edges) == {*CHAIN.edges, ("A", "C")}
    against = tc.fit(columns, "ur", latents=0, required=[("C", "A")])
    assert ("C", "A") in against.model.edges
    assert warned(against, "fits badly")


def test_knowledge_picks_a_member_of_the_class():
    truth = tc.parse("A -> B [beta=0.9]", measured=["A", "B"])
    for edge in (("A", "B"), ("B", "A")):
        for knowledge in ({"required": [edge]}, {"forbidden": [edge[::-1]]}):
            result = tc.fit(draw(truth), "me", measured=["A", "B"], **knowledge)
            assert all(set(each.model.edges) == {edge} for each in (result, *result.alternatives))
            assert result.dog.size == 1 and not warned(result, "fits badly")


def test_what_the_class_leaves_open_is_marked():
    bow = tc.fit(draw(BOW, 8000, "exponential"), "ur", latents=1)
    edge = edges_of(bow)["X", "Y"]
    assert (bow.dog.size, edge.edge_open, edge.weight_open, bow.open_effects) == (
        2,
        False,
        True,
        (("X", "Y"),),
    )
    assert sorted(map(float, bow.effect("X", "Y").values)) == pytest.approx([-0.6, 0.9], abs=0.1)
    assert "  weight\n" in str(bow) and "What is open differs" in str(bow)
    pair = tc.fit(draw(tc.parse("A -> B [beta=0.9]", measured=["A", "B"])), "me", measured=["A", "B"])
    assert pair.edges[0].edge_open
    assert set(pair.open_effects) == {("A", "B"), ("B", "A")}


def test_standard_errors_match_the_spread_over_samples():
    fits = [tc.fit(draw(BLURRED, 1500, seed=seed), "me", measured=["B"]) for seed in range(40)]
    scores = [
        (edges_of(result)[edge].weight - float(weight)) / edges_of(result)[edge].standard_error
        for result in fits
        for edge, weight in BLURRED.edges.items()
    ]
    assert 0.8 < np.sqrt(np.mean(np.square(scores))) < 1.25
    assert 0.3 < np.mean([result.test.p_value for result in fits]) < 0.7


def test_ignored_measurement_error_fails_the_test_of_fit():
    result = tc.fit(draw(BLURRED, 6000), "me")
    assert warned(result, "fits badly")
    assert warned(result, "no column is marked as measured")


@pytest.mark.parametrize(("rows", "method"), [(60, "cumulant"), (4000, "cumulant"), (1000, "paper")])
def test_gaussian_data_draw_a_warning_that_names_the_columns(rows, method):
    result = tc.fit(draw(CHAIN, rows, "gaussian"), "ur", method=method)
    assert warned(result, "look Gaussian in every column ('A', 'B', 'C')")
    assert warned(result, "too few rows") == (rows == 60)


def test_two_gaussian_noises_among_others_are_named():
    columns = draw(CHAIN, law="gaussian") | {"U": np.random.default_rng(1).random(3000)}
    del columns["C"]
    assert warned(tc.fit(columns, "ur"), "the noises of 'A', 'B' look Gaussian")


def test_the_result_prints_parses_and_pickles():
    result = tc.fit(draw(INSTRUMENT), "ur")
    assert tc.parse(str(result)) == result.model
    data = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert pickle.loads(pickle.dumps(result)).to_dict() == data
    mixing = result.mixing_matrix
    assert float(mixing["Y", "I"]) == pytest.approx(0.48, abs=0.05)
    assert np.shape(data["mixing_matrix"]["matrix"]) == (3, 4)


def test_bootstrap_frequencies_are_the_same_on_two_workers(capsys):
    columns = draw(INSTRUMENT)
    alone = tc.fit(columns, "ur", latents=1, bootstrap=4, workers=1, progress=True)
    assert "resampling" in capsys.readouterr().err
    assert [edge.frequency for edge in alone.edges] == [1, 1, 1, 1]
    assert tc.fit(columns, "ur", latents=1, bootstrap=4, workers=2).frequencies == alone.frequencies


def test_a_doubtful_edge_has_a_middling_frequency():
    columns = draw(tc.parse("A -> B [beta=0.04]"), 2000, seed=1)
    frequencies = tc.fit(columns, "ur", latents=0, bootstrap=30, workers=1).frequencies
    assert 0.1 < sum(frequencies.values()) < 0.9


@pytest.mark.parametrize("family", ["me", "ur"])
def test_the_papers_pipeline_works_on_the_authors_protocol(family):
    scores = []
    for seed in range(3):
        table = tc.sample(tc.random_model(6, family, extra_sources=1, random_state=seed), random_state=seed)
        options = {"measured": table.measured} if family == "me" else {"latents": 1}
        result = tc.fit(
            table.values, family, names=table.names, method="paper", bootstrap=seed // 2, **options
        )
        scores.append(tc.score(result.model, table.model).f1)
    assert np.mean(scores) > 0.7
    assert max(result.frequencies.values()) == 1
    assert (result.method, result.test, result.edges[0].interval) == ("paper", None, None)
    assert tc.parse(str(result)) == result.model


@pytest.mark.parametrize("change", ["hidden", "blurred"])
def test_the_light_tunnel(outside, change):
    colours = ["red", "green"] + ["blue"] * (change == "blurred")
    sensors = ["current", "ir_1", "ir_2", "ir_3"]
    path = outside / "data/light_tunnel/uniform_reference.20cols.csv"
    values = read_table(path, columns=colours + sensors).values.copy()
    if change == "hidden":
        result = tc.fit(values, "ur", names=colours + sensors, latents=1)
    else:
        values[:, 0] += np.random.default_rng(3).laplace(scale=values[:, 0].std() / 2, size=len(values))
        result = tc.fit(values, "me", names=colours + sensors, measured=["red"])
    found, truth = {edge for edge in result.model.edges if edge[0] != "H1"}, set(product(colours, sensors))
    assert len(truth - found) <= 1
    assert len(found - truth) <= 1
