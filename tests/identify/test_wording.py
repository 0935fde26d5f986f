"""What a reader is told beside a verdict."""

import json

import pytest

import theorycheck as tc

TWO_FACTORS = "{F1 F2} [latent]  F1 -> F2  F1 -> {a b c}  F2 -> {d e f}"
# Its latent G has one child, so faithfulness (b) cannot rule the bow's second value out.
FALSE_INSTRUMENT = "{H G} [latent]  H -> T [beta=p]  H -> Y [beta=q]  T -> Y [beta=c]  G -> T"


def words(result):
    return " ".join(str(result).split())


@pytest.mark.parametrize(
    "text",
    ["X [measured]  X -> Y", "X <-> Y  X -> Y", "X -> Y  X -> M [beta=1]  M -> Z [beta=1]  X -> Z [beta=-1]"],
)
def test_every_answer_names_the_noise_and_the_notices(text):
    model = tc.parse(f"{text}  Y -> S  S [selected]")
    for result in (tc.check(model), tc.effect(model, "X", "Y")):
        for shown in (words(result), json.dumps(result.to_dict())):
            assert "independent non-Gaussian noises" in shown and "selection" in shown
        assert "independent non-Gaussian noises" in result.to_dict()["assumptions"]


def test_the_headline_says_that_it_is_about_the_rewired_model():
    report = tc.check(tc.parse(TWO_FACTORS))
    assert str(report).startswith("REWIRED MODEL IDENTIFIED")
    assert all(part in words(report) for part in ("its 7 edges", "F1 -> F2", "9 edges after rewiring"))
    assert tc.parse(report.to_dict()["given_model"]) == tc.parse(TWO_FACTORS)


def test_a_no_shows_the_rival_value():
    effect = tc.effect(tc.parse(FALSE_INSTRUMENT), "T", "Y")
    assert (len(effect.values), effect.identified) == (1, False)
    assert effect.rival_values == (tc.total_effect(tc.parse(effect.verdict.witness["other"]), "T", "Y"),)
    assert str(effect).startswith("T on Y: c or c + q/p") and effect.to_dict()["rival_values"] == ["c + q/p"]
    assert "any non-zero multiple" in str(tc.effect(tc.example("proxy"), "H", "Y"))


def test_a_class_that_does_not_apply_is_not_cited():
    report = tc.check(tc.example("figure2a"))
    assert "DOG" not in json.dumps(report.to_dict()["identified"])
    assert "DOG class does not apply" in words(report)


def test_conditions_are_sentences_about_the_graph():
    into_x, into_y = tc.check(tc.example("bow")).edge_conditions
    assert str(into_x) == "H -> X meets neither Condition 2(a) nor Condition 2(b)"
    assert "Condition 2(a), as X is a child of H but not of Y" in str(into_y)
    assert "Condition 2(b), as X is a child of H and a parent of Y" in str(into_y)
    (first, *_) = tc.check(tc.parse("A -> {L K}  B -> L  L [measured]")).edge_conditions
    assert "Condition 1(b), as B is a parent of L but not of K, a child of A" in str(first)


def test_a_replication_is_told_in_the_models_own_terms():
    model = tc.parse("U [latent]  U -> X [beta=1]  X -> {Y Z} [beta=2]  U -> {Y Z} [beta=-2]")
    assert (
        "the effects of U on its descendants other than X are all zero"
        in tc.check(model).faithfulness_b2.reason
    )


def test_the_marked_effect_leads_the_report():
    report = tc.check(tc.parse(f"{tc.example('bow')}"[:-1] + " X [exposure] Y [outcome] }"))
    assert str(report).startswith(
        "Effect of X on Y: NOT IDENTIFIED with the graph unknown. It is c or c + q/p."
    )
    (entry,) = report.to_dict()["effects"]
    assert (entry["cause"], entry["outcome"], entry["identified"]) == ("X", "Y", False)


def test_a_class_says_that_it_set_the_marks_aside():
    for text in (
        "H [latent]  H -> X [beta=1, fixed]  H -> Y",
        "Z [measured] H [latent]  H -> {Z Y} [beta=1, fixed]",
    ):
        assert "were set free" in str(tc.equivalence_class(tc.parse(text)))
    assert "set free" not in str(tc.equivalence_class(tc.example("bow")))
