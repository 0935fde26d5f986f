"""Published and hand-computed values, and the traps of the theory."""

import json
import os
import pickle
import subprocess
import sys

import pytest
import sympy

import theorycheck as tc
from theorycheck.core.assumptions import Assumption
from theorycheck.identify.question import Question
from theorycheck.identify.unknown.answers import Answers

a, b, c, d, p, q = sympy.symbols("a b c d p q")


def all_measured(edges):
    names = {name for edge in edges.split() for name in edge[:2]}
    return tc.Model([(edge[0], edge[1], edge[2:] or None) for edge in edges.split()], measured=names)


def shared(found):
    return [set(group) for group in found.groups if len(group) > 1]


def edge_counts(found):
    return [len(member.edges) for member in found]


def test_row_1_figure_2a():
    report = tc.check(tc.example("figure2a"))
    assert shared(report.aog) == shared(report.dog) == [{"Z3", "Z4"}]
    assert report.faithfulness_a and report.faithfulness_b1 and not report.faithfulness_b2
    data = report.to_dict()
    witness = data["faithfulness_b"]["witness"]
    assert (witness["variable"], witness["replicated_by"]) == ("Z4", ["Z2"])
    assert witness["coefficients"] == {"Z2": "b + c"}
    groups = {"groups": [["Z1"], ["Z2"], ["Z3", "Z4"]], "class_size": 2, "group_product": 2}
    assert (data["format"], data["family"], data["aog"], data["dog"]) == (1, "me", groups, groups)
    clauses = [(entry["parent"], entry["a"], entry["b"]) for entry in data["edge_conditions"]]
    assert clauses == [("Z1", True, True), ("Z2", True, True), ("Z3", False, False)]


def test_figure_2_has_the_printed_matrix():
    printed = sympy.Matrix([[1, 0, 0], [a, 1, 0], [a * b + d, b, 1], [a * (b + c), b + c, 1]])
    assert tc.mixing_matrix(tc.example("figure2a")).matrix == printed.expand()


def test_row_2_figure_2b():
    first, second = tc.example("figure2a"), tc.example("figure2b")
    report = tc.check(second)
    assert (shared(report.aog), shared(report.dog)) == ([{"Z3", "Z4"}], [])
    assert report.faithfulness_a and report.faithfulness_b and report.model_identified
    assert tc.equivalent(first, second, "aog") and not tc.equivalent(first, second, "dog")
    assert edge_counts(report.aog) == [5, 6]
    assert tc.equivalence_class(first, "aog").member(["Z4"]) == second
    assert report.aog.member("Z3") == first


def test_row_3_only_b2_fails():
    report = tc.check(all_measured("AB1 AC-1 BC-1 AD1 CD1"))
    assert shared(report.aog) == shared(report.dog) == [{"C", "D"}]
    assert report.faithfulness_a and report.faithfulness_b1 and not report.faithfulness_b2
    witness = report.faithfulness_b.witness
    assert (witness["variable"], witness["coefficients"]) == ("D", {"B": "-1"})
    assert edge_counts(report.dog) == [5, 4]


def test_row_4_only_b1_fails():
    report = tc.check(all_measured("AB2 AC1 BC1 AD-2 BD-2"))
    assert shared(report.aog) == shared(report.dog) == [{"B", "C", "D"}]
    assert report.faithfulness_a and not report.faithfulness_b1 and report.faithfulness_b2
    witness = report.faithfulness_b.witness
    assert (witness["variable"], witness["coefficients"]) == ("C", {"D": "-1/2"})
    assert edge_counts(report.dog) == [5, 4, 4]


def test_row_5_the_truth_is_sparsest():
    report = tc.check(all_measured("AB BC AD BD AE BE CE"))
    assert (shared(report.aog), shared(report.dog)) == ([{"B", "D"}, {"C", "E"}], [])
    assert edge_counts(report.aog) == [7, 8, 8, 8]


def test_row_6_an_observed_centre_cannot_be_swapped():
    report = tc.check(tc.parse("Y -> Z", measured=["Z"]))
    for found in (report.aog, report.dog):
        assert (shared(found), found.size, found.group_product, len(list(found))) == ([{"Y", "Z"}], 1, 2, 1)
    assert report.model_identified
    with pytest.raises(tc.TheoryCheckError, match="observed exactly"):
        report.dog.member(["Z"])


