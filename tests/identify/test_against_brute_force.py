"""Every verdict against the definitions, on both families."""

import json
import random
from collections import Counter
from fractions import Fraction
from itertools import permutations
from math import prod

import sympy
from hypothesis import given, settings, strategies as st

import theorycheck as tc
from tests import reference
from tests.generators import build, plain_models, plain_of, random_plain
from tests.reference import Plain


def test_the_generator_reaches_every_kind_of_failure():
    draw, seen = random.Random(0), Counter()
    for family in ("me", "ur") * 150:
        plain = random_plain(draw, family)
        seen.update({(family, clause) for clause, _, _ in reference.fine_tuned_sets(plain)})
        seen[family, "a"] += not reference.faithful_a(plain)
    assert all(seen[family, part] >= 3 for family in ("me", "ur") for part in ("a", "b1", "b2"))


@settings(max_examples=300)
@given(plain_models(most=7))
def test_assumptions(plain):
    report = tc.check(build(plain))
    assert bool(report.transpose)
    assert bool(report.separability) == reference.separable(plain)
    assert bool(report.faithfulness_a) == reference.faithful_a(plain)
    violations = reference.fine_tuned_sets(plain)
    assert bool(report.faithfulness_b) == (not violations)
    for clause, verdict in (("b1", report.faithfulness_b1), ("b2", report.faithfulness_b2)):
        assert bool(verdict) == all(found != clause for found, _, _ in violations)
        if not verdict:
            assert (
                clause,
                verdict.witness["variable"],
                frozenset(verdict.witness["replicated_by"]),
            ) in violations


@settings(max_examples=60)
@given(plain_models(), st.randoms(use_true_random=True))
def test_symbolic_verdicts_are_those_at_a_random_point(plain, draw):
    choices = ["a", "a", "b", "-a", "a*b", "-a*b", "1/a", "a+b", 1, -1, None]
    model = build(Plain(plain.kinds, {edge: draw.choice(choices) for edge in plain.weights}))
    numeric = model.subs({symbol: draw.randrange(10**6, 10**12) for symbol in model.symbols})
    at_point, report = plain_of(numeric), tc.check(model)
    assert bool(report.separability) == reference.separable(at_point)
    assert bool(report.faithfulness_a) == reference.faithful_a(at_point)
    assert bool(report.faithfulness_b) == (not reference.fine_tuned_sets(at_point))

    def statuses(identified):
        edges = [(edge["edge"]["status"], edge["weight"]["status"]) for edge in identified["edges"]]
        return identified["model"]["status"], identified["structure"]["status"], edges

    assert statuses(report.to_dict()["identified"]) == statuses(tc.check(numeric).to_dict()["identified"])
    assert tc.verify(report)


@settings(max_examples=200)
@given(plain_models("mixed", "inner"))
def test_assumptions_with_rewired_latents_and_both_kinds(plain):
    report = tc.check(build(plain))
    rewired = plain_of(report.model)
    assert bool(report.separability) == reference.separable(rewired)
    assert bool(report.faithfulness_a) == reference.faithful_a(rewired)
    if report.family == "mixed":
        data = report.to_dict()
        assert {data[key]["status"] for key in ("transpose", "faithfulness_b")} == {"undecided"}
        assert "does not cover" in data["faithfulness_b"]["reason"]
    else:
        assert bool(report.faithfulness_b) == (not reference.fine_tuned_sets(rewired))
    assert str(report)


@settings(max_examples=200)
@given(plain_models(most=8))
def test_conditions_and_groups(plain):
    report, expected = tc.check(build(plain)), reference.conditions(plain)
    assert len(report.edge_conditions) == len(expected)
    for entry in report.edge_conditions:
        first, second = expected[entry.parent, entry.child]
        assert (entry.a, entry.b, set(entry.a_variables)) == (bool(first), bool(second), first)
        assert set(entry.b_variables) == {variable for variable, _ in second}
        assert set(entry.b_variables.items()) <= second
    for found in (report.aog, report.dog):
        assert set(map(frozenset, found.groups)) == reference.groups(plain, found.grouping)
        assert found.group_product == prod(map(len, found.groups))
        order = [name for group in found.groups for name in group]
        assert all(order.index(parent) < order.index(child) for parent, child in plain.weights)


@settings(max_examples=200)
@given(plain_models())
def test_classes_hold_exactly_the_models_with_the_same_matrix(plain):
    model = build(plain)
    members = {}
    for grouping in ("aog", "dog"):
        found = tc.equivalence_class(model, grouping)
        members[grouping] = [plain_of(member) for member in found]
        assert len(set(found)) == found.size == len(members[grouping])
        assert all(m.kinds == plain.kinds and reference.same_mixing(m, plain) for m in members[grouping])
    if not (reference.faithful_a(plain) and reference.separable(plain)):
        return
    rivals = list(reference.rivals(plain))
    key = reference.up_to_latent_scale
    assert Counter(map(key, members["aog"])) == Counter(map(key, rivals))
    if not reference.fine_tuned_sets(plain):
        faithful = [rival for rival in rivals if not reference.fine_tuned_sets(rival)]
        assert Counter(map(key, members["dog"])) == Counter(map(key, faithful))


