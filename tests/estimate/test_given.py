"""Fitting a given graph, against planted weights, textbook estimators and lavaan's published numbers."""

import json
import math
import pickle

import numpy as np
import pandas as pd
import pytest

import theorycheck as tc
from tests.estimate.planted import covers
from theorycheck.cli.main import main
from theorycheck.estimate.given import search
from theorycheck.estimate.given.solving import Solved
from theorycheck.estimate.matching.inference import gaussian_columns
from theorycheck.estimate.matching.optimiser import Effort

BOW = "H [latent]  X -> Y [beta=0.6]  H -> X [beta=0.8]  H -> Y [beta=0.8]"
INSTRUMENT = f"{BOW}  I -> X [beta=0.9]"
ERROR = "X [measured]  X -> Y [beta=0.6]"
FACTOR = "F [latent]  F -> a [beta=1]  F -> b [beta=0.8]  F -> c [beta=0.8]  F -> d [beta=-0.5]"
WHOLE_LINE = ((-math.inf, math.inf),)


def draw(text, noise="exponential", rows=3000, seed=0):
    model, random = tc.parse(text), np.random.default_rng(seed)
    laws = {
        "exponential": lambda: random.exponential(size=rows) - 1,
        "uniform": lambda: random.uniform(-(3**0.5), 3**0.5, rows),
        "normal": lambda: random.normal(size=rows),
    }
    names = model.variables
    weights = np.array([[float(model.edges.get((parent, child), 0)) for parent in names] for child in names])
    values = np.linalg.solve(np.eye(len(names)) - weights, [laws[noise]() for _ in names])
    return {
        name: column + (laws[noise]() if model.kinds[name] == "measured" else 0)
        for name, column in zip(names, values, strict=True)
        if model.kinds[name] != "latent"
    }


def fit(truth, graph=None, noise="exponential", rows=3000, seed=0, **options):
    return tc.fit(draw(truth, noise, rows, seed), graph=tc.parse(graph or truth), **options)


def weights(result):
    return {(edge.parent, edge.child): edge.weight for edge in result.edges}


def values(result, cause="X", outcome="Y"):
    return sorted(map(float, result.effect(cause, outcome).values))


def warns(result, words):
    return any(words in warning for warning in result.warnings)


def test_an_instrument_gives_two_stage_least_squares_with_its_robust_error():
    table = draw(INSTRUMENT.replace("I -> X", "K -> {I X Y} [beta=1]  I -> X"), "normal")
    result = tc.fit(table, graph=tc.parse("I -> X -> Y  X <-> Y"), controls=["K"])
    first, second = (np.column_stack([table[name], table["K"], np.ones(3000)]) for name in "IX")
    bread = np.linalg.inv(first.T @ second)
    slopes = bread @ first.T @ table["Y"]
    scores = first * (table["Y"] - second @ slopes)[:, None]
    assert isinstance(result, tc.Fit) and (result.order, result.warnings) == (2, [])
    assert values(result) == [pytest.approx(slopes[0], abs=1e-4)]
    assert result.standard_errors["X", "Y"] == pytest.approx(
        (bread @ scores.T @ scores @ bread.T)[0, 0] ** 0.5, rel=0.01
    )
    assert "Gaussian" not in str(result)


def test_no_degrees_of_freedom_is_no_pass():
    result = fit(INSTRUMENT)
    assert math.isnan(result.test.p_value) and "not tested" in str(result)
    assert result.to_dict()["test"]["p_value"] is None


@pytest.mark.parametrize("noise, order", [("exponential", 3), ("uniform", 4)])
def test_the_order_is_the_lowest_that_the_noises_allow(noise, order):
    result = fit(ERROR, noise=noise, rows=8000)
    (warning,) = result.warnings
    assert result.order == order and warning.startswith("covariances do not identify X -> Y")
    assert fit(ERROR, noise=noise, rows=8000, order=order).warnings == []
    assert values(result) == [pytest.approx(0.6, abs=0.15)]
    assert [n.value for n in result.noises if n.kind == "error variance"] == [pytest.approx(1, abs=0.3)]


