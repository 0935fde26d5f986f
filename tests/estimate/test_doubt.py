"""Graphs that fit about as well as the best, and background knowledge."""

import json
import math
import pickle

import numpy as np
import pandas as pd
import pytest

import theorycheck as tc
from tests.estimate.planted import (
    CHAIN,
    INSTRUMENT,
    as_array,
    covers,
    draw,
    growing_noise,
    pure_confounding,
    warned,
    weak_edge,
)
from theorycheck.cli.main import main

UNSETTLED = "do not settle the graph"
FORK = tc.parse("A -> B [beta=0.9]; A -> C [beta=0.8]", measured=["A", "B", "C"])
ALL = {"measured": ["A", "B", "C"]}


def bow(seed):
    e = np.random.default_rng(seed).uniform(-1, 1, (3, 5000))
    x = 0.8 * e[0] + e[1]
    return {"X": x, "Y": 0.6 * x + 0.8 * e[0] + e[2]}


def saved(result):
    return json.loads(json.dumps(result.to_dict(), allow_nan=False))


@pytest.fixture(scope="module")
def reversed_bow():
    result = tc.fit(bow(0), "ur")
    assert ("Y", "X") in result.model.edges
    return pickle.loads(pickle.dumps(result))


def test_a_reversed_edge_is_disputed_and_the_true_effect_covered(reversed_bow):
    other = reversed_bow.alternatives[-1]
    assert set(other.model.edges) == {("X", "Y"), ("H1", "X"), ("H1", "Y")}
    assert warned(reversed_bow, "disagree on Y -> X, X -> Y") and warned(other, "not the best graph")
    assert reversed_bow.edges[0].disputed
    effect = reversed_bow.effect("X", "Y")
    assert (effect.values, effect.identified, effect.verdict.status) == ((0,), None, "undecided")
    assert covers(effect, 0.6) and covers(effect, 0) and not covers(effect, 1.1)
    assert "Other graphs fit about as well" in str(effect) and "identified" not in str(effect)


def test_the_doubt_is_shown_saved_and_verified(reversed_bow):
    for text in str(reversed_bow), tc.export(reversed_bow, "markdown"):
        assert "without Y -" in text
    assert reversed_bow._repr_mimebundle_()["text/html"].count("A graph that fits about as well") == 4
    data, effect = saved(reversed_bow), saved(reversed_bow.effect("X", "Y"))
    other = data["alternatives"][-1]
    assert tc.parse(other["model"]) == reversed_bow.alternatives[-1].model
    assert other["adds"] == [{"parent": "X", "child": "Y"}]
    assert tc.verify(data).status == tc.verify(effect).status == "holds"
    assert tc.verify(effect | {"identified": True, "status": "holds"}).status == "fails"


@pytest.mark.parametrize("family", ["mixed", "ur"])
def test_a_confounded_and_mismeasured_cause_is_covered(family):
    table = draw(INSTRUMENT.add("T [measured]"), 2000)
    result = tc.fit(table, family, measured=["T"] * (family == "mixed"))
    assert covers(result.effect("T", "Y"), 0.6) and warned(result, UNSETTLED)


def test_a_clean_chain_has_no_alternative():
    result = tc.fit(draw(CHAIN, 5000, "exponential"), "ur")
    ((low, high),) = result.effect("A", "B").intervals
    assert (result.alternatives, result.warnings) == ((), [])
    assert low < 0.8 < high < low + 0.15


def test_no_degrees_of_freedom_is_no_pass():
    result = tc.fit(
        draw(INSTRUMENT.remove("I").add("T [measured]"), 50_000, "exponential"),
        "mixed",
        measured=["T"],
        required=[("T", "Y"), ("H1", "T"), ("H1", "Y")],
    )
    assert math.isnan(result.test.p_value) and warned(result, "not tested")
    assert saved(result)["test"]["p_value"] is None


@pytest.mark.parametrize("known", [{"tiers": [["X"], ["Y"]]}, {"forbidden": [("Y", "X")]}])
def test_knowledge_rules_out_an_alternative(known):
    result = tc.fit(bow(0), "ur", **known)
    assert ("X", "Y") in result.model.edges
    assert all(("Y", "X") not in other.model.edges for other in result.alternatives)


@pytest.mark.parametrize(
    ("known", "roots"),
    [
        ({"required": [("A", "B"), ("A", "C")]}, "A"),
        ({"tiers": [["A"], ["B", "C"]]}, "A"),
        ({"tiers": [["A", "B"], ["C"]]}, "AB"),
        ({"forbidden": [("A", "B")]}, "BC"),
    ],
)
def test_knowledge_narrows_the_class(known, roots):
    result = tc.fit(draw(FORK), "me", **ALL, **known)
    assert sorted(member.causal_order[0] for member in result.dog) == list(roots)
    assert result.dog.size == len(roots) and f"rules out {3 - len(roots)} more" in str(result)
    assert {cause for cause, _ in result.open_effects} == (set(roots) if len(roots) > 1 else set())
    assert {edge.edge_open for edge in result.edges} == {len(roots) > 1}
    effect = result.effect(roots[0], "C")
    assert len(effect.values) == len(roots) and covers(effect, 0) == (len(roots) > 1)
    assert effect.identified == (len(roots) == 1)
    assert tc.verify(saved(result)).status == tc.verify(saved(effect)).status == "holds"
    with pytest.raises(tc.TheoryCheckError, match="forbidden edge"):
        result.dog.member([min({*"ABC"} - {*roots})])


