import json
import shutil
from pathlib import Path

import numpy
import pytest

import theorycheck as tc
from tests.search.helpers import violated
from theorycheck import equivalence_class
from theorycheck.search.catalogue import structures
from theorycheck.search.claims import ClaimError, FileClaim, fingerprint
from theorycheck.search.counterexamples import find_counterexample


def groupings_agree(model):
    return tc.equivalence_class(model, "aog").size == tc.equivalence_class(model, "dog").size


def no_long_chain(model):
    edges = model.edges
    return not any(b == c and (a, d) not in edges for a, b in edges for c, d in edges)


def test_a_true_claim_is_checked_on_everything():
    result = find_counterexample(lambda model: numpy.True_, "me", max_nodes=4)
    assert (result.counterexample, result.checked, result.met_premise) == (None, 2 + 7 + 40 + 420, 469)
    assert result.verdict and "holds on all 469 structures of up to 4 variables" in str(result)


@pytest.mark.parametrize("family", ["me", "me-all", "ur"])
def test_the_counterexample_is_the_first_by_variables_and_edges(family):
    everything = [model for n in range(1, 5) for model in structures(n, family)]
    first = min((m for m in everything if not groupings_agree(m)), key=lambda m: (len(m.kinds), len(m.edges)))
    result = find_counterexample(groupings_agree, family, max_nodes=6)
    assert result.counterexample == first == tc.parse(str(result))
    assert result.checked == everything.index(first) + 1
    assert result.status == "fails" and tc.verify(result)


def test_the_workers_do_not_change_the_result():
    options = {"max_nodes": 5, "premise": lambda model: len(model.edges) > 4}
    for claim in (groupings_agree, lambda model: True):
        alone = find_counterexample(claim, "ur", **options)
        assert find_counterexample(claim, "ur", workers=2, **options) == alone


def test_a_premise_is_counted_and_shields_the_claim():
    result = find_counterexample(
        lambda model: 1 / len(model.edges) > 0, "me-all", max_nodes=3, premise=lambda model: bool(model.edges)
    )
    assert (result.status, result.checked, result.met_premise) == ("holds", 9, 6)


@pytest.mark.parametrize("options", [{"premise": lambda model: False}, {"latents": 5}])
def test_testing_nothing_is_not_a_pass(options):
    result = find_counterexample(lambda model: True, "ur", max_nodes=3, **options)
    assert (result.status, result.met_premise) == ("undecided", 0) and "nothing was tested" in str(result)
    for ambiguous in (result, result.verdict):
        with pytest.raises(tc.TheoryCheckError):
            bool(ambiguous)


def test_an_undecided_answer_is_neither_a_pass_nor_a_counterexample():
    def claim(model):
        return tc.Verdict("undecided", "too hard", "here") if len(model.edges) == 3 else True

    result = find_counterexample(claim, "me-all", max_nodes=3)
    assert (result.status, result.counterexample, result.undecided) == ("undecided", None, 1)
    assert "too hard" in str(result)


@pytest.mark.parametrize("workers", [1, 2])
def test_an_exception_is_reported_with_its_model(workers):
    with pytest.raises(ClaimError, match=r"ZeroDivisionError.*line .*Z1 -> Z2") as caught:
        find_counterexample(lambda m: 1 / (len(m.edges) - 1) != 0, "me-all", max_nodes=3, workers=workers)
    assert caught.value.model == tc.parse("Z1 -> Z2", measured=["Z1", "Z2"])


@pytest.mark.parametrize("answer", [None, 1, "no", [], numpy.array([True])])
def test_a_claim_must_answer(answer):
    with pytest.raises(ClaimError, match="must return a bool or a Verdict"):
        find_counterexample(lambda model: answer, "me", max_nodes=2)


def test_only_the_exceptions_refute_a_claim_about_faithfulness():
    options = {"max_nodes": 4, "premise": lambda model: tc.check(model).faithfulness_a}

    def claim(model):
        return tc.check(model).faithfulness_b

    assert find_counterexample(claim, "me-all", **options).status == "holds"
    result = find_counterexample(claim, "me-all", weights="exceptions", **options)
    assert violated(result.counterexample) == {"b1"} and len(result.counterexample.edges) == 4
    saved = json.loads(json.dumps(result.to_dict()))
    assert tc.verify(saved)
    saved["witness"]["evidence"]["replicated_by"] = []
    assert not tc.verify(saved)


@pytest.mark.parametrize("family", ["me", "me-all", "ur"])
def test_a_random_search_shrinks_what_it_finds(family):
    for seed in range(3):
        result = find_counterexample(no_long_chain, family, max_nodes=25, samples=50, seed=seed)
        assert (len(result.counterexample.kinds), len(result.counterexample.edges)) == (3, 2)
        assert not no_long_chain(result.counterexample) and tc.verify(result)


