"""A quick seeded part of benchmarks/known_brute_force.py."""

from collections import Counter
from fractions import Fraction
from random import Random

import pytest

import theorycheck as tc
from tests.identify.known.cases import Case
from tests.identify.known.remedy_check import compare_remedies
from tests.identify.known.runs import RUNS
from tests.known_reference import Graph, structures
from theorycheck.identify.known.identified_sets import GraphAnswers


@pytest.mark.parametrize(
    ("name", "seeds", "met"),
    [
        (
            "structures",
            range(0, 2019, 100),
            ["formulas", "covariance formulas", "effects with several values"],
        ),
        ("random", range(12), ["formulas", "covariance formulas", "effects with several values"]),
        ("ties", range(12), ["formulas", "rivals", "effects with several values"]),
        ("another graph", range(10), ["explained", "not explained", "formulas"]),
        ("remedies", [*range(10), 20], ["instrument", "indicator", "observe", "rule out", "fix", "tie"]),
    ],
)
def test_the_brute_force_agrees(name, seeds, met):
    tally = Counter()
    for seed in seeds:
        RUNS[name](seed, tally)
    assert all(tally[key] for key in met), tally


def test_a_tie_that_a_rival_in_hand_survives_is_one_that_the_search_rejects(monkeypatch):
    quick, said = GraphAnswers.keeps_apart, Counter()

    def checked(answers, quantity, rival):
        if is_apart := quick(answers, quantity, rival):
            assert answers.spread(quantity).status == "fails"
        said[is_apart] += 1
        return is_apart

    monkeypatch.setattr(GraphAnswers, "keeps_apart", checked)
    tc.remedies(tc.parse("H [latent] C -> {X Y Z} H -> {X Y} X -> Y -> Z"), "X", "Y")
    assert said[True] and said[False]


def test_the_brute_force_counts_the_structures():
    assert [len(list(structures(size))) for size in (2, 3)] == [15, 127]


def test_an_edge_that_is_reached_only_through_the_outcome_can_be_ruled_out():
    weights = {"XY": -1, "YZ": -1, "YX": 1, "ZY": 1}
    kinds, fixed = {"X": "observed", "Y": "latent", "Z": "observed"}, frozenset([("Y", "X"), ("Z", "Y")])
    case = Case(Graph(kinds, {tuple(edge): Fraction(weight) for edge, weight in weights.items()}, fixed))
    remedies = compare_remedies(case, "X", "Y", Random(0), Counter())
    assert (("rule out",), (("Z", "Y"),)) in [(remedy.kinds, remedy.subjects) for remedy in remedies]


def test_an_effect_with_irrational_rivals_still_shows_its_own_value():
    model = tc.parse("digraph { H [latent] B -> H [beta=-2] A -> H -> B [beta=1, tied] H -> A [beta=-1] }")
    assert tc.effect(model, "A", "H", given="graph").shown_values == (Fraction(1, 3), "one of 11 others")