def test_row_7_bow():
    model = tc.example("bow")
    report = tc.check(model)
    assert shared(report.aog) == shared(report.dog) == [{"H", "X"}]
    effect = tc.effect(model, "X", "Y")
    assert effect.values == (c, c + q / p) and effect.identified is False
    assert tc.parse(effect.verdict.witness["other"]).edges["X", "Y"] == c + q / p
    assert report.structure_identified and not report.model_identified


def test_row_8_instrument():
    model = tc.example("instrument")
    report = tc.check(model)
    assert (shared(report.aog), shared(report.dog)) == ([{"H", "T"}], [])
    assert tc.effect(model, "T", "Y", "aog").values == (c, c + q / p)
    effect = tc.effect(model, "T", "Y")
    assert effect.values == (c,) and effect.identified is True
    assert "faithfulness (b)" in effect.verdict.assumptions


def test_a_proxy_needs_only_faithfulness_a():
    verdict = tc.effect(tc.example("proxy"), "T", "Y").verdict
    assert verdict and verdict.assumptions == (
        "separability",
        "faithfulness (a)",
        Assumption.SEM_UR,
        "independent non-Gaussian noises",
    )


def test_a_yes_names_the_class_of_models():
    reason = tc.effect(tc.parse("X [measured]  X -> Y"), "X", "Y").verdict.reason
    assert reason.endswith("is identified if there is no hidden confounder, under faithfulness (a)")


def test_nothing_is_said_against_an_edge_between_latents():
    model = tc.parse("{L1 L2} [latent]  L1 -> {L2 A B}  L2 -> {C D}")
    report = tc.check(model)
    reasons = [report.model_identified.reason, report.structure_identified.reason]
    for reason in [*reasons, tc.twin(model).verdict.reason]:
        assert "L1 -> L2" not in reason and ("is identified" not in reason or "have no parents" in reason)


def test_decimals_cancel_exactly_and_support_no_claim():
    report = tc.check(tc.parse("A -> B [beta=0.2]  B -> C [beta=1.5]  A -> C [beta=-0.3]"))
    assert sorted(report.faithfulness_a.witness["paths"]) == [["A", "B", "C"], ["A", "C"]]
    assert report.model_identified.status == report.edge_identified("A", "B").status == "undecided"
    assert report.effect("A", "B").identified is None
    assert report.class_is_complete("aog").status == "undecided"
    with pytest.raises(tc.TheoryCheckError, match="undecided"):
        bool(report.model_identified)


@pytest.mark.parametrize("prime", [2**31 - 1, 2**61 - 1, (2**31 - 1) * (2**61 - 1)])
def test_a_multiple_of_a_working_prime_is_not_zero(prime):
    for weights in ((1, 1, prime - 1), (prime, 1, prime), (f"1/{prime}", 1, 1)):
        assert tc.check(tc.Model(zip("ABA", "BCC", weights, strict=True))).faithfulness_a


def test_an_invisible_latent_is_no_instrument():
    """The extra latent satisfies Condition 2(b) for H -> X, but no data can show it."""
    model = tc.parse("{H G} [latent]  H -> {X Y}  X -> Y  G -> X")
    assert not tc.check(model).separability
    assert len(tc.effect(model, "X", "Y").values) == 1
    assert tc.effect(model, "X", "Y").identified is False


def test_an_explicit_error_term_does_not_hide_an_effect():
    effect = tc.effect(tc.parse("e [latent]  e -> Y  X -> Y"), "X", "Y")
    assert effect.identified and "merged" in effect.verdict.assumptions[0]


def test_an_effect_of_a_latent_has_no_scale():
    effect = tc.effect(tc.example("proxy"), "H", "Y")
    assert effect.identified is False and "scale" in effect.verdict.reason and tc.verify(effect)


def test_rewired_weights_are_checked_as_products():
    report = tc.check(tc.parse("L [latent]  X -> L -> {A B}  A -> B"))
    assert any("Remark 1" in notice for notice in report.notices)
    assert not report.faithfulness_b
    assert tc.check(tc.Model(list(report.model.edges), latent=["L"])).faithfulness_b