@settings(max_examples=200)
@given(plain_models())
def test_what_is_identified(plain):
    """A yes must be true of every rival that its assumptions allow, and a no must show a rival."""
    report = tc.check(build(plain))
    seen = plain.of_kind("observed", "measured")
    questions = [(report.model_identified, reference.up_to_latent_scale)]
    questions += [(report.structure_identified, reference.structure)]
    for edge in (edge for edge in plain.weights if edge[0] in seen):
        questions += [(report.edge_identified(*edge), lambda m, edge=edge: edge in m.weights)]
        questions += [(report.weight_identified(*edge), lambda m, edge=edge: m.weights.get(edge))]
    questions += [(report.effect(*p).verdict, lambda m, p=p: m.effect(*p)) for p in permutations(seen, 2)]

    # Data cannot show an inseparable latent, so rivals are sought without them.
    visible = plain
    for latent in plain.of_kind("latent"):
        directions = [reference.direction(column) for column in visible.overall_columns()]
        own = reference.direction(visible.columns()[latent])
        if not own or directions.count(own) > 1:
            kinds = {name: kind for name, kind in visible.kinds.items() if name != latent}
            visible = Plain(kinds, {edge: w for edge, w in visible.weights.items() if edge[0] != latent})
    holds_a, holds_b = reference.faithful_a(visible), not reference.fine_tuned_sets(visible)
    under_a = list(reference.rivals(visible))
    under_b = [rival for rival in under_a if not reference.fine_tuned_sets(rival)]
    for verdict, value in questions:
        if verdict.status == "holds":
            needs_b = "faithfulness (b)" in verdict.assumptions
            assert holds_a and (holds_b or not needs_b)
            assert {value(rival) for rival in (under_b if needs_b else under_a)} == {value(plain)}
            assert not needs_b or len({value(rival) for rival in under_a}) > 1
        elif verdict.status == "fails":
            other = plain_of(tc.parse(verdict.witness["other"]))
            assert value(other) != value(plain)
            if verdict.witness["kind"] == "merger":
                directions = [
                    set(map(reference.direction, m.overall_columns())) - {()} for m in (other, plain)
                ]
                assert visible != plain and directions[0] == directions[1]
            else:
                assert reference.same_mixing(other, plain)
            if visible == plain and holds_a and holds_b:
                assert len({value(rival) for rival in under_b}) > 1
        else:
            assert not holds_a or visible != plain


@given(plain_models(most=8), st.randoms(use_true_random=True))
def test_the_shortcuts_for_independent_symbols_agree_with_random_numbers(plain, draw):
    model = build(Plain(plain.kinds, dict.fromkeys(plain.weights)))
    reports = tc.check(model), tc.check(model.subs({s: draw.randrange(10**6, 10**12) for s in model.symbols}))
    for edge in plain.weights:
        assert len({report.edge_identified(*edge).reason for report in reports}) == 1
    assert (
        len({(report.faithfulness_b.status, report.structure_identified.reason) for report in reports}) == 1
    )


@settings(max_examples=150)
@given(plain_models(most=9))
def test_edge_answers_and_effects_agree_with_listing_the_class(plain):
    report = tc.check(build(plain))
    members = {name: [plain_of(m) for m in getattr(report, name)] for name in ("aog", "dog")}
    for edge in plain.weights:
        for verdict, value in (
            (report.edge_identified(*edge), lambda m, edge=edge: edge in m.weights),
            (report.weight_identified(*edge), lambda m, edge=edge: m.weights.get(edge)),
        ):
            if verdict.status != "fails":
                level = "dog" if "(a) and (b)" in verdict.reason or "DOG" in verdict.reason else "aog"
                assert len({value(member) for member in members[level]}) == 1
    for cause, outcome in permutations(list(plain.kinds)[:5], 2):
        for grouping in members:
            values = report.effect(cause, outcome, grouping).values
            assert values[0] == plain.effect(cause, outcome) and len(set(values)) == len(values)
            assert set(values) == {sympy.Rational(m.effect(cause, outcome)) for m in members[grouping]}


@settings(max_examples=150)
@given(plain_models(), st.randoms(use_true_random=True))
def test_equivalent(plain, draw):
    model = build(plain)
    other = plain_of(draw.choice(list(tc.equivalence_class(model, "aog"))))
    if other.weights and draw.random() < 0.3:
        other.weights[draw.choice(list(other.weights))] *= Fraction(2)
    latents = {name: f"new {name}" for name in other.of_kind("latent")}
    renamed = Plain(
        {latents.get(name, name): kind for name, kind in other.kinds.items()},
        {(latents.get(p, p), c): w * (3 if p in latents else 1) for (p, c), w in other.weights.items()},
    )

    def by_columns(m, level):
        columns = m.columns()
        return Counter(
            (group - set(m.of_kind("latent")), reference.direction(columns[name]) if latents else None)
            for group in reference.groups(m, level)
            for name in group
        )

    for level in ("mixing", "aog", "dog"):
        expected = reference.same_mixing(plain, renamed)
        expected = expected and (level == "mixing" or by_columns(plain, level) == by_columns(renamed, level))
        verdict = tc.equivalent(model, build(renamed), level)
        assert bool(verdict) == expected
        assert tc.verify(verdict)


@settings(max_examples=100)
@given(plain_models("me", "ur", "inner"))
def test_every_witness_survives_json_and_the_verifier(plain):
    report = tc.check(build(plain))
    assert tc.verify(json.dumps(report.to_dict()))
    for cause, outcome in permutations(plain.kinds, 2):
        if plain.kinds[outcome] != "latent" and (found := report.effect(cause, outcome)).identified is False:
            assert tc.verify(found)
