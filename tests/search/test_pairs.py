import json
from functools import partial, wraps
from itertools import permutations

import pytest

import theorycheck as tc
from theorycheck.core import limits


def at_most_two(model, cause, outcome):
    return len(tc.effect(model, cause, outcome, given="graph").values) <= 2


def is_known(model, cause, outcome):
    return tc.effect(model, cause, outcome, given="graph").identified


def seen(model):
    return [name for name, kind in model.kinds.items() if kind != "latent"]


@pytest.fixture(scope="module")
def three_values():
    return tc.find_counterexample(at_most_two, "any", max_nodes=5)


def test_an_effect_can_have_three_values(three_values):
    model, (cause, outcome) = three_values.counterexample, three_values.pair
    assert (len(model.kinds), len(model.edges)) == (4, 5)
    assert len(tc.effect(model, cause, outcome, given="graph").values) == 3
    assert f"with cause {cause} and outcome {outcome}" in str(three_values)
    assert (
        f"The cause is {cause} and the outcome is {outcome}." in three_values._repr_mimebundle_()["text/html"]
    )
    assert dict(tc.parse(str(three_values)).roles) == {cause: ("exposure",), outcome: ("outcome",)}


def test_verify_rechecks_the_pair_and_the_family(three_values):
    saved = json.loads(json.dumps(three_values.to_dict()))
    assert saved["pair"] == list(three_values.pair) and tc.verify(saved)
    assert not any("pair" in line for line in tc.verify(saved).unchecked)
    for pair in (saved["pair"][::-1], ["H1", saved["pair"][1]], saved["pair"][:1], None):
        assert not tc.verify(saved | {"pair": pair})
        assert not tc.verify(saved | {"pair": pair, "witness": saved["witness"] | {"pair": pair}})
    assert not tc.verify(saved["witness"] | {"family": "mixed"})
    inner = tc.find_counterexample(lambda model: tc.rewire_latents(model) == model, "any", max_nodes=3)
    assert tc.verify(inner) and not tc.verify(inner.witness | {"family": "ur"})


def test_each_ordered_pair_that_is_not_latent_is_asked_once():
    asked = []
    result = tc.find_counterexample(lambda *case: asked.append(case) is None, "any", max_nodes=2)
    assert len(asked) == result.checked == 18 and {len(case) for case in asked} == {1}
    asked.clear()
    result = tc.find_counterexample(lambda m, c, o: asked.append((m, c, o)) is None, "any", max_nodes=3)
    models = [model for n in (1, 2, 3) for model in tc.structures(n, "any")]
    assert asked == [(model, *pair) for model in models for pair in permutations(seen(model), 2)]
    assert (result.status, result.checked, result.pair) == ("holds", 145, None)
    assert result.met_premise == sum(len(seen(model)) > 1 for model in models)
    assert tc.find_counterexample(is_known, "any", max_nodes=1).status == "undecided"


@pytest.mark.parametrize(
    "premise", [lambda model: "latent" not in model.kinds.values(), lambda m, c, o: (c, o) not in m.edges]
)
def test_a_premise_may_take_the_pair_or_not(premise):
    assert tc.find_counterexample(is_known, "any", max_nodes=3).status == "fails"
    assert tc.find_counterexample(is_known, "any", max_nodes=3, premise=premise).status == "holds"


def test_the_arguments_that_a_claim_needs_decide_what_it_is_given():
    @wraps(is_known)
    def passing_on(*arguments):
        return is_known(*arguments)

    @wraps(is_known)
    def fixing(model):
        return len(model.edges) < 3

    with_pair = [passing_on, partial(lambda _, m, c, o: is_known(m, c, o), 0)]
    without = [fixing, lambda model, most=3, least=0: least <= len(model.edges) < most]
    results = [tc.find_counterexample(claim, "ur", max_nodes=3) for claim in with_pair + without]
    assert [(r.status, bool(r.pair)) for r in results] == [("fails", True)] * 2 + [("fails", False)] * 2
    with pytest.raises(tc.ClaimError, match=r"must take \(model\) or \(model, cause, outcome\)"):
        tc.find_counterexample(lambda model, cause: True, "ur", max_nodes=3)
    with pytest.raises(tc.ClaimError, match=r"KeyError.* with cause X1 and outcome X2"):
        tc.find_counterexample(lambda m, c, o: m.edges[c, o] != 0, "ur", max_nodes=3)


