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
    assert str(report).startswith("Identified with the graph known")
    assert "The rewired model is identified with the graph unknown" in words(report)
    assert "has only latent roots, and says nothing of F1 -> F2" in words(report)
    assert "7 edges are 9 after rewiring" in words(report) and "no data can" not in words(report)
    assert tc.parse(report.to_dict()["given_model"]) == tc.parse(TWO_FACTORS)


def test_a_no_shows_the_rival_value():
    effect = tc.effect(tc.parse(FALSE_INSTRUMENT), "T", "Y")
    assert (len(effect.values), effect.identified) == (1, False)
    assert effect.rival_values == (tc.total_effect(tc.parse(effect.verdict.witness["other"]), "T", "Y"),)
    assert "it is c or c + q/p." in str(effect).split("\n")[0] and effect.to_dict()["rival_values"] == [
        "c + q/p"
    ]
    assert "any non-zero multiple" in words(tc.effect(tc.example("proxy"), "H", "Y"))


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
        "The effect of X on Y is not identified with the graph unknown: it is c or c + q/p."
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


def test_an_effect_is_true_if_it_is_identified():
    bow = tc.example("bow")
    assert not tc.effect(bow, "X", "Y") and not tc.effect(bow, "X", "Y", given="graph")
    assert tc.effect(tc.example("instrument"), "T", "Y")
    with pytest.raises(tc.UndecidedError):
        bool(tc.check(bow, given="graph", budget=1).effect("X", "Y"))


def test_an_answer_carries_its_question():
    bow, naive = tc.example("bow"), tc.parse("X -> Y")
    unknown, known = tc.effect(bow, "X", "Y").question, tc.check(bow, given=naive).question
    assert (unknown.about, unknown.variables, unknown.graph) == ("effect", ("X", "Y"), None)
    assert unknown.assumptions[0].id == "sem_ur" and (known.about, known.graph) == ("model", naive)


def test_an_effect_gives_both_answers_where_they_differ():
    text = words(tc.effect(tc.parse("{X Y} [measured]  X -> Y"), "X", "Y"))
    assert text.index("is not identified with the graph unknown") < text.index(
        "is identified with the graph known"
    )
    assert "no hidden confounder" in text


def test_a_covariance_is_one_parameter_and_has_no_name():
    model = tc.parse("X [exposure] Y [outcome]  X -> Y  X <-> Y")
    for result in (
        tc.check(model),
        tc.effect(model, "X", "Y"),
        tc.remedies(model, "X", "Y"),
        tc.exceptions(model),
    ):
        for text in (str(result), tc.export(result, "markdown"), tc.export(result, "latex")):
            assert "H_X" not in text.replace("\\", "") and "H,X" not in text
    assert "h_X and h_Y are the weights of the hidden cause behind X <-> Y" in words(
        tc.effect(model, "X", "Y")
    )
    first = words(tc.check(model.add("I -> X"), given="graph"))
    assert "from covariances alone: all 6 free parameters, with 0 degrees of freedom" in first


def test_finitely_many_values_are_not_called_one():
    model = tc.parse("F =~ NA*a + b + c\nF ~~ 1*F")
    assert "all 6 free parameters up to the sign of F" in words(tc.check(model))
    loop = tc.parse("digraph { X -> Y -> Z -> X }")
    assert "from covariances alone" not in words(tc.check(loop)) and "2 values" in words(tc.check(loop))


def test_a_missing_scale_has_no_rival():
    effect = tc.effect(tc.parse(TWO_FACTORS), "F1", "a", given="graph")
    assert words(effect).startswith("The effect of F1 on a is identified only up to the scale of F1")
    assert not effect and "second model" not in words(effect)


def test_a_regression_is_one_partial_covariance():
    model = tc.parse("y ~ " + " + ".join(f"x{number}" for number in range(7)))
    given = "x1, x2, x3, x4, x5, x6"
    assert f"cov(x0, y | {given})/cov(x0, x0 | {given})" in str(tc.effect(model, "x0", "y"))


def test_alike_remedies_are_one_line_and_ties_come_last():
    text = words(tc.remedies(tc.parse("{F G} [latent]  F -> {G a b}  G -> {c d}"), "F", "G"))
    assert text.index("to set the scale of G; or likewise for F -> a with G -> d") < text.index("same weight")
    assert text.count("to set the scale of F, and fix") == 1


def test_a_latent_counted_only_as_a_covariance_needs_no_scale():
    text = " ".join(str(tc.check(tc.example("instrument"))).split())
    assert "counting H only as a covariance" in text and "to set a scale" not in text
    factor = tc.check(tc.parse("H [latent]  H -> A  H -> B  H -> C"), given="graph")
    assert "fix one loading for each latent: H" in str(factor)
