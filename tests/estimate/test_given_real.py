"""Fitting a given graph to real data, against the published numbers of other programs."""

import pandas as pd
import pytest

import theorycheck as tc

THREE_FACTORS = """{visual textual speed} [latent]
    visual -> x1 [beta=1, fixed]  visual -> {x2 x3}  textual -> x4 [beta=1, fixed]  textual -> {x5 x6}
    speed -> x7 [beta=1, fixed]  speed -> {x8 x9}  visual <-> textual  visual <-> speed  textual <-> speed"""


def test_cards_instrument_gives_two_stage_least_squares(outside):
    table, graph = (
        pd.read_csv(outside / "data/real/card1995.csv"),
        tc.parse("nearc4 -> educ -> lwage  educ <-> lwage"),
    )
    fit = tc.fit(table, graph=graph, controls=["exper", "expersq", "black", "south", "smsa"])
    assert (fit.edges[1].weight, fit.edges[1].standard_error) == pytest.approx((0.132, 0.049), abs=0.001)


def test_holzinger_and_swinefords_factors_get_lavaans_loadings_and_are_rejected(outside):
    fit = tc.fit(pd.read_csv(outside / "data/real/holzinger-swineford.csv"), graph=tc.parse(THREE_FACTORS))
    for row in pd.read_csv(outside / "data/real/holzinger-swineford.lavaan.csv").itertuples():
        assert float(fit.model.edges[row.parent, row.child]) == pytest.approx(row.weight, abs=0.001)
    assert fit.likelihood_ratio == pytest.approx(85.3, abs=0.05)
    assert fit.test.degrees_of_freedom == 24 and fit.test.p_value < 1e-5


def test_standardised_factors_get_lavaans_loadings_and_no_warning_of_weakness(outside, tmp_path):
    lines = ["F =~ NA*x1+x2+x3", "G =~ NA*x4+x5+x6", "K =~ NA*x7+x8+x9", "F ~~ 1*F; G ~~ 1*G; K ~~ 1*K"]
    (path := tmp_path / "factors.lav").write_text("\n".join(lines))
    table = pd.read_csv(outside / "data/real/holzinger-swineford.csv")
    fit, marked = (tc.fit(table, graph=graph) for graph in (tc.read(path), tc.parse(THREE_FACTORS)))
    sizes = {noise.variables[0]: noise.value**0.5 for noise in marked.noises if noise.kind == "variance"}
    expected = [edge.weight * sizes[edge.parent] for edge in marked.edges[:9]]
    assert [edge.weight for edge in fit.edges[:9]] == pytest.approx(expected, abs=0.001)
    assert not any("weak" in warning for warning in (*fit.warnings, *marked.warnings))