@pytest.mark.parametrize(
    "read",
    [
        lambda effect: effect.verdict,
        lambda effect: bool(effect.verdict),
        lambda effect: not effect.verdict,
        lambda effect: effect.identified,
        lambda effect: not effect.identified,
        lambda effect: effect.verdict.status == "holds",
        lambda effect: len(effect.values) <= 2,
    ],
)
def test_an_undecided_effect_is_neither_a_yes_nor_a_no(read):
    def claim(model, cause, outcome):
        return read(tc.check(model, given="graph", budget=0).effect(cause, outcome))

    result = tc.find_counterexample(claim, "ur", max_nodes=3, containing=tc.example("bow"))
    assert (result.status, result.checked, result.undecided) == ("undecided", 1, 1)
    assert "with cause X2 and outcome X3" in str(result) and "search steps" in str(result)


def _starved(model):
    return tc.check(model, given="graph", budget=0)


def test_a_claim_that_names_undecided_has_dealt_with_it():
    def unless_open(model):
        verdict = _starved(model).model_identified
        return verdict.status == "undecided" or verdict.status == "holds"

    def is_decided(model):
        return _starved(model).model_identified.status != "undecided"

    found = (
        tc.find_counterexample(claim, "ur", max_nodes=3, containing=tc.example("bow"))
        for claim in (unless_open, is_decided)
    )
    assert [result.status for result in found] == ["holds", "fails"]


@pytest.mark.parametrize(
    "claim",
    [
        lambda m: tc.effect(m, "X2", "X3", given="graph").by_covariances == "infinite",
        lambda m: tc.effect(m, "X2", "X3", given="graph").covariance_formula is None,
        lambda m: not tc.check(m, given="graph").not_by_covariances,
    ],
)
def test_covariances_past_their_limit_are_no_answer(claim, monkeypatch):
    monkeypatch.setattr(limits, "COVARIANCE_PARAMETERS", 1)
    result = tc.find_counterexample(claim, "ur", max_nodes=3, containing=tc.example("bow"))
    assert (result.status, result.undecided) == ("undecided", 1) and "covariances" in str(result)


def test_remedies_that_were_cut_short_are_no_answer():
    def has_eight(model):
        return len(tc.remedies(model, "X2", "X3", budget=100)) >= 8

    assert tc.find_counterexample(has_eight, "ur", max_nodes=3, containing=tc.example("bow")).undecided == 1


def test_values_that_were_cut_short_do_not_pass_for_all(three_values):
    model, pair = three_values.counterexample, three_values.pair

    def effect(model, budget):
        return tc.check(model, given="graph", budget=budget).effect(*pair)

    budget = next(b for b in range(0, 5000, 5) if effect(model, b).identified is False)
    assert len(effect(model, budget).values) == 2
    result = tc.find_counterexample(
        lambda m: len(effect(m, budget).values) <= 2, "any", max_nodes=4, containing=model
    )
    assert result.status == "undecided" and "may have further values" in str(result)


def test_an_effect_left_open_with_the_graph_unknown():
    def is_identified(model, cause, outcome):
        return bool(tc.effect(model, cause, outcome).identified)

    result = tc.find_counterexample(is_identified, "ur", max_nodes=3, latents=0, weights="exceptions")
    assert (result.status, result.undecided) == ("undecided", 1) and "(a) fails" in str(result)


@pytest.mark.parametrize(("family", "size"), [("mixed", (4, 3)), ("any", (3, 3))])
def test_a_random_search_keeps_to_its_family_and_pattern_as_it_shrinks(family, size):
    bow = tc.example("bow")
    result = tc.find_counterexample(is_known, family, max_nodes=8, samples=200, containing=bow)
    model = result.counterexample
    assert (len(model.kinds), len(model.edges)) == size and not is_known(model, *result.pair)
    assert tc.verify(result)


@pytest.mark.parametrize("family", ["mixed", "any"])
def test_exceptions_and_latents_in_both_families(family):
    def is_faithful(model):
        return tc.check(model).faithfulness_a

    assert tc.find_counterexample(is_faithful, family, max_nodes=3).status == "holds"
    result = tc.find_counterexample(is_faithful, family, max_nodes=3, weights="exceptions", latents=1)
    assert len(result.counterexample.edges) == 3 and tc.verify(result)
    drawn = tc.find_counterexample(
        lambda model: len(model.kinds) - len(seen(model)) == 2, family, max_nodes=9, latents=2, samples=30
    )
    assert (drawn.counterexample, drawn.checked) == (None, 30)


def test_a_checkpoint_keeps_to_its_pattern(tmp_path):
    options = {"max_nodes": 4, "checkpoint": tmp_path / "search.json"}
    first, again = (
        tc.find_counterexample(is_known, "mixed", containing=tc.example("bow"), **options) for _ in range(2)
    )
    assert first == again and first.pair and "containing {H [latent]; " in first.verdict.scope
    with pytest.raises(tc.TheoryCheckError, match="another job: its containing"):
        tc.find_counterexample(is_known, "mixed", **options)