def test_the_default_set_for_a_cause_with_error_runs_between_the_two_regressions():
    table = draw(ERROR, rows=20000)
    moments, graph = np.cov(table["X"], table["Y"]), tc.parse(ERROR)
    default, independent = (tc.fit(table, graph=graph, order=order).effect("X", "Y") for order in (None, 3))
    ((low, high),), ((least, most),) = default.intervals, independent.intervals
    assert 0.85 < low / (moments[0, 1] / moments[0, 0]) < 1 < high / (moments[1, 1] / moments[0, 1]) < 1.15
    assert default.values == independent.values and least < 0.6 < most < least + 0.2
    assert str(default).startswith("Warning: covariances do not identify the effect of X on Y")


def test_what_covariances_identify_keeps_their_set_when_the_order_rises():
    text = f"{INSTRUMENT}  W [measured]  W -> V [beta=0.7]"
    risen, plain = (fit(text, order=order).effect("X", "Y") for order in (None, 2))
    ((low, high),), ((least, most),) = risen.intervals, plain.intervals
    assert low < least + 1e-4 and most - 1e-4 < high < low + 1.5 * (most - least) and risen.warnings == []


def test_a_regression_on_a_long_tail_is_never_weak():
    for seed in range(20):
        x, noise = np.random.default_rng(seed).lognormal(size=(2, 100))
        assert not warns(tc.fit({"X": x, "Y": x + noise}, graph=tc.parse("X -> Y")), "weak")


def test_a_weak_marker_gives_both_half_lines():
    graph = "F [latent]  F -> a [beta=1, fixed]  F -> {b c d}"
    truth = FACTOR.replace("beta=1", "beta=0.03")
    effects = [fit(truth, graph, "normal", 500, seed).effect("F", "b") for seed in range(20)]
    assert sum(covers(effect, 0.8 / 0.03) for effect in effects) >= 17
    unbounded = [effect for effect in effects if covers(effect, math.inf)]
    assert sum(covers(effect, -math.inf) for effect in unbounded) >= 12
    assert not any(effect.identified for effect in unbounded)


@pytest.mark.parametrize("rule, signs", [("beta(F -> b) > 0", [1]), ("beta(F -> d) > 0", [-1])])
def test_a_sign_constraint_binds_an_effect(rule, signs):
    result = fit(FACTOR, f'F [latent]  F -> {{a b c d}}  assume="var(F) == 1; {rule}"')
    assert values(result, "F", "c") == pytest.approx([0.8 * sign for sign in signs], abs=0.1)
    assert [edge.remark for edge in result.edges] == [""] * 4


def test_a_set_stops_at_an_inequality():
    ((low, high),) = (
        fit("X -> Y [beta=0.6]", 'X -> Y  assume="beta(X -> Y) > 0.59"').effect("X", "Y").intervals
    )
    assert low == pytest.approx(0.59, abs=0.002) and high > 0.6


def test_the_warning_on_shapes_does_not_follow_the_order_of_rows():
    random = np.random.default_rng(0)
    table = random.standard_t(14, (600, 2))
    found = {tuple(gaussian_columns(table[random.permutation(600)])) for _ in range(30)}
    assert len(found) == 1


def test_each_rival_has_its_value():
    result = fit(BOW, noise="uniform", rows=20000, order=4)
    assert values(result) == pytest.approx([0.6, 1.6], abs=0.15)
    assert len(result.effect("X", "Y").intervals) == 2 and result.open_effects == (("X", "Y"),)
    assert warns(result, "several values") and "instrument" in result.effect("X", "Y").advice
    loop = fit("digraph { X -> Y [beta=0.6]  Y -> X [beta=-0.7] }")
    assert values(loop) == pytest.approx([-1 / 0.7, 0.6], abs=0.15)
    assert weights(loop)["X", "Y"] == pytest.approx(0.6, abs=0.1)


def test_covariances_with_two_solutions_give_both_or_lead_to_a_higher_order():
    cycle = "digraph { X -> Y [beta=0.6]  Y -> Z [beta=0.7]  Z -> X [beta=-0.8] }"
    assert len(values(fit(cycle, order=2))) == 2
    assert values(fit(cycle)) == [pytest.approx(0.6, abs=0.06)]


