import json
import shutil
from pathlib import Path
from random import Random

import pytest
import sympy

import theorycheck as tc
from tests.search.helpers import violated
from theorycheck.auditing import cases, checks, claims as paper
from theorycheck.auditing.running import audit
from theorycheck.identify.unknown import swaps
from theorycheck.models import oriented as view
from theorycheck.search.catalogue import Structure, StructureFilter
from theorycheck.search.counterexamples import random_structure

FALSE_WITH_KNOWN_KINDS = {f"Corollary {number}({part})" for number in (1, 2) for part in ("i", "ii")}
FINDINGS = FALSE_WITH_KNOWN_KINDS | {"Definition 7, literally"}
FROM_6 = "Definition 7, with (a)"


def refuted(result):
    return {claim.name for claim in result if claim.verdict.status != "holds"}


@pytest.fixture
def fresh_evidence():
    cases.evidence_for.cache_clear()
    yield
    cases.evidence_for.cache_clear()


def test_the_paper_on_every_structure_of_up_to_5_variables():
    result = audit(5, workers=1)
    assert result.structures == (2 + 7 + 40 + 420 + 8628) + (2 + 5 + 17 + 93 + 930)
    assert result["Theorem 1"].checked == result.structures
    assert refuted(result) == FINDINGS
    for name in FALSE_WITH_KNOWN_KINDS:
        model = result[name].counterexample
        assert [(model.kinds[a], model.kinds[b]) for a, b in model.edges] == [("observed", "measured")]
        assert len(model.kinds) == 2
    assert tc.verify(result).reason.startswith("5 witnesses")


@pytest.mark.parametrize("part", ["b1", "b2"])
def test_proposition_4_needs_each_half_of_b(part):
    result = audit(4, without=part)
    model = result["Proposition 4"].counterexample
    assert len(model.kinds) == 4 and violated(model) == {part}
    assert "Theorem 3" in refuted(result) and "Theorem 2" not in refuted(result)
    assert tc.verify(result)


def test_definition_7_literally_admits_a_member_that_violates_a():
    def model(edges):
        return tc.Model([(a, b, int(weight)) for a, b, weight in map(str.split, edges)], measured=["B", "D"])

    faithful = model(["A B 1", "A C 2", "A D -1", "B D 1", "C D -1"])
    other = model(["A C 2", "C D -1", "A B 1", "C B 1", "D B 1"])
    assert not violated(faithful) and "a" in violated(other)
    assert tc.equivalent(faithful, other, "mixing")
    assert [len(tc.equivalence_class(m).groups) for m in (faithful, other)] == [4, 4]


def test_definition_7_admits_a_member_that_violates_only_b():
    structure = Structure("me", (0, 0, 0b1, 0b111, 0b1010, 0b1111), 0b101000)
    numbers = tuple(map(sympy.Integer, (-1, -1, 2, -2, -2, -1, -2, -2, 2, -1)))
    case = cases.Case(structure, numbers, frozenset(["a", "b1", "b2"]))
    assert {claim.name for claim in paper.CLAIMS if "me" in claim.families and claim.refute(case)} == {
        "Definition 7, literally",
        FROM_6,
    }
    members = [cases.model_of(c, case.model.kinds) for c in case.by_definition("dog", frozenset())]
    assert [(len(model.edges), violated(model)) for model in members] == [(10, set()), (11, {"b1"})]
    witness = {"format": 1, "kind": "refutation", "family": "me", "assuming": ["a", "b1", "b2"]}
    witness["model"] = str(case.model)
    assert tc.verify(witness | {"claim": FROM_6}) and not tc.verify(witness | {"claim": "Proposition 3"})


def test_theorem_2_needs_a():
    result = audit(4, without=["a", "b"])
    assert {
        "Theorem 2",
        "Proposition 1",
        "Proposition 2",
        "Proposition 3",
        "Corollary 1(iii)",
        "Corollary 3",
    } <= refuted(result)
    assert tc.verify(result)


def test_it_notices_a_wrong_grouping(monkeypatch, fresh_evidence):
    monkeypatch.setattr(view, "dog_centres", view.aog_centres)
    assert {"Theorem 3", "Proposition 2, DOG", "Corollary 2(i), corrected"} <= refuted(audit(4))


def test_it_notices_groups_that_are_no_stars(monkeypatch, fresh_evidence):
    monkeypatch.setattr(
        view, "aog_centres", lambda dag, leaves: {1: 0} if leaves == 3 == 2 ** len(dag) - 1 else {}
    )
    monkeypatch.setattr(swaps, "member", lambda seen, choice: seen.model)
    assert "Star shape" in refuted(audit(2))