def test_an_instrument_can_be_stated():
    stated = {"required": [("H1", "T"), ("H1", "Y"), ("T", "Y")], "forbidden": [("I", "Y"), ("H1", "I")]}
    result = tc.fit(draw(INSTRUMENT, 2000, seed=1), "ur", tiers=[["I"], ["T", "Y"]], **stated)
    assert set(result.model.edges) == {("I", "T"), *stated["required"]}
    assert covers(result.effect("T", "Y"), 0.6) and not warned(result, UNSETTLED)


@pytest.mark.parametrize("first", ["AB", "CD"])
def test_a_named_latent_stays_where_it_was_put(first):
    pairs = tc.parse("{U V} [latent]; U -> {A B} [beta=1]; V -> {C D} [beta=1.2]")
    result = tc.fit(draw(pairs, 4000, "exponential"), "ur", required=[("H1", name) for name in first])
    rest = {*"ABCD"} - {*first}
    assert set(result.model.edges) == {("H1", name) for name in first} | {("H2", name) for name in rest}


def test_a_named_latent_is_kept_against_the_data():
    result = tc.fit(draw(CHAIN), "ur", required=[("H1", "A"), ("H1", "C")], bootstrap=2, workers=1)
    assert {("H1", "A"), ("H1", "C")} <= set(result.model.edges)
    assert warned(result, "no sign of the latent 'H1'")


def test_tiers_in_the_estimator_and_the_command(tmp_path, capsys):
    estimator = tc.SEMEstimator("me", measured=[0, 1, 2], tiers=[[1], [0, 2]]).fit(as_array(draw(FORK)))
    assert (estimator.causal_order_[0], estimator.result_.dog.size) == (1, 1)
    pd.DataFrame(draw(FORK)).to_csv(path := tmp_path / "data.csv", index=False)
    flags = ["--family", "me", "--measured", "A,B,C", "--tier", "C", "--tier", "A,B", "--json"]
    assert main(["fit", str(path), *flags]) == 0
    data = json.loads(capsys.readouterr().out)
    assert ({edge["parent"] for edge in data["edges"]}, data["dog"]["ruled_out"]) == ({"C"}, 2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tiers": ["A", "B"]}, "list of lists"),
        ({"tiers": [["A"], ["b"]]}, "unknown column in a tier 'b'"),
        ({"tiers": [["A"], ["B", "A"]]}, "'A' is in two tiers"),
        ({"tiers": [["A"], ["B"]], "required": [("B", "A")]}, "B -> A leads into an earlier tier"),
        ({"tiers": [["A"], ["B"]], "method": "paper"}, "or take tiers"),
        ({"tiers": [["A"], ["B"]], "family": None, "graph": CHAIN}, "tiers and graph"),
        ({"required": [("U", "A")]}, "'U'.*latents are named H1, H2"),
        ({"required": [("A", "H1")]}, "leads into a latent"),
        ({"required": [("H2", "A")], "latents": 1}, "latents is 1"),
        ({"required": [("H1", "A")], "family": "me"}, "a SEM-ME has none"),
        ({"forbidden": [("H1", "A")]}, "latents is not given"),
        ({"forbidden": [("H1", "A"), ("H1", "B")], "latents": 1}, "under two children"),
    ],
)
def test_bad_knowledge_is_refused(options, message):
    with pytest.raises(tc.TheoryCheckError, match=message):
        tc.fit(draw(CHAIN, 200), **{"family": "ur"} | options)


def count_covered(law, truth, seeds, **options):
    effects = [tc.fit(law(np.random.default_rng(seed)), **options).effect("X", "Y") for seed in range(seeds)]
    assert all(math.isfinite(end) for effect in effects for part in effect.intervals for end in part)
    return sum(covers(effect, truth) for effect in effects)


def test_an_instrument_graph_does_not_hide_an_error_in_the_cause():
    def law(random):
        z, x, y, h, error = random.uniform(-1, 1, (5, 2000))
        x = 0.8 * z + 0.8 * h + x
        return {"Z": z, "X": x + error, "Y": 0.6 * x + 0.8 * h + y}

    assert count_covered(law, 0.6, 6, family="ur") >= 4


@pytest.mark.parametrize(
    "options",
    [{"family": "ur"}, {"family": "me", "measured": ["X"]}, {"graph": tc.parse("X [measured]  X -> Y")}],
)
def test_noise_that_grows_with_the_cause_is_not_taken_for_a_latent_or_an_error(options):
    assert count_covered(growing_noise, 0.5, 5, **options) >= 4


def test_a_hidden_cause_stays_in_the_set_where_the_family_has_it():
    assert count_covered(pure_confounding, 0, 5, family="mixed", measured=["X"]) == 5


def test_an_edge_that_is_too_weak_to_be_chosen_is_covered():
    assert count_covered(weak_edge, 0.08, 8, family="ur", latents=0) >= 6


def test_what_the_family_rules_out_is_said():
    table = pure_confounding(np.random.default_rng(0))
    blurred = tc.fit(table, "me", measured=["X"]).effect("X", "Y")
    assert "if a hidden cause is possible, these data also fit an effect of 0" in blurred.warnings
    (warning, *_) = tc.fit(table, "ur").effect("X", "Y").warnings
    assert warning.startswith("if X is measured with error, these data also fit an effect of")
    assert float(warning.split()[-1]) == pytest.approx(1, abs=0.15)


def test_a_set_of_only_0_has_a_reason():
    table = draw(CHAIN, 5000, "exponential")
    backward = tc.fit(table, "ur").effect("C", "A")
    assert backward.intervals == ((0, 0),) and "an effect the other way" in str(backward)
    curved = tc.fit({"A": table["A"], "B": table["B"] + np.sin(3 * table["A"])}, "ur", latents=0)
    assert all(curved.effect(*pair).intervals != ((0, 0),) for pair in ("AB", "BA"))