def test_infinitely_many_values_give_no_number_and_a_remedy():
    result = fit("F [latent]  X -> F [beta=0.8]  F -> Y [beta=0.75]")
    assert values(result) == [pytest.approx(0.6, abs=0.08)]
    effect = result.effect("X", "F")
    assert (effect.values, effect.intervals, effect.identified) == (None, WHOLE_LINE, False)
    assert "fixed weight" in str(effect) and set(weights(result).values()) == {None}
    assert not result.model.edges["X", "F"].is_number


def test_a_latent_with_no_scale_gets_variance_1_in_its_weights_but_has_no_effect():
    result = fit(FACTOR, noise="normal")
    assert list(weights(result).values()) == pytest.approx([1, 0.8, 0.8, -0.5], abs=0.1)
    assert all(edge.weight_open and "variance 1" in edge.remark for edge in result.edges)
    assert result.order == 2 and result.effect("F", "a").values is None


def test_an_order_that_is_too_low_estimates_what_it_can():
    result = fit(f"{INSTRUMENT}  W [measured]  W -> V [beta=0.7]", order=2)
    assert weights(result)["X", "Y"] == pytest.approx(0.6, abs=0.1) and weights(result)["W", "V"] is None
    assert "order=3" in result.effect("W", "V").advice and warns(result, "no number for W -> V")


def test_an_arc_is_one_covariance_of_either_sign():
    result = fit(INSTRUMENT.replace("Y [beta=0.8]", "Y [beta=-0.8]"), "I -> X -> Y  X <-> Y")
    assert [n.value for n in result.noises if n.kind == "covariance"] == [pytest.approx(-0.64, abs=0.15)]


def test_fixed_and_tied_weights_are_kept_and_the_others_ignored():
    graph = "F [latent]  F -> a [beta=2, fixed]  F -> {b c} [beta=p, tied]  F -> d [beta=%s]"
    result = fit(FACTOR, graph % 99)
    found = weights(result)
    assert found["F", "a"] == 2 and found["F", "b"] == found["F", "c"] == pytest.approx(1.6, abs=0.15)
    assert result.test.degrees_of_freedom == 3 and result.model == fit(FACTOR, graph % "p").model


@pytest.mark.parametrize(
    "rule, holds",
    [
        ("var(F) == 4", lambda w: w["a"] == pytest.approx(0.5, abs=0.05)),
        ("beta(F -> a) + beta(F -> b) == 9", lambda w: (w["a"], w["b"]) == pytest.approx((5, 4), abs=0.3)),
        ("beta(F -> a) * beta(F -> b) == 20", lambda w: (w["a"], w["b"]) == pytest.approx((5, 4), abs=0.3)),
    ],
)
def test_other_constraints_are_imposed(rule, holds):
    result = fit(FACTOR, f'{FACTOR.replace("=1]", "=5]").replace("=0.8", "=4")}  assume="{rule}"')
    assert holds({child: weight for (_, child), weight in weights(result).items()})
    assert tc.parse(str(result)) == result.model


def test_an_inequality_holds_and_says_when_it_binds():
    result = fit("X -> Y [beta=0.6]", 'X -> Y [beta=2]  assume="beta(X -> Y) > 1"')
    assert 1 < weights(result)["X", "Y"] < 1.01 and warns(result, "lies on the edge")
    assert fit("X -> Y [beta=0.6]", 'X -> Y [beta=2]  assume="beta(X -> Y) > 0"').warnings == []


def test_a_wrong_graph_is_rejected_with_the_residual_to_blame():
    graph = "F [latent]  F -> a [beta=1, fixed]  F -> {b c d e}"
    result = fit(f"{FACTOR}  F -> e [beta=1]  K [latent]  K -> {{b e}} [beta=0.6]", graph)
    assert result.test.p_value < 1e-4 and warns(result, "fits badly")
    assert result.residuals[0].variables == ("b", "e") and result.residuals[0].size > 0
    assert warns(result, "would help most is b <-> e")


def test_a_missing_covariance_of_a_latent_is_named():
    graph = "F [latent]  F -> a [beta=1, fixed]  F -> {b c d Y}  X -> Y"
    result = fit(f"{FACTOR}  X -> F [beta=0.5]  {{F X}} -> Y [beta=0.5]", graph)
    assert warns(result, "would help most is F <-> X")


