"""Results are told by their kind and assumptions by their ids, and what was stored without them still opens.

`python -m tests.verification.test_stored` writes the sample of results with kinds and ids.
"""

import contextlib
import io
import json
from pathlib import Path

import pytest

import theorycheck as tc
from tests.verification.test_claims import SAVED, edited, is_rejected
from tests.verification.test_known import SAMPLE as KNOWN
from theorycheck.cli.main import main
from theorycheck.core.assumptions import Assumption, assumption_data
from theorycheck.formats.migrations import migrated_result, stored_kind, stored_module

SAMPLE = Path(__file__).parents[1] / "samples" / "results-with-ids-1.json"
BOW, INSTRUMENT = tc.example("bow"), tc.example("instrument")
COMMANDS = [
    "check instrument",
    "check instrument --given graph",
    "effects bow",
    "class bow",
    "twin bow",
    "equivalent figure2a figure2b",
    "explains bow bow",
    "remedies bow X Y",
    "exceptions instrument",
    "dual bow",
    "mixing bow",
    "mixing figure2a --blocks",
    "mixing bow --entry Y H",
    "audit --max-nodes 3",
]
INSEPARABLE = "{G H} [latent] G -> {X Y} [beta=a] H -> {X Y} [beta=b] I -> Z"


def todays_results():
    results = {}
    for command in COMMANDS:
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            main([*command.split(), "--json"])
        results[command] = json.loads(printed.getvalue())
    truth = tc.parse("H [latent] X -> Y [beta=1] H -> X [beta=2] H -> Y [beta=-1]")
    data = tc.sample(truth, 2000, random_state=0)
    fit, given = tc.fit(data, "ur", latents=1), tc.fit(data, graph=BOW)
    made = {
        "mixed": tc.check(tc.parse("H [latent] Z [measured] H -> {Z Y} Z -> Y")),
        "merged": tc.effect(tc.parse(INSEPARABLE), "I", "Z"),
        "remedy": next(iter(tc.remedies(BOW, "X", "Y"))),
        "census": tc.census(3, "ur"),
        "search": tc.find_counterexample(lambda model: tc.check(model).model_identified, "ur", max_nodes=3),
        "audited claim": next(claim for claim in tc.audit(3) if claim.refuted),
        "recovery": tc.recover(tc.mixing_matrix(BOW, overall=True), "ur"),
        "fit": fit,
        "fitted effect": fit.effect("X", "Y"),
        "given fit": given,
        "given effect": given.effect("X", "Y"),
    }
    return results | {name: json.loads(json.dumps(result.to_dict())) for name, result in made.items()}


@pytest.fixture(scope="module")
def today():
    return todays_results()


def test_stored_results_with_kinds_and_ids_still_verify():
    for name, result in json.loads(SAMPLE.read_text()).items():
        assert tc.verify(result).status == ("undecided" if name == "census" else "holds"), name


def test_stored_witnesses_of_the_solver_and_claims_about_moments_still_verify():
    stored = json.loads(SAMPLE.with_name("solver-results-2.json").read_text())
    assert {result["kind"] for result in stored} >= {"effect", "quantity", "holds", "implications"}
    assert [tc.verify(result).status for result in stored] == ["holds"] * len(stored)


def test_each_kind_of_result_is_told_from_its_keys_if_it_was_stored_without_one(today):
    for name, result in today.items():
        bare = edited(result, "kind", ...)
        assert stored_kind(bare) == result["kind"], name
        assert tc.verify(bare).reason == tc.verify(result).reason, name


def test_a_migration_gives_ids_and_the_class_of_models_and_leaves_what_was_stored_alone():
    stored = SAVED["check instrument"]
    before = json.dumps(stored)
    yes = migrated_result(stored, "report", lambda text: tc.parse(text).family)["identified"]["model"]
    assert yes["assumes"] == ["separability", "faithfulness_a", "faithfulness_b", "sem_ur", "non_gaussian"]
    assert json.dumps(stored) == before
    tied = migrated_result(KNOWN["tied"], "effect", lambda text: tc.parse(text).family)
    assert tied["assumes"] == ["own_graph", "constraints", "linear_causes", "non_gaussian"]


def test_a_checkpoint_knows_a_public_name_by_the_module_that_it_was_stored_under():
    assert stored_module(tc.check.__module__, "check") == "theorycheck.identify.report"
    assert stored_module(tc.Verdict.__module__, "Verdict") == "theorycheck.verdict"
    assert stored_module("claims", "check") == "claims"


def negated(phrases):
    return ["noises must NOT be non-Gaussian" if "non-Gaussian" in each else each for each in phrases]


@pytest.mark.parametrize("options", [{}, {"given": "graph"}])
def test_phrases_must_be_those_of_the_ids(options):
    effect = tc.effect(INSTRUMENT, "T", "Y", **options).to_dict()
    phrases, ids = effect["assumptions"], effect["assumes"]
    assert tc.verify(effect)
    for change in (
        {"assumptions": negated(phrases)},
        {"assumptions": phrases[:-1]},
        {"assumptions": [*phrases, "nothing else"]},
        {"assumes": ids[:-1]},
        {"assumes": [*ids, "sparsity"]},
    ):
        assert "not those of its ids" in tc.verify(effect | change).reason, change
    assert is_rejected(edited(effect, "assumes", ...))


def test_a_stored_phrase_that_no_release_wrote_is_rejected():
    assert is_rejected(edited(KNOWN["identified"], "assumptions", negated))
    assert is_rejected(edited(KNOWN["both questions"], "assumptions", negated))
    assert is_rejected(edited(KNOWN["tied"], "assumptions.0", "the graph as drawn, with its ties ignored"))


@pytest.mark.parametrize("others", [[], [Assumption.SEM_ME], [Assumption.MIXED]])
def test_a_yes_with_the_graph_unknown_must_name_its_class_of_models(others):
    effect = tc.effect(INSTRUMENT, "T", "Y")
    named = [each for each in effect.verdict.assumptions if each != Assumption.SEM_UR]
    assert "class of models" in tc.verify(effect.to_dict() | assumption_data(named + others)).reason


def test_a_result_under_another_kind_is_not_passed_in_silence():
    false = tc.effect(BOW, "X", "Y").to_dict() | {"values": ["42"]}
    assert all(is_rejected(false | {"kind": kind}) for kind in ("score", "mine", None, "report", "census"))
    assert any(line.startswith("values:") for line in tc.verify(false | {"kind": "verdict"}).unchecked)


def test_what_holds_nothing_to_recheck_is_undecided():
    searched = tc.find_counterexample(lambda model: True, "ur", max_nodes=2)
    for result in (tc.census(3, "ur"), searched, tc.mixing_matrix(BOW), SAVED["census"]):
        found = tc.verify(result)
        assert found.status == "undecided" and found.reason.startswith("nothing could be rechecked")


if __name__ == "__main__":
    lines = (f" {json.dumps(name)}: {json.dumps(result)}" for name, result in todays_results().items())
    SAMPLE.write_text("{\n" + ",\n".join(lines) + "\n}\n")