def test_a_random_search_reaches_past_exhaustive_sizes_and_is_seeded():
    def few_parents(model):
        return all(sum(child == name for _, child in model.edges) < 9 for name in model.kinds)

    result = find_counterexample(few_parents, "me", max_nodes=16, samples=300, seed=1)
    assert (len(result.counterexample.kinds), len(result.counterexample.edges)) == (10, 9)
    assert find_counterexample(few_parents, "me", max_nodes=16, samples=300, seed=1, workers=2) == result


def test_a_random_search_proves_nothing_and_keeps_to_its_filters():
    def claim(model):
        return 8 <= len(model.kinds) <= 9 and list(model.kinds.values()).count("latent") == 2

    result = find_counterexample(claim, "ur", min_nodes=8, max_nodes=9, latents=2, samples=40)
    assert (result.status, result.counterexample, result.checked) == ("undecided", None, 40)


def test_a_search_that_cannot_finish_is_refused_unless_it_ends_at_once():
    with pytest.raises(tc.LimitError, match=r"estimated \S+ years"):
        find_counterexample(lambda model: True, "me", max_nodes=12)
    assert len(find_counterexample(no_long_chain, "me", max_nodes=12).counterexample.kinds) == 3


def test_an_interrupted_search_resumes_with_nothing_lost_or_counted_twice(tmp_path):
    path, flag = tmp_path / "search.json", tmp_path / "stop"

    def claim(model):
        if len(model.edges) == 4 and flag.exists():
            raise KeyboardInterrupt
        return len(model.edges) < 6

    flag.touch()
    with pytest.raises(KeyboardInterrupt):
        find_counterexample(claim, "me", max_nodes=4, checkpoint=path)
    assert json.loads(path.read_text())["totals"][0] > 49
    flag.unlink()
    for _ in range(2):
        resumed = find_counterexample(claim, "me", max_nodes=4, checkpoint=path)
        assert resumed == find_counterexample(claim, "me", max_nodes=4)
    with pytest.raises(tc.TheoryCheckError, match="another job: its claim"):
        find_counterexample(lambda model: True, "me", max_nodes=4, checkpoint=path)


def test_claims_are_told_apart_by_code_values_and_helpers():
    def below(bound):
        return lambda model: len(model.edges) < bound

    claims = [below(3), below(4), lambda m: groupings_agree(m), lambda m: no_long_chain(m), lambda m: 3 < 4]
    assert len(set(map(fingerprint, claims))) == len(claims)
    assert fingerprint(below(3)) == fingerprint(claims[0])


@pytest.mark.parametrize(
    "options",
    [
        {"max_nodes": 0},
        {"min_nodes": 4},
        {"weights": "all"},
        {"samples": 0},
        {"premise": True},
        {"seed": "x"},
    ],
)
def test_bad_arguments_are_refused(options):
    with pytest.raises(tc.TheoryCheckError, match=r"must be|unknown"):
        find_counterexample(no_long_chain, "me", **{"max_nodes": 3} | options)


def test_a_claim_is_the_same_when_a_function_of_the_library_moves(monkeypatch):
    def claim(model):
        return equivalence_class(model).size == 1

    before = fingerprint(claim)
    monkeypatch.setattr(equivalence_class, "__module__", "theorycheck.elsewhere")
    assert fingerprint(claim) == before
    monkeypatch.setattr(equivalence_class, "__module__", "another_package")
    assert fingerprint(claim) != before


def test_a_stored_search_still_resumes(tmp_path):
    (tmp_path / "claims.py").write_text("def few(model):\n    return len(model.edges) < 6\n")
    claim = FileClaim(f"{tmp_path / 'claims.py'}:few")
    path = Path(shutil.copy(Path(__file__).parents[1] / "samples" / "search-checkpoint-1.json", tmp_path))
    assert json.loads(path.read_text())["done"] > 0
    options = {"max_nodes": 4, "latents": 1, "connected": True}
    resumed = find_counterexample(claim, "ur", checkpoint=path, **options)
    assert resumed == find_counterexample(claim, "ur", **options)


def test_numpy_scalars_serve_as_arguments(tmp_path):
    plain = {"max_nodes": 5, "min_nodes": 2, "latents": 1, "connected": True, "samples": 20, "seed": 3}
    scalars = {name: numpy.array(value)[()] for name, value in (plain | {"workers": 1}).items()}
    result = find_counterexample(no_long_chain, "ur", checkpoint=tmp_path / "saved.json", **scalars)
    assert json.dumps(result.to_dict()) == json.dumps(
        find_counterexample(no_long_chain, "ur", **plain).to_dict()
    )