def test_a_weak_instrument_gives_the_set_of_anderson_and_rubin():
    text = INSTRUMENT.replace("0.9", "0.001")
    table, result = draw(text, "normal"), fit(text, noise="normal")
    effect = result.effect("X", "Y")
    assert (
        warns(result, "weak") and effect.intervals[0][0] == -math.inf and effect.intervals[-1][1] == math.inf
    )
    text = INSTRUMENT.replace("0.9", "0.07")
    table, effect = draw(text, "normal"), fit(text, noise="normal").effect("X", "Y")
    ends = [end for interval in effect.intervals for end in interval if math.isfinite(end)]
    scores = [3000 * np.corrcoef(table["I"], table["Y"] - end * table["X"])[0, 1] ** 2 for end in ends]
    assert scores == pytest.approx([3.84, 3.84], rel=0.15)


def test_gaussian_noise_leaves_the_whole_line():
    result = fit(ERROR, noise="normal")
    assert warns(result, "nearly Gaussian") and result.effect("X", "Y").intervals == WHOLE_LINE
    assert result.to_dict()["edges"][0]["intervals"] == [[None, None]]


def test_a_negative_variance_is_said_aloud():
    truth = (
        "F [latent]  F -> a [beta=3]  F -> {b c} [beta=1]  K [latent]  K -> b [beta=0.7]  K -> c [beta=-0.7]"
    )
    assert warns(fit(truth, "F [latent]  F -> a [beta=1, fixed]  F -> {b c}"), "negative for a")


def test_an_optimiser_that_stops_short_says_so(monkeypatch):
    assert fit(ERROR).converged
    for name in ("ROUGH", "POLISHED"):
        monkeypatch.setattr(search, name, Effort(steps=1, tolerance=0))
    result = fit(f"{INSTRUMENT}  X [measured]", order=4)
    assert not result.converged and warns(result, "did not converge")


@pytest.mark.parametrize("order", [2, 4])
def test_units_signs_and_the_order_of_columns_change_nothing(order):
    table, graph = draw(f"{INSTRUMENT}  X [measured]"), tc.parse(f"{INSTRUMENT}  X [measured]")
    other = {"Y": 1e6 * table["Y"] + 5, "I": -table["I"], "X": -1e-3 * table["X"]}
    first, second = (tc.fit(each, graph=graph, order=order).effect("X", "Y") for each in (table, other))
    assert second.intervals[0][::-1] == pytest.approx([-1e9 * end for end in first.intervals[0]], rel=1e-3)


@pytest.mark.parametrize(
    "graph, options, message",
    [
        ("I -> X -> y", {}, "must be a column; unknown column 'y': did you mean 'Y'"),
        ("{F G} [latent]  F -> G -> X  F -> Y", {"order": 2}, "nothing in the graph is identified"),
        ("X <-> Y", {}, "nothing in the graph is identified"),
        (BOW, {"order": 3}, "nothing in the graph is identified at order=3.* order=4"),
        ("X -> Y", {"family": "ur"}, "family and graph are both given"),
        ("X -> Y", {"required": [("X", "Y")]}, "required and graph are both given"),
        ("X -> Y", {"order": 5}, "order must be 2, 3 or 4"),
        ("X -> Y", {"controls": ["X"]}, "both a control and a variable"),
        ("I -> X [beta=a, fixed]  X -> Y", {}, "a fit needs a number"),
    ],
)
def test_bad_input_is_named(graph, options, message):
    with pytest.raises(tc.TheoryCheckError, match=message):
        tc.fit(draw(INSTRUMENT), graph=tc.parse(graph), **options)


def test_a_covariance_matrix_gives_the_fit_of_its_rows(tmp_path, capsys):
    table = pd.DataFrame(draw(f"{FACTOR}  K -> {{a b}} [beta=1]", "normal", 20000))
    graph = "F [latent]  F -> a [beta=1, fixed]  F -> {b c d}"
    whole, matrix = tc.fit(table, graph=tc.parse(graph), controls=["K"]), table.cov()
    for given in matrix, matrix.where(np.tri(5, dtype=bool)):
        found = tc.fit(given, graph=tc.parse(graph), controls=["K"], rows=20000)
        assert weights(found) == pytest.approx(weights(whole), rel=1e-5) and found.rows == 20000
        assert found.test.statistic == pytest.approx(whole.likelihood_ratio, rel=1e-3)
        assert found.standard_errors == pytest.approx(whole.standard_errors, rel=0.03)
    matrix.to_csv(path := tmp_path / "matrix.csv")
    (model := tmp_path / "model.dag").write_text(graph)
    assert main(["fit", str(path), "--graph", str(model), "--rows", "20000", "--controls", "K"]) == 0
    printed = capsys.readouterr().out
    assert tc.parse(printed) == found.model and printed.index("Test of the graph") < printed.index("dag {")