def test_a_weight_can_change_only_under_two_swaps_at_once():
    model = all_measured("AB2 BC3 AK5 BK7 CL11 BL13 CV17 VW19")
    model = tc.Model(
        {**model.edges, ("A", "V"): 23}, measured=model.variables, variables=["A", "B", "C", "V"]
    )
    found = tc.equivalence_class(model, "aog")
    assert {found.member([centre]).edges["A", "V"] for centre in "KL"} == {23}
    assert found.member(["K", "L"]).edges["A", "V"] != 23
    assert not tc.check(model).weight_identified("A", "V").reason.endswith("under faithfulness (a)")


@pytest.mark.parametrize("dual", [False, True])
def test_a_weight_can_change_only_under_forty_swaps_at_once(dual):
    edges = [("A", "C0"), ("A", "L0"), ("C0", "L0"), ("A", "V"), ("C39", "V"), ("V", "W")]
    for i in range(1, 40):
        edges += [(f"C{i - 1}", f"C{i}"), (f"C{i - 1}", f"L{i}"), (f"C{i}", f"L{i}")]
    model = tc.Model(edges, measured={name for edge in edges for name in edge} - {"A", "V", "W"})
    answers = Answers(tc.dual(model) if dual else model, 5_000)
    choice = answers.varies(Question("weight", ("V", "A") if dual else ("A", "V")), "aog")
    assert set(answers.centres(choice)) == {f"L{i}" for i in range(40)}


def dense_leaves(size):
    edges = {(f"R{i}", f"L{j}"): sympy.Rational(1, 1 + i + j) for i in range(size) for j in range(size)}
    return tc.Model(edges, measured=[f"L{j}" for j in range(size)])


def test_a_search_past_its_budget_is_undecided():
    assert tc.check(dense_leaves(5)).faithfulness_b  # Every minor of a Cauchy matrix is non-zero.
    verdict = tc.check(dense_leaves(14), budget=20_000).faithfulness_b
    assert verdict.status == "undecided" and "20,000 steps" in verdict.reason


def test_an_undecided_assumption_leaves_the_answer_undecided():
    report = tc.check(all_measured("AB2 BC3 AD5 BD7 AE11 BE13 CE17"), budget=0)
    assert report.faithfulness_b.status == report.model_identified.status == "undecided"


def test_a_hard_variable_does_not_hide_an_easy_violation():
    hard = dense_leaves(12)
    easy = {("P", "M"): 1, ("Q", "M"): 2, ("P", "N"): 2, ("Q", "N"): 4}
    model = tc.Model({**hard.edges, **easy}, measured=[*(f"L{j}" for j in range(12)), "M", "N"])
    assert tc.check(model, budget=50_000).faithfulness_b.witness["variable"] == "M"


def test_a_huge_class_is_counted_and_entered_without_listing_it():
    pairs = [(f"A{i}", f"B{i}") for i in range(300)]
    found = tc.equivalence_class(tc.Model(pairs, measured=[name for pair in pairs for name in pair]))
    assert found.size == 2**300 and next(iter(found)) == found.model
    assert ("B7", "A7") in found.member(["B7"]).edges
    with pytest.raises(tc.TheoryCheckError, match="one group"):
        found.member(["A7", "B7"])


def test_a_matrix_too_long_to_expand_leaves_every_verdict_decided():
    model = tc.Model([(i, j) for j in range(40) for i in range(j)], measured=range(40))
    report = tc.check(model)
    assert report.transpose.witness["method"] == "blocks" and tc.verify(report.transpose)
    assert '"undecided"' not in json.dumps(report.to_dict())
    with pytest.raises(tc.LimitError, match="expanded terms"):
        tc.mixing_matrix(model)


def test_results_can_be_pickled():
    report = tc.check(tc.example("figure2a"))
    data = report.to_dict()
    assert pickle.loads(pickle.dumps(report)).to_dict() == data
    assert list(pickle.loads(pickle.dumps(report.dog))) == list(report.dog)


def test_the_report_is_the_same_in_every_process():
    text = "{H G K} [latent] {H G} -> {A B C} [beta=1]  A -> K -> {B C}  A <-> C  B -> C [beta=-1]"
    outputs = {
        subprocess.run(
            [sys.executable, "-m", "theorycheck", "check", "-", "--json"],
            input=text.encode(),
            capture_output=True,
            check=True,
            env=os.environ | {"PYTHONHASHSEED": seed},
        ).stdout
        for seed in ("1", "2")
    }
    assert len(outputs) == 1