def test_it_notices_wrong_weights(monkeypatch):
    def doubled(model):
        return tc.Model(
            {edge: 2 * w for edge, w in model.edges.items()}, variables=model.variables, **kinds(model)
        )

    def kinds(model):
        return {kind: [n for n in model.kinds if model.kinds[n] == kind] for kind in ("measured", "latent")}

    member = swaps.member
    monkeypatch.setattr(swaps, "member", lambda seen, choice: doubled(member(seen, choice)))
    monkeypatch.setattr(checks, "dual", lambda *arguments: doubled(tc.dual(*arguments)))
    monkeypatch.setattr(checks, "with_root_latents", lambda model: doubled(tc.rewire_latents(model)))
    assert {"Theorem 1", "Theorem 2", "Proposition 2", "Remark 1"} <= refuted(audit(3))


@pytest.mark.parametrize("family", ["me", "ur"])
def test_its_faithfulness_agrees_with_check_and_the_claims_hold_at_repeated_weights(family):
    random, seen = Random(family), set()
    for _ in range(120):
        structure = random_structure(StructureFilter(family), 4, 7, random)
        numbers = tuple(sympy.Integer(random.choice([1, -1, 2, -2])) for _ in structure.pairs)
        case = cases.Case(structure, numbers, frozenset(["a", "b1", "b2"]))
        failed = {part for part in ("a", "b1", "b2") if not case.truth.satisfies(frozenset([part]))}
        assert failed == violated(case.model), case.model
        seen |= failed
        for claim in paper.CLAIMS:
            if family in claim.families and (case.broken.isdisjoint(claim.needs)):
                assert claim.refute(case) is None or claim.name in {*FINDINGS, FROM_6}, case.model
    assert seen == {"a", "b1", "b2"}


def test_workers_and_checkpoints_do_not_change_the_result(tmp_path):
    path = tmp_path / "audit.json"
    assert audit(3, workers=2, checkpoint=path) == audit(3, checkpoint=path) == audit(3)
    with pytest.raises(tc.TheoryCheckError, match="another job"):
        audit(3, without="b1", checkpoint=path)


def test_a_claim_that_nothing_meets_does_not_hold():
    assert audit(1)["Remark 1"].verdict.status == "undecided"


def test_a_size_that_cannot_finish_is_refused():
    with pytest.raises(tc.LimitError, match="estimated"):
        audit(8)


def test_stored_witnesses_still_verify():
    assert tc.verify(Path(__file__).parents[1] / "samples" / "search-witnesses-1.json")


@pytest.mark.parametrize(
    "change",
    [
        {"model": "Y [measured]; Z [measured]; Y -> Z [beta=2]"},
        {"claim": "Corollary 1(i), corrected"},
        {"claim": "Corollary 1(ii), kinds unknown"},
        {"claim": "Corollary 1(iii)"},
        {"claim": "Theorem 2"},
        {"claim": "Theorem 9"},
        {"family": "ur"},
    ],
)
def test_verify_rejects_a_doctored_refutation(change):
    witness = audit(2)["Corollary 1(i)"].verdict.witness
    assert tc.verify(json.dumps(witness)) and not tc.verify(witness | change)


def test_verify_holds_a_refutation_to_its_assumptions():
    row_3 = "A -> B [beta=1]; A -> C [beta=-1]; B -> C [beta=-1]; A -> D [beta=1]; C -> D [beta=1]"
    witness = {"format": 1, "kind": "refutation", "claim": "Proposition 4", "family": "me"}
    witness["model"] = str(tc.parse(row_3, measured=list("ABCD")))
    assert tc.verify(witness | {"assuming": ["a", "b1"]})
    assert not tc.verify(witness | {"assuming": ["a", "b1", "b2"]})


def test_a_stored_audit_still_resumes(tmp_path):
    path = Path(shutil.copy(Path(__file__).parents[1] / "samples" / "audit-checkpoint-1.json", tmp_path))
    saved = json.loads(path.read_text())
    assert 0 < saved["done"] < saved["job"]["shards"]
    resumed, fresh = (
        [(claim.checked, claim.refuted, claim.counterexample) for claim in audit(3, checkpoint=checkpoint)]
        for checkpoint in (path, None)
    )
    assert resumed == fresh


def test_what_is_said_to_be_identified_names_non_gaussian_noise():
    claim = audit(2)["Theorem 2"]
    assert "independent non-Gaussian noises" in claim.to_dict()["assumptions"] and "non-Gaussian" in str(
        claim
    )