def test_the_fit_of_a_covariance_matrix_verifies():
    fit = tc.fit({"X": [2, 1], "Y": [1, 2]}, graph=tc.parse("X -> Y"), rows=100)
    assert "gaussian_rows" in fit.to_dict()["assumes"] and tc.verify(fit).status == "holds"


def test_the_rows_of_a_covariance_matrix_are_matched_by_their_labels():
    matrix = pd.DataFrame({"X": [1, 2], "Y": [2, 1]}, index=["Y", "X"])
    assert tc.fit(matrix, graph=tc.parse("X -> Y"), rows=100).edges[0].weight == pytest.approx(0.5)


@pytest.mark.parametrize(
    "table, options, message",
    [
        ({"X": [2, 1], "Y": [1, 2]}, {"rows": None}, "this is a covariance matrix.* rows="),
        ({"X": [1, 2], "Y": [2, 1]}, {}, "not positive definite"),
        ([[2, 1], [1, 2]], {"graph": tc.parse("X1 -> X2")}, "has no labels"),
        (np.eye(2), {}, "has no labels"),
        (pd.DataFrame(np.eye(2)), {}, "has no labels"),
        ({"X": [2, 1, 3], "Y": [1, 2, 5]}, {}, "this table is not square"),
        ({"X": [2, 1], "Y": [0, 2]}, {}, "this table is not symmetric"),
        ({"X": [2, 1], "Y": [1, 2]}, {"order": 3}, "order=3 needs the rows of data"),
        ({"X": [2, 1], "Y": [1, 2]}, {"rows": 5}, "too few rows"),
        ({"X": [2, 1], "Y": [1, 2]}, {"graph": None, "family": "ur"}, "rows is for a graph that is given"),
    ],
)
def test_a_bad_covariance_matrix_is_refused(table, options, message):
    with pytest.raises(tc.TheoryCheckError, match=message):
        tc.fit(table, **{"graph": tc.parse("X -> Y"), "rows": 100} | options)


def test_an_expression_gets_the_delta_method_and_a_ratio_the_set_of_fieller(tmp_path):
    table = draw("X -> M [beta=0.5]  M -> Y [beta=0.4]  X -> Y [beta=0.005]", "normal")
    (path := tmp_path / "model.lav").write_text("M ~ p*X\nY ~ q*M + r*X\nvia := p*q")
    result = tc.fit(table, graph=tc.read(path))
    (a, b), (da, db) = (
        [each["X", "M"], each["M", "Y"]] for each in (weights(result), result.standard_errors)
    )
    via, rest, ratio = map(result.quantity, ["via", "effect(X, Y) - r", "p / beta(X -> Y)"])
    assert result.to_dict()["quantities"][0]["values"] == list(via.values)
    assert f" {via.values[0]:.4g} " in next(line for line in str(result).split("\n") if "#   via" in line)
    with pytest.raises(tc.TheoryCheckError, match="no parameter"):
        result.quantity("cov(X, Y)")
    assert (*via.values, *rest.values) == pytest.approx((a * b, a * b), rel=1e-4)
    assert via.standard_errors == pytest.approx((math.hypot(a * db, b * da),), rel=0.03)
    assert (
        covers(ratio, math.inf) and covers(ratio, -math.inf) and covers(ratio, 100) and not covers(ratio, 1)
    )
    assert json.loads(json.dumps(ratio.to_dict(), allow_nan=False))["kind"] == "quantity_estimate"


def test_unused_columns_are_not_read():
    result = tc.fit(draw(INSTRUMENT) | {"name": ["text"] * 3000}, graph=tc.parse("I -> X"))
    assert result.notices == ("the graph does not use the columns 'Y', 'name', which the fit left out",)
    assert result.notices[0] in str(result)


def test_a_fit_is_saved_verified_and_shown():
    result = fit(f"{BOW}  X [exposure]  Y [outcome]", noise="uniform")
    saved = json.loads(json.dumps(pickle.loads(pickle.dumps(result)).to_dict(), allow_nan=False))
    assert saved == result.to_dict() and tc.parse(str(result)) == result.model
    assert [tc.verify(each).status for each in (saved, result.effect("X", "Y"))] == ["holds"] * 2
    assert tc.verify(saved | {"effects": [saved["effects"][0] | {"identified": True}]}).status == "fails"
    assert tc.verify(saved | {"model": str(tc.parse(BOW))}).status == "fails"
    assert "several values" in result._repr_mimebundle_()["text/html"]
    assert "identified" not in tc.export([result.effect("X", "Y")] * 2, "markdown")


def test_a_latent_that_reaches_no_column_changes_nothing():
    loop = "V0 [measured]  V3 [measured]  V0 -> V5 [beta=-0.74]  V0 -> V6 [beta=-0.75]  V1 -> V5 [beta=-1]"
    loop += "  V1 -> V6 [beta=-0.74]  V2 -> V3 [beta=-0.57]  V3 -> V6 [beta=0.76]  V5 -> V1 [beta=0.77]"
    loop += "  V6 -> V1 [beta=-0.59]"
    for seed in range(2):
        table = draw(f"digraph {{ {loop} }}", seed=seed)
        plain, idle = (
            tc.fit(table, graph=tc.parse(f"digraph {{ {loop} {more} }}"))
            for more in ("", "V4 [latent]  {V0 V1} -> V4")
        )
        assert idle.converged and not warns(idle, "weak")
        assert idle.standard_errors == pytest.approx(plain.standard_errors, rel=0.01)


def test_standardised_factors_lack_only_their_signs(tmp_path):
    (path := tmp_path / "factors.lav").write_text("F =~ NA*a+b+c; G =~ NA*d+e+f; F ~~ 1*F; G ~~ 1*G")
    truth = "{F G} [latent]  F -> G [beta=0.75]  F -> {a b c} [beta=0.8]  G -> {d e f} [beta=0.8]"
    result = tc.fit(draw(truth), graph=tc.read(path))
    assert [edge.weight for edge in result.edges[:6]] == pytest.approx([0.8] * 3 + [1] * 3, abs=0.08)
    assert [n.value for n in result.noises if n.kind == "covariance"] == [pytest.approx(0.6, abs=0.05)]
    assert values(result, "F", "a") == pytest.approx([-0.8, 0.8], abs=0.08) and result.warnings == []
    report = tc.check(tc.parse(str(result)))
    assert report.model_identified.reason.endswith("up to the sign of F, G")
    assert "up to the sign of F, G" in " ".join(str(report).split()) and tc.verify(report).status == "holds"


def test_a_fixed_variance_that_the_data_cannot_find_leaves_the_scale_open():
    report = tc.check(tc.parse('F [latent]  X -> F -> Y  assume="var(F) == 1"'))
    assert "up to the scale of F" in " ".join(str(report).split()) and "sign" not in str(report)


def test_the_likelihood_ratio_is_that_of_gaussian_rows():
    table, graph = draw(INSTRUMENT), tc.parse("I -> X -> Y")
    precision = np.linalg.inv(np.cov([table[name] for name in "IYX"]))
    partial_square = precision[0, 1] ** 2 / (precision[0, 0] * precision[1, 1])
    assert tc.fit(table, graph=graph).likelihood_ratio == pytest.approx(-3000 * math.log(1 - partial_square))
    assert tc.fit(table, graph=graph, order=3).likelihood_ratio is None


def test_what_is_read_late_does_not_follow_the_table():
    table, graph = draw(INSTRUMENT), tc.parse(INSTRUMENT)
    expected, late = tc.fit(table, graph=graph).to_dict(), tc.fit(table, graph=graph)
    table["X"].sort()
    assert late.to_dict() == expected


def test_a_weak_fit_that_did_not_converge_rules_nothing_out(monkeypatch):
    text = INSTRUMENT.replace("0.9", "0.03")
    assert fit(text, noise="normal").effect("X", "Y").intervals != WHOLE_LINE
    monkeypatch.setattr(Solved, "has_converged", False)
    assert fit(text, noise="normal").effect("X", "Y").intervals == WHOLE_LINE
